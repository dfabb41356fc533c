//! The key-value cache of a decoder: the inputs that come out again with the new tokens added.
//!
//! Names differ from exporter to exporter, so a cache is recognized by the path of its elements.

use super::{
    Total,
    sizes::{Sizes, bytes},
};
use crate::{
    infer::{Inference, Origin, Role, ValueId},
    ops::{Op, Traits},
    symbolic::Size,
};
use foldhash::HashSet;
use itertools::Itertools;

/// The most values that are looked at on the path back from one output.
const MAX_STEPS: usize = 64;

/// The bytes that one more token takes in all caches, for the whole batch.
pub(super) fn bytes_per_token(inference: &Inference, sizes: &Sizes) -> Total {
    let main = inference.main();
    let mut unclaimed: HashSet<ValueId> = main.inputs.iter().copied().collect();
    let mut caches = Vec::new();
    for &output in main.outputs.iter().flatten() {
        let mut inputs =
            copied_into(inference, output).into_iter().filter(|(value, _)| unclaimed.contains(value));
        let cache =
            inputs.find_map(|(input, change)| Some((input, token_axis(inference, input, output, change)?)));
        if let Some((input, axis)) = cache {
            unclaimed.remove(&input);
            caches.push((input, axis));
        }
    }
    let shape = |input: ValueId| inference[input].ty.shape().unwrap_or_default();
    // Keys and values come in two tensors, or are stacked on a fifth axis.
    if caches.iter().exactly_one().is_ok_and(|&(input, _)| shape(input).len() < 5) {
        caches.clear();
    }
    Total::sum(caches.into_iter().map(|(input, tokens)| {
        let others = shape(input).iter().enumerate().filter(|&(axis, _)| axis != tokens);
        let dtype = inference[input].ty.as_tensor().and_then(|tensor| tensor.dtype);
        let bytes = bytes(others.map(|(_, &size)| size).product(), dtype);
        (inference.name(input).into(), bytes.and_then(|bytes| sizes.simplified(bytes, None)))
    }))
}

/// The greatest change to a value on its path to an output.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Copied,
    /// Concatenated with another tensor.
    Joined,
    /// Written by an operator that is made for caches.
    Updated,
}

/// The values whose elements may end up in `output`, the nearest first.
fn copied_into(inference: &Inference, output: ValueId) -> Vec<(ValueId, Change)> {
    let rank = |value: ValueId| inference[value].ty.shape().map(<[Size]>::len);
    let mut found = vec![(output, Change::Copied)];
    let mut next = 0;
    while let Some(&(value, change)) = found.get(next).filter(|_| next < MAX_STEPS) {
        next += 1;
        let Origin::Node(node) = inference[value].origin else { continue };
        let visit = &inference[node];
        let position = visit.outputs.iter().position(|&other| other == Some(value)).unwrap_or(0);
        let joins =
            visit.inputs.iter().flatten().filter(|&&operand| rank(operand) == rank(value)).count() > 1;
        // The operands whose elements reach the value.
        let (skipped, taken, change) = if inference.is(node, Traits::COPIES) {
            (0, MAX_STEPS, if joins { change.max(Change::Joined) } else { change })
        } else if inference.is(node, Traits::EXTENDS_CACHE) && position > 0 {
            (3, MAX_STEPS, Change::Updated)
        } else if inference.is(node, Op::TensorScatter) {
            (0, 1, Change::Updated)
        } else {
            (0, 0, change)
        };
        let operands = visit.inputs.iter().skip(skipped).take(taken);
        let branches = visit.subgraphs.iter().filter(|(role, _)| matches!(role, Role::Branch(_)));
        let results = branches.filter_map(|&(_, scope)| inference[scope].outputs.get(position));
        found.extend(operands.chain(results).flatten().map(|&value| (value, change)));
    }
    found
}

/// The one axis on which the output differs. A buffer that has room for all tokens keeps its shape.
fn token_axis(inference: &Inference, input: ValueId, output: ValueId, change: Change) -> Option<usize> {
    let (past, present) = (inference[input].ty.as_tensor()?, inference[output].ty.as_tensor()?);
    let (before, after): (&[Size], &[Size]) = (past.shape.as_ref()?, present.shape.as_ref()?);
    let rank = before.len();
    if change == Change::Copied || rank < 3 || rank != after.len() || past.dtype != present.dtype {
        return None;
    }
    // The first axis is the batch, which a merged decoder may declare in two forms.
    match (1..rank).filter(|&axis| before[axis] != after[axis]).at_most_one().ok()? {
        None => (change == Change::Updated).then_some(rank - 2),
        Some(axis) => (axis >= rank - 2 || inference.is_dynamic(input, axis)).then_some(axis),
    }
}
