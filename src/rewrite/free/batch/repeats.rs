//! Proves that a tensor which the original made for its whole batch is the same for each sample.

use super::{Mapper, Place};
use crate::{
    diagnostic::Code,
    ops::{
        Op,
        batching::{At, Batching},
    },
    rewrite::{
        editor::{NodeKey, ValueKey},
        free::work::{Attempt, Obstacle, unclear},
    },
    symbolic::Size,
    tensor::Element,
};
use itertools::Itertools;

/// How many nodes in a row a proof looks back through.
const MAX_DEPTH: usize = 200;
/// The longest list of positions that is stored to pick one sample's part of an axis.
const MAX_PICKED: i64 = 1 << 16;

impl Mapper<'_, '_> {
    /// One sample's part of a value that does not depend on the samples.
    pub(super) fn first_sample(&mut self, value: ValueKey, place: Place) -> Attempt<ValueKey> {
        let Some(axis) = place.axis().filter(|_| self.count > 1) else { return Ok(value) };
        let (name, shape) = (self.work.name(value), self.sample_shape(value, place)?);
        let size = shape[axis].as_int().filter(|&size| size <= MAX_PICKED && size % place.outer() == 0);
        match (self.repeats(value, place, 0), size) {
            (Some(true), Some(size)) => {
                let inner = size / place.outer();
                let picked = (0..size).map(|at| at / inner * inner * self.count + at % inner).collect_vec();
                let picked = self.work.ints(&picked);
                Ok(self.work.add_with(Op::Gather, &[value, picked], "axis", axis as i64))
            }
            (Some(false), _) => Err(Obstacle(
                Code::MixedSamples,
                format!("takes other values from {name} for each place in the batch"),
            )),
            _ => Err(unclear(format!(
                "takes {name}, which is not known to be the same for each of the {} samples",
                self.count
            ))),
        }
    }

    /// `None` if it cannot be told.
    pub(super) fn repeats(&mut self, value: ValueKey, place: Place, depth: usize) -> Option<bool> {
        if let Some(&known) = self.repeating.get(&(value, place)) {
            return known;
        }
        let by_maker = |mapper: &mut Self| {
            let node = mapper.work.editor.producer(value).filter(|_| depth < MAX_DEPTH)?;
            mapper.makes_repeats(node, value, place, depth + 1).filter(|&repeats| repeats)
        };
        let found = self.has_repeats(value, place).or_else(|| by_maker(self));
        self.repeating.insert((value, place), found);
        found
    }

    fn has_repeats(&self, value: ValueKey, place: Place) -> Option<bool> {
        let (tensor, axis) = (self.work.tensor(value), place.axis()?);
        let is_level = tensor.as_ramp().is_some_and(|ramp| ramp.strides.get(axis) == Some(&Size::ZERO));
        if is_level || tensor.extremes().is_some_and(|(least, greatest)| least == greatest) {
            return Some(true);
        }
        let before = tensor.shape.as_ref()?.iter().take(axis).product::<Size>() * place.outer();
        let runs = usize::try_from(before.as_int()?).ok()?;
        match tensor.elements().filter(|all| !all.contains(&Element::UNKNOWN)) {
            Some(elements) => self.are_alike(&elements, runs),
            None => self.are_alike(&self.bytes(value)?, runs),
        }
    }

    /// The elements of a stored tensor, as ONNX packs them.
    pub(super) fn bytes(&self, value: ValueKey) -> Option<Vec<u8>> {
        self.work.editor.inference.model.packed(&self.work.editor.data(value)?)
    }

    /// Whether in each of so many runs, the parts of all samples are equal.
    pub(super) fn are_alike<T: PartialEq>(&self, all: &[T], runs: usize) -> Option<bool> {
        let parts = runs.checked_mul(self.count.try_into().ok()?)?;
        let length = all.len().checked_div(parts).filter(|&length| length * parts == all.len())?;
        Some(length == 0 || all.chunks(all.len() / runs).all(|run| run.chunks(length).all_equal()))
    }

    fn makes_repeats(&mut self, node: NodeKey, value: ValueKey, place: Place, depth: usize) -> Option<bool> {
        let (operands, axis, shape) = (self.work.operands(node), place.axis()?, self.work.shape(value).ok()?);
        let first = operands.first().copied().flatten()?;
        match self.work.rule(node)? {
            Batching::Fills => return Some(true),
            Batching::Regroups(_) => {
                let own = *place.regrouped(&shape, &self.work.shape(first).ok()?, self.count).first()?;
                return self.repeats(first, own, depth);
            }
            Batching::Repeats(_) => {
                let own = self.work.shape(first).ok()?;
                let period = (own.len() + axis).checked_sub(shape.len()).map_or(Size::ONE, |axis| own[axis]);
                let inner = shape[axis].exact_div(Size::Int(self.count) * place.outer());
                if inner.and_then(|inner| inner.exact_div(period)).is_some() {
                    return Some(true);
                }
            }
            _ => {}
        }
        let result = self.work.editor[node].outputs.iter().position(|&output| output == Some(value))?;
        let mut lanes = self.work.lanes(node, |_| false)?.into_iter();
        let lane =
            lanes.find(|lane| lane.padded.is_none() && lane.gives.get(result) == Some(&At::Axis(axis)))?;
        for (operand, take) in lane.takes.iter().filter_map(|&(at, take)| Some(((*operands.get(at)?)?, take)))
        {
            let At::Axis(own) = take.at else { return None };
            let size = *take.padded(&self.work.shape(operand).ok()?).get(own)?;
            let own = own.checked_sub(take.added.0).map(|axis| Place::On { axis, outer: place.outer() });
            if !(take.broadcasts && size == Size::ONE)
                && (size != shape[axis] || !self.repeats(operand, own?, depth)?)
            {
                return None;
            }
        }
        Some(true)
    }
}
