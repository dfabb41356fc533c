//! Follows the batch through a Loop or a Scan, whose carried values keep it at one place on all trips.

use super::{Mapper, Place};
use crate::{
    model::AttributeValue,
    ops::batching::{Batching, from_front},
    rewrite::{
        editor::{GraphKey, NodeKey, ValueKey},
        free::work::{Attempt, unclear},
    },
};

impl Mapper<'_, '_> {
    pub(super) fn loops(&mut self, node: NodeKey) -> Attempt {
        (0..2)
            .try_for_each(|at| self.needs_shared(self.work.editor.input(node, at), "counts its trips by"))?;
        let body = self.bodies(node)?[0];
        let states = self.enter_states(node, body, 2)?;
        let Some(results) = self.walk(node, body) else { return Ok(()) };
        self.needs_shared(results.first().copied(), "ends on")?;
        self.leave(node, body, &results, 1, &states)
    }

    pub(super) fn scans(&mut self, node: NodeKey) -> Attempt {
        let (body, operands) = (self.bodies(node)?[0], self.work.operands(node));
        let mut axes = self.axes(node, "scan_input_axes");
        if self.work.opset() < 9 {
            return Err(unclear("has no rule for a batch in this form"));
        }
        let states = self.enter_states(node, body, 0)?;
        axes.resize(operands.len().saturating_sub(states.len()), 0);
        for (at, listed) in (states.len()..).zip(&mut axes) {
            let Some(mut tensor) = operands[at].and_then(|operand| self.batched.get(&operand)).cloned()
            else {
                continue;
            };
            let scanned = from_front(*listed, tensor.shape.len()).unwrap_or(0);
            let place = match tensor.place {
                Place::On { axis, outer } if axis != scanned => {
                    Place::On { axis: axis - usize::from(axis > scanned), outer }
                }
                _ if self.count > 1 => return Err(self.mixes()),
                _ => {
                    (tensor, *listed) = (self.moved(&tensor, Place::Front)?, scanned as i64 + 1);
                    self.work.tell(format!("operand {at} gets the batch in front"));
                    Place::Front
                }
            };
            self.work.editor.set_input(node, at, tensor.value);
            self.take(body, at, place, tensor.is_dropped)?;
        }
        self.work.editor.set_attribute(node, "scan_input_axes", AttributeValue::Ints(axes.into()));
        self.walk(node, body).map_or(Ok(()), |results| self.leave(node, body, &results, 0, &states))
    }

    fn axes(&self, node: NodeKey, name: &str) -> Vec<i64> {
        self.work.editor.list(node, name).flatten().unwrap_or_default()
    }

    /// The axis on which the trips' values lie in the `nth` of the stacked results.
    fn stacking_axis(&self, node: NodeKey, nth: usize, stack: ValueKey) -> Attempt<usize> {
        let listed = self.axes(node, "scan_output_axes").get(nth).copied().unwrap_or(0);
        from_front(listed, self.work.shape(stack)?.len())
            .ok_or_else(|| unclear("has an axis that is out of range"))
    }

    /// Gives the place of each carried value that has or gets a batch. They are the operands from `first` on.
    fn enter_states(&mut self, node: NodeKey, body: GraphKey, first: usize) -> Attempt<Vec<Option<Place>>> {
        let (inputs, mut places) = (self.ports(body).0, Vec::new());
        for at in (first..).take(self.carried(node, inputs.len())) {
            let start = self.work.editor.input(node, at).ok_or_else(|| unclear("lacks an operand"))?;
            let tensor = self.batched.get(&start).cloned();
            if tensor.is_none() && !self.varying.contains(&inputs[at]) {
                places.push(None);
                continue;
            }
            // The shape may change from trip to trip, but the body's input has what all trips agree on.
            let (shape, own) = (self.work.shape(inputs[at])?, tensor.as_ref().map(|tensor| tensor.place));
            let is_steady = |place: &Place| {
                place.axis().is_none_or(|axis| shape.get(axis).is_some_and(|size| size.as_int().is_some()))
            };
            let place = match own.filter(is_steady) {
                Some(place) => place,
                None if self.count == 1 => Place::usual(&shape),
                None => Place::on(
                    shape.iter().position(|&size| size == self.count.into()).ok_or_else(|| self.mixes())?,
                ),
            };
            if own != Some(place) {
                self.work.tell(format!(
                    "{} starts as {}",
                    self.work.name(start),
                    place.written(&self.sample_shape(start, place)?, self.name)
                ));
            }
            let value = self.brought(start, place)?.value;
            self.work.editor.set_input(node, at, value);
            self.take(body, at, place, tensor.is_some_and(|tensor| tensor.is_dropped))?;
            places.push(Some(place));
        }
        Ok(places)
    }

    /// The body's results from `first` on are the carried values, and then those that are stacked.
    fn leave(
        &mut self,
        node: NodeKey,
        body: GraphKey,
        results: &[ValueKey],
        first: usize,
        states: &[Option<Place>],
    ) -> Attempt {
        for (at, &result) in results.iter().skip(first).enumerate() {
            let tensor = self.batched.get(&result).cloned();
            let is_dropped = tensor.as_ref().is_some_and(|tensor| tensor.is_dropped);
            let place = match (states.get(at), tensor) {
                (Some(&Some(place)), _) => place,
                (None, Some(tensor)) => tensor.place,
                (Some(None), Some(_)) => {
                    return Err(unclear("carries a value that comes to depend on the samples"));
                }
                (_, None) => continue,
            };
            self.show(body, first + at, result, place)?;
            match (place, self.work.editor.output(node, at)) {
                _ if at < states.len() => self.give_output(node, at, place, is_dropped)?,
                (Place::On { axis, outer }, Some(stack)) => {
                    let axis =
                        axis + usize::from(axis >= self.stacking_axis(node, at - states.len(), stack)?);
                    self.record(stack, stack, Place::On { axis, outer }, is_dropped)?;
                }
                (Place::Front, Some(stack)) if matches!(self.work.rule(node), Some(Batching::Scans)) => {
                    let (mut axes, nth) = (self.axes(node, "scan_output_axes"), at - states.len());
                    axes.resize(results.len() - states.len(), 0);
                    axes[nth] = self.stacking_axis(node, nth, stack)? as i64 + 1;
                    self.work.tell(format!("scan_output_axes is now {axes:?}"));
                    self.work.editor.set_attribute(
                        node,
                        "scan_output_axes",
                        AttributeValue::Ints(axes.into()),
                    );
                    self.record(stack, stack, Place::Front, is_dropped)?;
                }
                (Place::Front, Some(stack)) => {
                    let rank = self.work.shape(stack)?.len();
                    let turned = self.transposed(stack, [1, 0].into_iter().chain(2..=rank));
                    self.work.tell(format!("{} gets the batch in front", self.work.name(stack)));
                    self.record(stack, turned, Place::Front, is_dropped)?;
                }
                (_, None) => {}
            }
        }
        Ok(())
    }
}
