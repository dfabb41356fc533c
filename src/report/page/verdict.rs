//! What `check` says of the model, with its nodes as numbers.

use super::sizes::Need;
use crate::{
    analysis::gate::{self, Checked, Demands, Finding},
    diagnostic::{Code, NodeId, Severity},
    infer::{Inference, Options, UsageError},
    model::NodeRef,
    report::{
        targets,
        terminal::{details, plain},
    },
};
use foldhash::HashMap;
use serde::Serialize;
use std::borrow::Cow;

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Verdict {
    #[serde(flatten)]
    findings: Findings,
    tensors: usize,
    known: usize,
    /// Nodes that may refuse further sizes.
    unchecked: usize,
    loads: bool,
    /// Whether it fails at every size that the flags leave.
    fails: bool,
    /// `None` if it fails whatever the flags say.
    accepts: Option<Vec<Need>>,
    proved: Vec<String>,
    given: Vec<String>,
    refuses: Option<String>,
}

/// The verdict and its reasons.
#[derive(Serialize)]
pub struct Findings {
    verdict: gate::Verdict,
    targets: Vec<Target>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Target {
    name: String,
    verdict: gate::Verdict,
    /// What `check` prints of it.
    lines: Vec<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Problem {
    severity: Severity,
    code: &'static str,
    message: String,
    node: Option<usize>,
    /// The node's label.
    at: Option<String>,
    target: Option<String>,
    details: Vec<(String, String)>,
}

impl Verdict {
    pub fn of(inference: &Inference, options: &Options, demands: Demands) -> Result<Self, UsageError> {
        let checked = gate::check(&inference.model, options, demands)?;
        let (nodes, interface) = (Nodes::of(inference), checked.interface.as_ref());
        let need = |x: &gate::Condition| Need {
            condition: x.condition.clone(),
            node: nodes.find(&x.node),
            certain: true,
        };
        let accepts = interface.and_then(|x| x.accepts.as_ref()).map(|all| all.iter().map(need).collect());
        let stops_runs =
            inference.diagnostics.iter().any(|x| x.is_error() && x.code != Code::DeclaredMismatch);
        let mut findings = Findings::of(&checked);
        for (problem, finding) in findings.problems.iter_mut().zip(&checked.diagnostics) {
            problem.node = nodes.of_finding(finding);
        }
        Ok(Self {
            findings,
            tensors: interface.map_or(0, |x| x.tensors),
            known: interface.map_or(0, |x| x.known),
            unchecked: interface.map_or(0, |x| x.unchecked_nodes),
            loads: !checked.diagnostics.iter().any(|x| x.is_error() && x.code.is_of_schema()),
            fails: stops_runs || accepts.is_none(),
            accepts,
            proved: checked.proved.iter().map(|claim| plain(&with_assumptions(claim, &checked))).collect(),
            given: checked.given.clone(),
            refuses: checked.refuses.as_ref().map(|refused| plain(&refused.sizes.to_string())),
        })
    }
}

impl Findings {
    /// Its problems have their nodes' labels, and no numbers yet.
    pub fn of(checked: &Checked) -> Self {
        let target = |summary: &gate::TargetSummary| Target {
            name: plain(&summary.name),
            verdict: summary.verdict,
            lines: targets::lines(summary).iter().map(|line| plain(line.trim())).collect(),
        };
        Self {
            verdict: checked.verdict,
            targets: checked.targets.iter().map(target).collect(),
            problems: checked.diagnostics.iter().map(Problem::of).collect(),
        }
    }
}

impl Problem {
    pub fn of(finding: &Finding) -> Self {
        Self {
            severity: finding.severity,
            code: finding.code.name(),
            message: plain(&finding.message),
            node: None,
            at: finding.node.as_deref().map(plain),
            target: finding.target.as_deref().map(plain),
            details: details(finding).into_iter().map(|(label, text)| (label, plain(&text))).collect(),
        }
    }
}

/// The page lists only the assumptions of inference, so a proof of independence brings its own.
fn with_assumptions(claim: &str, checked: &gate::Checked) -> String {
    match checked.independence.iter().find(|answer| answer.question.claim() == claim) {
        Some(answer) if !answer.assumes.is_empty() => format!("{claim} (if {})", answer.assumes.join("; ")),
        _ => claim.into(),
    }
}

/// Finds the nodes that the gate names. It may have inferred the model anew, so its own numbers are of no use.
struct Nodes<'a> {
    by_label: HashMap<Cow<'a, str>, usize>,
    /// A function's node is there once for each call, so the key has the labels of the nodes around it.
    by_place: HashMap<(NodeRef, Vec<Cow<'a, str>>), usize>,
}

impl<'a> Nodes<'a> {
    /// Of several with one label, the first with a diagnostic is meant, or else the first with a requirement.
    fn of(inference: &'a Inference) -> Self {
        let blamed = inference.diagnostics.iter().filter_map(|x| x.node);
        let demanding = inference.requires.iter().map(|x| x.node);
        let all = blamed.chain(demanding).chain(inference.node_ids()).rev();
        let place = |node: NodeId| {
            let parents = std::iter::successors(inference[node].parent, |&parent| inference[parent].parent);
            (inference[node].node, parents.map(|parent| inference.label(parent)).collect())
        };
        let (by_label, by_place) =
            all.map(|node| ((inference.label(node), node.index()), (place(node), node.index()))).unzip();
        Self { by_label, by_place }
    }

    fn find(&self, label: &str) -> Option<usize> {
        self.by_label.get(label).copied()
    }

    fn of_finding(&self, finding: &Finding) -> Option<usize> {
        let around = finding.within.iter().rev().map(|label| label.clone().into()).collect();
        let placed = finding.node_ref.and_then(|node| self.by_place.get(&(node, around)).copied());
        placed.or_else(|| self.find(finding.node.as_ref()?))
    }
}
