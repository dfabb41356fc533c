//! Follows an unknown type back to the first node that lost it.

use crate::{
    diagnostic::NodeId,
    infer::{Inference, Origin, Outcome, Source, ValueId},
    symbolic::Size,
    tensor::Type,
};

pub(super) struct Cause {
    /// `None` if an input of the graph is unknown already.
    pub node: Option<NodeId>,
    pub reason: String,
}

/// Why the size is unknown, if it is one that inference lost.
pub(super) fn lost_size(inference: &Inference, size: Size) -> Option<Cause> {
    let (node, reason) = lost_at(inference, size)?;
    Some(match unknown_operand(inference, node) {
        Some(operand) => lost_type(inference, operand),
        None => own_cause(inference, node, reason),
    })
}

/// Why the value is not fully known.
pub(super) fn lost_type(inference: &Inference, mut value: ValueId) -> Cause {
    loop {
        let ty = &inference[value].ty;
        let lost = ty.shape().into_iter().flatten().find_map(|&size| lost_at(inference, size));
        let (node, reason) = match (lost, inference[value].origin) {
            (Some(lost), _) => lost,
            (None, Origin::Node(node)) => (node, "its rule cannot tell"),
            (None, _) => {
                let reason = format!("`{}` is given as {ty}", inference.name(value));
                let advice = if *ty == Type::Unknown || ty.shape().is_none() {
                    "; --shape gives it a shape"
                } else {
                    ""
                };
                let is_fed = inference.main().inputs.contains(&value);
                return Cause { node: None, reason: reason + if is_fed { advice } else { "" } };
            }
        };
        // Each step goes to an older value, so this ends.
        match unknown_operand(inference, node).filter(|&operand| operand < value) {
            Some(operand) => value = operand,
            None => return own_cause(inference, node, reason),
        }
    }
}

fn lost_at(inference: &Inference, size: Size) -> Option<(NodeId, &'static str)> {
    size.symbols().into_iter().find_map(|symbol| match inference.source(symbol)? {
        Source::Lost { node, reason } => Some((node, reason)),
        _ => None,
    })
}

/// An operand, or an output of a subgraph, that is to blame for what the node does not know.
pub(super) fn unknown_operand(inference: &Inference, node: NodeId) -> Option<ValueId> {
    let visit = &inference[node];
    if matches!(visit.outcome, Outcome::NoRule | Outcome::Failed) {
        return None;
    }
    let inner = visit.subgraphs.iter().flat_map(|&(_, scope)| &inference[scope].outputs);
    visit
        .inputs
        .iter()
        .chain(inner)
        .flatten()
        .copied()
        .find(|&value| !inference.is_known(&inference[value].ty))
}

fn own_cause(inference: &Inference, node: NodeId, otherwise: &str) -> Cause {
    let reason = match inference[node].outcome {
        Outcome::Checked | Outcome::Unchecked(None) => otherwise.into(),
        _ => unchecked_reason(inference, node),
    };
    Cause { node: Some(node), reason }
}

/// Why a node whose outcome is not [`Outcome::Checked`] may fail, or has unknown outputs.
pub(super) fn unchecked_reason(inference: &Inference, node: NodeId) -> String {
    let missing = |value: ValueId| {
        if inference[value].from_data {
            format!("the elements of `{}` depend on the data", inference.name(value))
        } else {
            format!("the elements of `{}` are not followed", inference.name(value))
        }
    };
    match inference[node].outcome {
        Outcome::NoRule => "there is no rule for the operator".into(),
        Outcome::Failed => "the node fails".into(),
        Outcome::AfterFault => "an earlier node fails".into(),
        Outcome::Unknown(reason, None) => reason.into(),
        Outcome::Unknown(reason, Some(value)) => format!("{reason}, as {}", missing(value)),
        Outcome::Unchecked(Some(value)) => missing(value),
        Outcome::Unchecked(None) | Outcome::Checked => "a size or value that it checks is not known".into(),
    }
}
