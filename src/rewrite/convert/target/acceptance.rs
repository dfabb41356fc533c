//! The last step: `check --target` on the result decides whether it is written.

use super::{Goal, tail, trtexec};
use crate::{
    analysis::gate::{self, Checked, Demands, Finding, TargetSummary},
    base::words::counted,
    diagnostic::{Code, Severity},
    infer::{Inference, infer},
    model::ModelFile,
    rewrite::{
        driver::{Declined, Promise, Transform},
        summary::Summary,
    },
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::sync::Arc;

pub struct Acceptance {
    pub goal: Goal,
    /// The model that the user has, and would cut.
    pub original: Arc<ModelFile>,
    /// Whether nodes may be left to the CPU, or undecided.
    pub is_partial: bool,
}

impl Transform for Acceptance {
    fn promise(&self) -> Promise {
        Promise { keeps_nodes: true, ..Promise::default() }
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let (model, profile) = (&source.model, &self.goal.profile);
        let demands = Demands { targets: std::slice::from_ref(profile), ..Demands::default() };
        let Checked { diagnostics, mut targets, refuses, .. } =
            gate::check(model, &self.goal.flags_for(model), demands)?;
        let target = targets.pop().ok_or_else(|| Declined::unverified("the target has no verdict"))?;
        let is_loaded = target.nodes.is_some();
        let is_left = |x: &Finding| x.node.is_some() && (target.fallback || x.code == Code::Undecided);
        let in_the_way = diagnostics.into_iter().filter(|x| match x.target {
            Some(_) => !(self.is_partial && is_left(x)),
            None => !is_loaded && x.is_error(),
        });
        let in_the_way = in_the_way.collect_vec();
        if !in_the_way.is_empty() {
            return Err(self.decline(model, &target, in_the_way)?);
        }
        summary.outcome.push(verdict(&target));
        summary.notes.extend(target.given.iter().map(|condition| {
            format!(
                "{} needs {condition}, which larger sizes may break; a range in --dim proves it",
                target.name
            )
        }));
        if let Some(refused) = refuses {
            summary.notes.push(format!("within the given ranges, the model fails at {}", refused.sizes));
        }
        if trtexec::is_for(profile) {
            trtexec::tell(&infer(model, &self.goal.flags_for(model))?, summary);
        }
        summary.target = Some(target);
        Ok(model.clone())
    }
}

impl Acceptance {
    fn decline(
        &self,
        model: &Arc<ModelFile>,
        target: &TargetSummary,
        mut findings: Vec<Finding>,
    ) -> Result<Declined, Declined> {
        // These hints would send the user to the command that has just declined, or to a cut that is settled below.
        let is_stale =
            |hint: &mut String| hint.contains("convert --target") || hint.contains("onnx-shapes cut");
        let labels = original_labels(model, &self.original);
        for finding in findings.iter_mut().filter(|finding| finding.node.is_some()) {
            finding.hint.take_if(is_stale);
            for label in finding.node.iter_mut().chain(&mut finding.within) {
                *label = labels.get(label.as_str()).unwrap_or(label).clone();
            }
        }
        let is_forbidden = findings.iter().any(Finding::is_error);
        let count = findings.iter().filter(|x| x.node.is_some() && x.target.is_some()).count();
        if count > 0 {
            let (name, nodes) = (&target.name, counted(count, "node"));
            let message = if is_forbidden {
                format!("{name} has {nodes} in its way that no rewrite gets past")
            } else {
                format!("the profile of {name} leaves {nodes} undecided")
            };
            let checked = self.goal.as_checked(model)?;
            let cut = tail::cut(&checked, &self.goal.obstacles(&checked), &self.original);
            let partial =
                (!is_forbidden || target.fallback).then(|| "--partial writes the model all the same".into());
            let hint = Some(cut.into_iter().chain(partial).join("; ")).filter(|hint| !hint.is_empty());
            let code = if is_forbidden { Code::CannotConvert } else { Code::Undecided };
            findings.push(Finding { hint, ..Finding::new(Severity::Error, code, message) });
        }
        Ok(if is_forbidden { Declined::Forbidden(findings) } else { Declined::Undecided(findings) })
    }
}

/// A node without a name goes by its position, which a rewrite changes. Its first output tells which node it was.
fn original_labels(model: &ModelFile, original: &ModelFile) -> HashMap<String, String> {
    let by_output = |of: &ModelFile| {
        let nodes = of.graphs.iter().flat_map(|graph| &graph.nodes);
        let labelled = nodes
            .filter_map(|&node| Some((of[*of[node].outputs.first()?].to_owned(), of.label(node).into())));
        labelled.collect::<Vec<(String, String)>>()
    };
    let old: HashMap<_, _> = by_output(original).into_iter().collect();
    let new = by_output(model);
    // Each subgraph counts its positions anew, and may name its values as another does.
    let repeated: HashSet<&String> =
        new.iter().flat_map(|(output, label)| [output, label]).duplicates().collect();
    let sole = new.iter().filter(|(output, label)| !repeated.contains(output) && !repeated.contains(label));
    sole.filter_map(|(output, label)| Some((label.clone(), old.get(output)?.clone()))).collect()
}

fn verdict(target: &TargetSummary) -> String {
    let (name, nodes) = (&target.name, target.nodes.unwrap_or(0));
    let mut parts = vec![match target.refused + target.undecided {
        0 => format!("{name} takes the whole model"),
        others => format!("{name} takes {} of {}", nodes.saturating_sub(others), counted(nodes, "node")),
    }];
    if let Some(pieces) = target.pieces.filter(|_| target.refused > 0) {
        parts.push(format!(
            "leaves {} to the CPU, and falls into {}",
            target.refused,
            counted(pieces, "piece")
        ));
    }
    if target.undecided > 0 {
        parts.push(format!("with {} undecided", target.undecided));
    }
    parts.join(", ") + if target.measured { "" } else { " (from documentation, not measured)" }
}
