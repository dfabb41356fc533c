//! What keeps a proof from going through, short of a size that fails.

use super::{Finding, Sizes, cause};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Outcome},
    symbolic::{Cond, solve::Point},
};
use itertools::Itertools;

/// Further doubts are only counted.
const MAX_SHOWN: usize = 3;

pub(super) struct Obstacle {
    pub node: Option<NodeId>,
    pub kind: Kind,
    /// Sizes at which the condition is false.
    pub lead: Option<Point>,
}

pub(super) enum Kind {
    /// The node may fail for a reason that no condition states.
    Unchecked,
    /// The solver has no answer.
    Unsolved(Cond),
    /// It is about a size that arises during the run.
    OnData(Cond),
    /// It is needed only if the data takes the run there.
    OnSomePaths(Cond),
    /// The formulas rest on it, for this reason.
    Assumed(Cond, String),
}

pub(super) fn unchecked_nodes(inference: &Inference) -> impl Iterator<Item = Obstacle> {
    let nodes = inference.nodes.iter().positions(|visit| visit.outcome != Outcome::Checked);
    nodes.map(|at| Obstacle { node: Some(NodeId(at)), kind: Kind::Unchecked, lead: None })
}

impl Obstacle {
    /// The operator that it is about.
    pub fn op<'a>(&self, inference: &'a Inference) -> &'a str {
        self.node.map_or("the model", |node| inference.op(node))
    }

    /// Equal for doubts of two models that are about the same thing, in the same sizes.
    pub fn likeness(&self, inference: &Inference) -> String {
        let subject = match &self.kind {
            Kind::Unchecked => {
                let inputs = self.node.iter().flat_map(|&node| &inference[node].inputs).flatten();
                inputs.map(|&input| format!("{:?}", inference[input].ty.shape())).join(", ")
            }
            Kind::Unsolved(cond) | Kind::OnData(cond) | Kind::OnSomePaths(cond) | Kind::Assumed(cond, _) => {
                cond.to_string()
            }
        };
        format!("{} {subject}", self.op(inference))
    }

    /// Whether it only follows from an earlier one.
    fn is_inherited(&self, inference: &Inference) -> bool {
        matches!(self.kind, Kind::Unchecked)
            && self.node.is_some_and(|node| cause::unknown_operand(inference, node).is_some())
    }

    fn finding(&self, inference: &Inference) -> Finding {
        let op = self.op(inference);
        let message = match &self.kind {
            Kind::Unchecked => {
                let reason = self.node.map(|node| cause::unchecked_reason(inference, node));
                format!("cannot tell at which sizes {op} runs: {}", reason.unwrap_or_default())
            }
            Kind::Unsolved(cond) => format!("{op} needs {cond}, which could be neither proved nor refuted"),
            Kind::OnData(cond) => format!("{op} needs {cond}, which the input sizes do not decide"),
            Kind::OnSomePaths(cond) => format!("{op} needs {cond} if the data takes the run there"),
            Kind::Assumed(cond, why) => format!("the formulas assume {cond} ({why}), which is not proved"),
        };
        let hint = match self.kind {
            Kind::Unsolved(_) | Kind::Assumed(..) => Some("a narrower range may be decided".into()),
            _ => None,
        };
        let sizes = self.lead.as_ref().map(Sizes::of).unwrap_or_default();
        let diagnostic = Diagnostic::warning(Code::Undecided, message).at(self.node);
        Finding { hint, ..Finding::at_sizes(inference, &diagnostic, sizes) }
    }
}

/// The first few doubts that stand on their own.
pub(super) fn findings(inference: &Inference, obstacles: &[Obstacle]) -> Vec<Finding> {
    let own = obstacles
        .iter()
        .filter(|obstacle| !obstacle.is_inherited(inference))
        .sorted_by_key(|obstacle| obstacle.node);
    let own = own.collect_vec();
    let shown = if own.is_empty() { obstacles.iter().take(1).collect() } else { own };
    let mut findings = shown.iter().take(MAX_SHOWN).map(|obstacle| obstacle.finding(inference)).collect_vec();
    if let (Some(last), more @ 1..) = (findings.last_mut(), shown.len().saturating_sub(MAX_SHOWN)) {
        last.message += &format!(" (and {more} more like these)");
    }
    findings
}
