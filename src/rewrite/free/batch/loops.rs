//! Follows the batch through a Loop or a Scan, whose carried values keep it at one placement on all trips.

use super::{Batcher, Placement};
use crate::{
    model::AttributeValue,
    ops::{Op, batching::from_front},
    rewrite::{
        editor::{GraphKey, NodeKey, ValueKey},
        free::rewriter::{Attempt, cannot_free},
    },
};

impl Batcher<'_, '_> {
    pub(super) fn loops(&mut self, node: NodeKey) -> Attempt {
        for at in 0..2 {
            self.require_shared(self.rewriter.editor.input(node, at), "counts its trips by")?;
        }
        let body = self.bodies(node)?[0];
        let states = self.enter_states(node, body, 2)?;
        let Some(results) = self.walk(node, body) else { return Ok(()) };
        self.require_shared(results.first().copied(), "ends on")?;
        self.set_loop_outputs(node, body, &results, 1, &states)
    }

    pub(super) fn scans(&mut self, node: NodeKey) -> Attempt {
        let (body, operands) = (self.bodies(node)?[0], self.rewriter.operands(node));
        let mut axes = self.axes(node, "scan_input_axes");
        if self.rewriter.opset() < 9 {
            return Err(cannot_free("has no rule for a batch in this form"));
        }
        let states = self.enter_states(node, body, 0)?;
        axes.resize(operands.len().saturating_sub(states.len()), 0);
        for (at, listed) in (states.len()..).zip(&mut axes) {
            let Some(mut tensor) = operands[at].and_then(|operand| self.batched.get(&operand)).cloned()
            else {
                continue;
            };
            let scanned = from_front(*listed, tensor.shape.len()).unwrap_or(0);
            let placement = match tensor.placement {
                Placement::On { axis, outer } if axis != scanned => {
                    Placement::On { axis: axis - usize::from(axis > scanned), outer }
                }
                _ if self.old_batch > 1 => return Err(self.mixed_samples()),
                _ => {
                    tensor = self.moved(&tensor, Placement::Front)?;
                    *listed = scanned as i64 + 1;
                    self.rewriter.note_change(format!("operand {at} gets the batch in front"));
                    Placement::Front
                }
            };
            self.rewriter.editor.set_input(node, at, tensor.value);
            self.set_body_input(body, at, placement, tensor.is_squeezed_away)?;
        }
        self.rewriter.editor.set_attribute(node, "scan_input_axes", AttributeValue::Ints(axes.into()));
        self.walk(node, body)
            .map_or(Ok(()), |results| self.set_loop_outputs(node, body, &results, 0, &states))
    }

    fn axes(&self, node: NodeKey, name: &str) -> Vec<i64> {
        self.rewriter.editor.list(node, name).flatten().unwrap_or_default()
    }

    /// The axis on which the trips' values lie in the `nth` of the stacked results.
    fn stacking_axis(&self, node: NodeKey, nth: usize, stack: ValueKey) -> Attempt<usize> {
        let listed = self.axes(node, "scan_output_axes").get(nth).copied().unwrap_or(0);
        from_front(listed, self.rewriter.shape(stack)?.len())
            .ok_or_else(|| cannot_free("has an axis that is out of range"))
    }

    /// Gives the placement of each carried value that has or gets a batch. They are the operands from `first` on.
    fn enter_states(
        &mut self,
        node: NodeKey,
        body: GraphKey,
        first: usize,
    ) -> Attempt<Vec<Option<Placement>>> {
        let (inputs, mut placements) = (self.ports(body).0, Vec::new());
        for at in (first..).take(self.carried(node, inputs.len())) {
            let start =
                self.rewriter.editor.input(node, at).ok_or_else(|| cannot_free("lacks an operand"))?;
            let tensor = self.batched.get(&start).cloned();
            if tensor.is_none() && !self.varying.contains(&inputs[at]) {
                placements.push(None);
                continue;
            }
            // The shape may change from trip to trip, but the body's input has what all trips agree on.
            let (shape, own) =
                (self.rewriter.shape(inputs[at])?, tensor.as_ref().map(|tensor| tensor.placement));
            let is_steady = |placement: &Placement| {
                placement
                    .axis()
                    .is_none_or(|axis| shape.get(axis).is_some_and(|size| size.as_int().is_some()))
            };
            let placement = match own.filter(is_steady) {
                Some(placement) => placement,
                None if self.old_batch == 1 => Placement::default_for(&shape),
                None => Placement::on(
                    shape
                        .iter()
                        .position(|&size| size == self.old_batch.into())
                        .ok_or_else(|| self.mixed_samples())?,
                ),
            };
            if own != Some(placement) {
                self.rewriter.note_change(format!(
                    "{} starts as {}",
                    self.rewriter.name(start),
                    placement.to_text(&self.sample_shape(start, placement)?, self.name)
                ));
            }
            let value = self.with_batch_at(start, placement)?.value;
            self.rewriter.editor.set_input(node, at, value);
            self.set_body_input(body, at, placement, tensor.is_some_and(|tensor| tensor.is_squeezed_away))?;
            placements.push(Some(placement));
        }
        Ok(placements)
    }

    /// Gives the node's outputs the batch. The body's results from `first` on are the carried values, and then those that are stacked.
    fn set_loop_outputs(
        &mut self,
        node: NodeKey,
        body: GraphKey,
        results: &[ValueKey],
        first: usize,
        states: &[Option<Placement>],
    ) -> Attempt {
        for (at, &result) in results.iter().skip(first).enumerate() {
            let tensor = self.batched.get(&result).cloned();
            let is_squeezed_away = tensor.as_ref().is_some_and(|tensor| tensor.is_squeezed_away);
            let placement = match (states.get(at), tensor) {
                (Some(&Some(placement)), _) => placement,
                (None, Some(tensor)) => tensor.placement,
                (Some(None), Some(_)) => {
                    return Err(cannot_free("carries a value that comes to depend on the samples"));
                }
                (_, None) => continue,
            };
            self.set_body_output(body, first + at, result, placement)?;
            match (placement, self.rewriter.editor.output(node, at)) {
                _ if at < states.len() => self.record_output(node, at, placement, is_squeezed_away)?,
                (Placement::On { axis, outer }, Some(stack)) => {
                    let axis =
                        axis + usize::from(axis >= self.stacking_axis(node, at - states.len(), stack)?);
                    self.record(stack, stack, Placement::On { axis, outer }, is_squeezed_away)?;
                }
                (Placement::Front, Some(stack)) if self.rewriter.op(node) == Op::Scan => {
                    let (mut axes, nth) = (self.axes(node, "scan_output_axes"), at - states.len());
                    axes.resize(results.len() - states.len(), 0);
                    axes[nth] = self.stacking_axis(node, nth, stack)? as i64 + 1;
                    self.rewriter.note_change(format!("scan_output_axes is now {axes:?}"));
                    self.rewriter.editor.set_attribute(
                        node,
                        "scan_output_axes",
                        AttributeValue::Ints(axes.into()),
                    );
                    self.record(stack, stack, Placement::Front, is_squeezed_away)?;
                }
                (Placement::Front, Some(stack)) => {
                    let rank = self.rewriter.shape(stack)?.len();
                    let turned = self.transposed(stack, [1, 0].into_iter().chain(2..=rank));
                    self.rewriter
                        .note_change(format!("{} gets the batch in front", self.rewriter.name(stack)));
                    self.record(stack, turned, Placement::Front, is_squeezed_away)?;
                }
                (_, None) => {}
            }
        }
        Ok(())
    }
}
