//! Proves that a tensor which the original made for its whole batch is the same for each sample.

use super::{Batcher, Placement};
use crate::{
    diagnostic::Code,
    ops::{Op, batching::BatchAxis},
    rewrite::{
        editor::{NodeKey, ValueKey},
        free::rewriter::{Attempt, Obstacle, cannot_free},
    },
    symbolic::Size,
    tensor::Element,
};
use itertools::Itertools;

/// How many nodes in a row a proof looks back through.
const MAX_DEPTH: usize = 200;
/// The longest list of positions that is stored to pick one sample's part of an axis.
const MAX_PICKED: i64 = 1 << 16;

impl Batcher<'_, '_> {
    /// One sample's part of a value that does not depend on the samples.
    pub(super) fn first_sample(&mut self, value: ValueKey, placement: Placement) -> Attempt<ValueKey> {
        let Some(axis) = placement.axis().filter(|_| self.old_batch > 1) else { return Ok(value) };
        let (name, shape) = (self.rewriter.name(value), self.sample_shape(value, placement)?);
        let size = shape[axis].as_int().filter(|&size| size <= MAX_PICKED && size % placement.outer() == 0);
        match (self.repeats(value, placement, 0), size) {
            (Some(true), Some(size)) => {
                let inner = size / placement.outer();
                let picked =
                    (0..size).map(|at| at / inner * inner * self.old_batch + at % inner).collect_vec();
                let picked = self.rewriter.ints(&picked);
                Ok(self.rewriter.add_with(Op::Gather, &[value, picked], "axis", axis as i64))
            }
            (Some(false), _) => Err(Obstacle(
                Code::MixedSamples,
                format!("takes other values from {name} for each place in the batch"),
            )),
            _ => Err(cannot_free(format!(
                "takes {name}, which is not known to be the same for each of the {} samples",
                self.old_batch
            ))),
        }
    }

    /// Whether a value has equal parts for the samples at this placement. `None` if that cannot be told.
    pub(super) fn repeats(&mut self, value: ValueKey, placement: Placement, depth: usize) -> Option<bool> {
        if let Some(&known) = self.repeating.get(&(value, placement)) {
            return known;
        }
        let by_producer = |batcher: &mut Self| {
            let node = batcher.rewriter.editor.producer(value).filter(|_| depth < MAX_DEPTH)?;
            batcher.result_repeats(node, value, placement, depth + 1).filter(|&repeats| repeats)
        };
        let found = self.elements_repeat(value, placement).or_else(|| by_producer(self));
        self.repeating.insert((value, placement), found);
        found
    }

    /// [`Self::repeats`], from the elements.
    fn elements_repeat(&self, value: ValueKey, placement: Placement) -> Option<bool> {
        let (tensor, axis) = (self.rewriter.tensor(value), placement.axis()?);
        let is_level = tensor.as_ramp().is_some_and(|ramp| ramp.strides.get(axis) == Some(&Size::ZERO));
        if is_level || tensor.extremes().is_some_and(|(least, greatest)| least == greatest) {
            return Some(true);
        }
        let before = tensor.shape.as_ref()?.iter().take(axis).product::<Size>() * placement.outer();
        let runs = usize::try_from(before.as_int()?).ok()?;
        match tensor.elements().filter(|all| !all.contains(&Element::UNKNOWN)) {
            Some(elements) => self.are_alike(&elements, runs),
            None => self.are_alike(&self.bytes(value)?, runs),
        }
    }

    /// The elements of a stored tensor, as ONNX packs them.
    pub(super) fn bytes(&self, value: ValueKey) -> Option<Vec<u8>> {
        self.rewriter.editor.inference.model.packed(&self.rewriter.editor.data(value)?)
    }

    /// Whether in each of so many runs, the parts of all samples are equal.
    pub(super) fn are_alike<T: PartialEq>(&self, all: &[T], runs: usize) -> Option<bool> {
        let parts = runs.checked_mul(self.old_batch.try_into().ok()?)?;
        let length = all.len().checked_div(parts).filter(|&length| length * parts == all.len())?;
        Some(length == 0 || all.chunks(all.len() / runs).all(|run| run.chunks(length).all_equal()))
    }

    /// [`Self::repeats`], from the node that makes the value.
    fn result_repeats(
        &mut self,
        node: NodeKey,
        value: ValueKey,
        placement: Placement,
        depth: usize,
    ) -> Option<bool> {
        let (operands, axis, shape) =
            (self.rewriter.operands(node), placement.axis()?, self.rewriter.shape(value).ok()?);
        let first = operands.first().copied().flatten()?;
        match self.rewriter.op(node) {
            Op::Other => return None,
            Op::ConstantOfShape => return Some(true),
            _ if self.rewriter.reshapes(node) => {
                let own = *placement
                    .regrouped(&shape, &self.rewriter.shape(first).ok()?, self.old_batch)
                    .first()?;
                return self.repeats(first, own, depth);
            }
            Op::Expand | Op::Tile => {
                let own = self.rewriter.shape(first).ok()?;
                let period = (own.len() + axis).checked_sub(shape.len()).map_or(Size::ONE, |axis| own[axis]);
                let inner = shape[axis].exact_div(Size::Int(self.old_batch) * placement.outer());
                if inner.and_then(|inner| inner.exact_div(period)).is_some() {
                    return Some(true);
                }
            }
            _ => {}
        }
        let result = self.rewriter.editor[node].outputs.iter().position(|&output| output == Some(value))?;
        let mut lanes = self.rewriter.lanes(node, |_| false)?.into_iter();
        let lane = lanes
            .find(|lane| lane.padded.is_none() && lane.gives.get(result) == Some(&BatchAxis::Axis(axis)))?;
        for (operand, take) in lane.takes.iter().filter_map(|&(at, take)| Some(((*operands.get(at)?)?, take)))
        {
            let BatchAxis::Axis(own) = take.at else { return None };
            let size = *take.padded(&self.rewriter.shape(operand).ok()?).get(own)?;
            let own =
                own.checked_sub(take.added.0).map(|axis| Placement::On { axis, outer: placement.outer() });
            if !(take.broadcasts && size == Size::ONE)
                && (size != shape[axis] || !self.repeats(operand, own?, depth)?)
            {
                return None;
            }
        }
        Some(true)
    }
}
