//! Nodes that a runtime refuses once it knows their shapes.
//!
//! On loading, a runtime infers every node, also in a subgraph that never runs. A branch that does not fit
//! the sizes then fails the whole model, although the original loaded because the runtime knew less. So does
//! a node on which that inference disagrees with the kernel. Nothing that such a node reads may become better known.

use crate::{
    diagnostic::{Code, NodeId},
    infer::{Inference, Options, Outcome, Role, UsageError, ValueId, infer},
    model::{AttributeValue, Name},
    ops::{Op, Traits},
    symbolic::Size,
    tensor::Type,
};
use foldhash::{HashMap, HashSet};

/// Before this opset, both branches of an If must give the same shapes.
const SHAPES_MAY_DIFFER: i64 = 11;
/// From this opset on, a Split needs its parts or their count.
const SPLIT_NEEDS_COUNT: i64 = 18;

/// The fragile nodes, or the nodes whose subgraphs have them.
pub fn nodes(inference: &Inference) -> Result<Vec<NodeId>, UsageError> {
    let all = || inference.node_ids();
    if !all().any(|node| is_decided(inference, node)) {
        return Ok(among_walked(inference));
    }
    let probe = infer(
        &inference.model,
        &Options { try_untaken: true, ignore_declared: true, ..inference.options.clone() },
    )?;
    // One inside a branch that is never taken counts for the nodes around it.
    let walked: HashSet<_> = inference.nodes.iter().map(|visit| visit.node).collect();
    let around = |node: NodeId| {
        std::iter::successors(Some(node), |&node| probe[node].parent).map(|node| probe[node].node)
    };
    let found: HashSet<_> =
        among_walked(&probe).into_iter().filter_map(|x| around(x).find(|x| walked.contains(x))).collect();
    Ok(all().filter(|&node| found.contains(&inference[node].node)).collect())
}

/// The fragile nodes, without looking into branches that are never taken.
pub fn among_walked(inference: &Inference) -> Vec<NodeId> {
    let opset = inference.model.opsets.get(&Name::EMPTY).copied().unwrap_or(SHAPES_MAY_DIFFER);
    let disputed = inference.diagnostics.iter().filter(|found| found.code == Code::RuntimesDiffer);
    let disputed: HashSet<NodeId> = disputed.filter_map(|found| found.node).collect();
    let fragile = |node: NodeId| match inference[node].subgraphs[..] {
        _ if inference[node].outcome == Outcome::Failed || divides_by_zero(inference, node) => {
            inference[node].parent
        }
        [] if inference.is(node, Traits::SLIDES) && disputed.contains(&node) => {
            let spatial = first_shape(inference, node)?.get(2..)?;
            spatial.iter().any(|size| size.as_int().is_some()).then_some(node)
        }
        [] if inference.is(node, Op::Split) && opset >= SPLIT_NEEDS_COUNT => {
            lacks_count(inference, node).then_some(node)
        }
        [(_, a), (_, b)] if opset < SHAPES_MAY_DIFFER => {
            let mut pairs = inference[a].outputs.iter().flatten().zip(inference[b].outputs.iter().flatten());
            pairs.any(|(&a, &b)| may_clash(&inference[a].ty, &inference[b].ty)).then_some(node)
        }
        _ => None,
    };
    inference.node_ids().filter_map(fragile).collect()
}

fn first_shape(inference: &Inference, node: NodeId) -> Option<&[Size]> {
    inference[(*inference[node].inputs.first()?)?].ty.shape()
}

/// Whether a Split says neither its parts nor their count, and cuts an axis whose size is a number.
fn lacks_count(inference: &Inference, split: NodeId) -> bool {
    let attribute = |name| inference.attribute(split, name);
    let axis = if let Some(&AttributeValue::Int(axis)) = attribute("axis") { axis } else { 0 };
    let size = first_shape(inference, split)
        .and_then(|shape| shape.get(axis.checked_rem_euclid(shape.len() as i64)? as usize)?.as_int());
    inference[split].inputs.len() == 1 && attribute("num_outputs").is_none() && size.is_some()
}

/// A runtime refuses an integer divisor of 0 as soon as it is stored.
fn divides_by_zero(inference: &Inference, node: NodeId) -> bool {
    let has_zero = || {
        let divisor = inference[(*inference[node].inputs.get(1)?)?].ty.as_tensor()?;
        Some(divisor.dtype?.is_integer() && divisor.elements()?.iter().any(|x| x.size() == Size::ZERO))
    };
    inference.is(node, [Op::Div, Op::Mod]) && has_zero() == Some(true)
}

/// Whether a node is an If that always takes the same branch.
fn is_decided(inference: &Inference, node: NodeId) -> bool {
    matches!(inference[node].subgraphs[..], [(Role::Branch(_), _)])
}

/// A runtime takes a size that one branch has for both, and may find a rank that inference does not trust.
fn may_clash(a: &Type, b: &Type) -> bool {
    a.as_tensor().is_some() && (a.shape().is_none() || a.shape() != b.shape())
}

/// All values that those nodes read or make, and what these come from.
pub fn values(inference: &Inference, nodes: &[NodeId]) -> HashSet<ValueId> {
    let mut found = HashSet::default();
    if nodes.is_empty() {
        return found;
    }
    // A branch that is never taken tells what it reads by name alone.
    let mut named = HashMap::<Name, Vec<ValueId>>::default();
    inference.value_ids().for_each(|value| named.entry(inference[value].name).or_default().push(value));
    let (model, mut pending, mut seen) = (&inference.model, nodes.to_vec(), HashSet::default());
    while let Some(node) = pending.pop() {
        let visit = &inference[node];
        if !seen.insert(node) {
            continue;
        }
        let captured = model[visit.node].subgraphs().flat_map(|graph| &model[graph].captured);
        let captured = captured.filter_map(|name| named.get(name)).flatten();
        let inner = visit.subgraphs.iter().flat_map(|&(_, scope)| &inference[scope].values);
        let read = visit.inputs.iter().flatten().chain(captured).chain(inner);
        for &value in read.chain(visit.outputs.iter().flatten()).filter(|&&value| found.insert(value)) {
            // The inputs of a subgraph come from those of its node.
            pending.extend(inference.producer(value).or(visit.parent));
        }
    }
    found
}
