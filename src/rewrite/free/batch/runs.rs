//! Nodes that join or part whole batches on the batch axis, as when two views of each sample run as one.

use super::{Mapper, Place};
use crate::{
    model::AttributeValue,
    ops::{
        Op,
        batching::{Batching, from_front},
    },
    rewrite::{
        editor::{NodeKey, Operands},
        free::work::{Attempt, Extent},
    },
};
use itertools::Itertools;

/// Split takes its sizes as an operand from this opset on, and Slice its bounds from the other.
const SPLIT_OPERAND: i64 = 13;
const SLICE_OPERANDS: i64 = 10;

impl Mapper<'_, '_> {
    /// `None` if the node is not of this kind.
    pub(super) fn along_runs(&mut self, node: NodeKey, operands: &Operands) -> Option<Attempt> {
        let tensor = self.batched.get(&(*operands.first()?)?).filter(|_| self.count > 1)?.clone();
        let axis = tensor.place.axis()?;
        let inner = tensor.shape[axis].as_int()? / tensor.place.outer();
        // What the original has on the axis for each run of all its samples.
        let run = inner.checked_mul(self.count).filter(|&run| run > 0)?;
        let runs = |size: i64| (size % run == 0).then_some(size / run);
        let outputs: Vec<_> = self.work.editor[node].outputs.iter().copied().collect::<Option<_>>()?;
        let outer =
            |&output| runs(self.work.shape(output).ok()?.get(axis)?.as_int()?).filter(|&outer| outer > 0);
        let outers: Vec<i64> = outputs.iter().map(outer).collect::<Option<_>>()?;
        let scaled = |runs: i64| Extent::fixed(runs * inner).times(&self.batch);
        match self.work.rule(node)? {
            Batching::Joins(_) => {
                let fits = |operand: &Option<_>| {
                    let own = self.batched.get(operand.as_ref()?)?;
                    (own.place.axis()? == axis && own.shape[axis] == (own.place.outer() * inner).into())
                        .then_some(Some(own.value))
                };
                let values: Vec<_> = operands.iter().map(fits).collect::<Option<_>>()?;
                self.work.editor.set_inputs(node, values);
            }
            Batching::Parts(_) if outers.iter().all_equal() => {
                let parts = (self.work.opset() >= 18).then_some(AttributeValue::Int(outers.len() as i64));
                self.work.editor.set_inputs(node, [Some(tensor.value)]);
                self.work.editor.remove_attribute(node, "split");
                parts
                    .into_iter()
                    .for_each(|parts| self.work.editor.set_attribute(node, "num_outputs", parts));
                self.work.tell("now gives equal parts");
            }
            Batching::Parts(_) if self.work.opset() >= SPLIT_OPERAND => {
                let sizes = outers.iter().copied().map(scaled).collect_vec();
                let sizes = self.work.list(&sizes);
                self.work.editor.set_inputs(node, [Some(tensor.value), Some(sizes)]);
                self.work.editor.remove_attribute(node, "num_outputs");
                self.work.tell("its parts now grow with the batch");
            }
            _ if self.work.editor.is(node, Op::Slice) && self.work.opset() >= SLICE_OPERANDS => {
                let sole = |at, default: Option<i64>| match operands.get(at).copied().flatten() {
                    Some(list) => self.work.editor.numbers(list)?.into_iter().exactly_one().ok(),
                    None => default,
                };
                let (start, size) = (sole(1, None)?, run * tensor.place.outer());
                (from_front(sole(3, Some(0))?, tensor.shape.len())? == axis && sole(4, Some(1))? == 1)
                    .then_some(())?;
                let start = runs(if start < 0 { start.saturating_add(size).max(0) } else { start })?;
                let bounds = [scaled(start), scaled(start + outers.first()?), Extent::fixed(axis as i64)];
                let bounds = bounds.map(|bound| Some(self.work.list(&[bound])));
                self.work.editor.set_inputs(node, [Some(tensor.value)].into_iter().chain(bounds));
                self.work.tell("its bounds now grow with the batch");
            }
            _ => return None,
        }
        let mut places = outputs.into_iter().zip(outers);
        Some(
            places.try_for_each(|(output, outer)| {
                self.record(output, output, Place::On { axis, outer }, false)
            }),
        )
    }
}
