//! Concat, Split and Slice of whole batches that are stacked on the batch axis, as when two views of each sample run as one.

use super::{Batcher, Placement};
use crate::{
    model::AttributeValue,
    ops::{Op, batching::from_front},
    rewrite::{
        editor::{NodeKey, Operands},
        free::rewriter::{Attempt, Extent},
    },
};
use itertools::Itertools;

/// Split takes its sizes as an operand from this opset on, and Slice its bounds from the other.
const SPLIT_OPERAND: i64 = 13;
const SLICE_OPERANDS: i64 = 10;

impl Batcher<'_, '_> {
    /// `None` if the node is not of this kind.
    pub(super) fn on_stacked_batches(&mut self, node: NodeKey, operands: &Operands) -> Option<Attempt> {
        let tensor = self.batched.get(&(*operands.first()?)?).filter(|_| self.old_batch > 1)?.clone();
        let axis = tensor.placement.axis()?;
        let inner = tensor.shape[axis].as_int()? / tensor.placement.outer();
        // The length that one whole batch of the original takes on the axis.
        let length = inner.checked_mul(self.old_batch).filter(|&length| length > 0)?;
        let batches = |size: i64| (size % length == 0).then_some(size / length);
        let outputs: Vec<_> = self.rewriter.editor[node].outputs.iter().copied().collect::<Option<_>>()?;
        let outer = |&output| {
            batches(self.rewriter.shape(output).ok()?.get(axis)?.as_int()?).filter(|&outer| outer > 0)
        };
        let outers: Vec<i64> = outputs.iter().map(outer).collect::<Option<_>>()?;
        let scaled = |batches: i64| Extent::fixed(batches * inner).times(&self.batch);
        match self.rewriter.op(node) {
            Op::Concat => {
                let fits = |operand: &Option<_>| {
                    let own = self.batched.get(operand.as_ref()?)?;
                    (own.placement.axis()? == axis
                        && own.shape[axis] == (own.placement.outer() * inner).into())
                    .then_some(Some(own.value))
                };
                let values: Vec<_> = operands.iter().map(fits).collect::<Option<_>>()?;
                self.rewriter.editor.set_inputs(node, values);
            }
            Op::Split if outers.iter().all_equal() => {
                self.rewriter.editor.set_inputs(node, [Some(tensor.value)]);
                self.rewriter.editor.remove_attribute(node, "split");
                if self.rewriter.opset() >= 18 {
                    self.rewriter.editor.set_attribute(
                        node,
                        "num_outputs",
                        AttributeValue::Int(outers.len() as i64),
                    );
                }
                self.rewriter.note_change("now gives equal parts");
            }
            Op::Split if self.rewriter.opset() >= SPLIT_OPERAND => {
                let sizes = outers.iter().copied().map(scaled).collect_vec();
                let sizes = self.rewriter.list(&sizes);
                self.rewriter.editor.set_inputs(node, [Some(tensor.value), Some(sizes)]);
                self.rewriter.editor.remove_attribute(node, "num_outputs");
                self.rewriter.note_change("its parts now grow with the batch");
            }
            Op::Slice if self.rewriter.opset() >= SLICE_OPERANDS => {
                let sole = |at, default: Option<i64>| match operands.get(at).copied().flatten() {
                    Some(list) => self.rewriter.editor.numbers(list)?.into_iter().exactly_one().ok(),
                    None => default,
                };
                let (start, size) = (sole(1, None)?, length * tensor.placement.outer());
                if from_front(sole(3, Some(0))?, tensor.shape.len())? != axis || sole(4, Some(1))? != 1 {
                    return None;
                }
                let start = batches(if start < 0 { start.saturating_add(size).max(0) } else { start })?;
                let bounds = [scaled(start), scaled(start + outers.first()?), Extent::fixed(axis as i64)];
                let bounds = bounds.map(|bound| Some(self.rewriter.list(&[bound])));
                self.rewriter.editor.set_inputs(node, [Some(tensor.value)].into_iter().chain(bounds));
                self.rewriter.note_change("its bounds now grow with the batch");
            }
            _ => return None,
        }
        let mut placements = outputs.into_iter().zip(outers);
        Some(placements.try_for_each(|(output, outer)| {
            self.record(output, output, Placement::On { axis, outer }, false)
        }))
    }
}
