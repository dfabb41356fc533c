//! What keeps a proof from going through, short of a size that fails.

use super::{Finding, Sizes, accepted::is_on_inputs, cause};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Outcome},
    ops::Requirement,
    symbolic::{Cond, solve::Point},
};
use itertools::Itertools;

/// Further obstacles are only counted.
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
    /// The condition is about a size that arises during the run.
    OnData(Cond),
    /// The condition is needed only if the data takes the run there.
    OnSomePaths(Cond),
    /// The formulas rest on the condition, for this reason.
    Assumed(Cond, String),
    /// The condition is left to the caller, but no sizes are known at which it holds along with the rest.
    Unmet(Cond),
    /// A part of the model was not followed.
    Limit,
}

pub(super) fn unchecked_nodes(inference: &Inference) -> impl Iterator<Item = Obstacle> {
    let nodes = inference.nodes.iter().positions(|visit| visit.outcome != Outcome::Checked);
    nodes.map(|at| Obstacle { node: Some(NodeId::at(at)), kind: Kind::Unchecked, lead: None })
}

/// Whatever a limit has cut short, it may have hidden a requirement.
pub(super) fn limits(inference: &Inference) -> impl Iterator<Item = Obstacle> {
    let is_reported = |node: NodeId| inference[node].outcome != Outcome::Checked;
    let reached = inference.diagnostics.iter().filter(|x| x.code == Code::LimitReached);
    let untold = reached.filter(move |x| !x.node.is_some_and(is_reported));
    untold.map(|x| Obstacle { node: x.node, kind: Kind::Limit, lead: None })
}

/// The requirements that the input sizes alone do not decide.
pub(super) fn left_to_the_data(inference: &Inference) -> impl Iterator<Item = Obstacle> {
    inference.requirements.iter().filter_map(|&Requirement { condition, node, certain }| {
        let kind = if !is_on_inputs(condition) {
            Kind::OnData(condition)
        } else if certain {
            return None;
        } else {
            Kind::OnSomePaths(condition)
        };
        Some(Obstacle { node: Some(node), kind, lead: None })
    })
}

impl Obstacle {
    /// The operator that it is about.
    pub fn op<'a>(&self, inference: &'a Inference) -> &'a str {
        self.node.map_or("the model", |node| inference.op_type(node))
    }

    /// Equal for obstacles of two models that are about the same thing, in the same sizes.
    pub fn likeness(&self, inference: &Inference) -> String {
        let subject = match &self.kind {
            Kind::Unchecked => {
                let inputs = self.node.iter().flat_map(|&node| &inference[node].inputs).flatten();
                inputs.map(|&input| format!("{:?}", inference[input].ty.shape())).join(", ")
            }
            Kind::Unsolved(cond)
            | Kind::OnData(cond)
            | Kind::OnSomePaths(cond)
            | Kind::Assumed(cond, _)
            | Kind::Unmet(cond) => cond.to_string(),
            Kind::Limit => String::new(),
        };
        format!("{} {subject}", self.op(inference))
    }

    /// Whether the obstacle only follows from an earlier one.
    fn is_inherited(&self, inference: &Inference) -> bool {
        matches!(self.kind, Kind::Unchecked)
            && self.node.is_some_and(|node| cause::unknown_operand(inference, node).is_some())
    }

    /// What is in the way. A condition continues the operator's name.
    pub fn reason(&self, inference: &Inference) -> String {
        match &self.kind {
            Kind::Unchecked if self.is_inherited(inference) => {
                "the type of an operand is not fully known".into()
            }
            Kind::Unchecked => {
                self.node.map(|node| cause::unchecked_reason(inference, node)).unwrap_or_default()
            }
            Kind::Limit => "a limit is reached".into(),
            Kind::Unsolved(cond) => format!("needs {cond}, which could be neither proved nor refuted"),
            Kind::OnData(cond) => format!("needs {cond}, which the input sizes do not decide"),
            Kind::OnSomePaths(cond) => format!("needs {cond} if the data takes the run there"),
            Kind::Unmet(cond) => {
                format!("needs {cond}, and no sizes were found that meet that and all the rest")
            }
            Kind::Assumed(cond, why) => format!("the formulas assume {cond} ({why}), which is not proved"),
        }
    }

    fn finding(&self, inference: &Inference) -> Finding {
        let (op, reason) = (self.op(inference), self.reason(inference));
        let message = match &self.kind {
            Kind::Unchecked | Kind::Limit => format!("cannot tell at which sizes {op} runs: {reason}"),
            Kind::Assumed(..) => reason,
            _ => format!("{op} {reason}"),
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

/// The first few obstacles that stand on their own.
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
