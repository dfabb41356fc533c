//! Follows the batch through nodes that give the elements another shape, and those that read a shape.

use super::{Batched, Mapper, Place};
use crate::{
    ops::Op,
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::work::{Attempt, Extent, unclear},
    },
    symbolic::Size,
};
use itertools::Itertools;

impl Mapper<'_, '_> {
    pub(super) fn regroup(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        self.deciding(node, operands).map_or(Ok(()), Err)?;
        let found =
            operands.first().copied().flatten().and_then(|old| Some((old, self.batched.get(&old)?.clone())));
        let (old, mut tensor) = found.ok_or_else(|| unclear("has no rule for a batch in this form"))?;
        if let Some(choice) =
            self.best_lane(node, operands).ok().filter(|x| x.cost == 0 && !tensor.is_dropped)
        {
            return self.pass(node, operands, &choice);
        }
        let result = self.result(node)?;
        let (from, to) = (self.work.shape(old)?, self.work.shape(result)?);
        let target = operands
            .get(1)
            .copied()
            .flatten()
            .filter(|_| self.work.editor.is(node, [Op::Reshape, Op::Expand]));
        let place = match self.landing(&tensor, &from, &to, target.is_some()) {
            Some(place) => place,
            None if self.count > 1 => return Err(self.mixes()),
            None => {
                tensor = self.moved(&tensor, Place::Front)?;
                self.work.tell(format!("{} gets the batch in front", self.work.name(old)));
                Place::usual(&to)
            }
        };
        let (shape, numbers) =
            (self.sample_shape(result, place)?, target.and_then(|x| self.work.editor.numbers(x)));
        let listed = |axis: usize| numbers.as_ref().and_then(|numbers| numbers.get(axis).copied());
        let was_alone = tensor.place.unit_axis(&tensor.shape).is_some();
        let is_dropped = match place.axis() {
            _ if place.unit_axis(&shape).is_some() => false,
            Some(axis) => {
                tensor.is_dropped
                    || (was_alone && listed(axis) != Some(-1) && tensor.shape.contains(&shape[axis]))
            }
            None => tensor.is_dropped || was_alone,
        };
        let copies =
            |axis| listed(axis) == Some(0) && self.work.editor.int(node, "allowzero").unwrap_or(0) == 0;
        let adapts = tensor.place.axis().zip(place.axis()).is_some_and(|(from, to)| match copies(from) {
            true => from == to,
            false => listed(to) == Some(-1),
        });
        self.work.editor.set_input(node, 0, tensor.value);
        // A target that is computed may read sizes of the batch, which now stand for one sample.
        if !adapts {
            self.retarget(node, &tensor, target, &shape, place)?;
            self.work.tell(format!("now gives {}", place.written(&shape, self.name)));
        }
        self.record(result, result, place, is_dropped)
    }

    /// Where the batch is after a regrouping that leaves the elements in their order.
    fn landing(&self, tensor: &Batched, from: &[Size], to: &[Size], has_target: bool) -> Option<Place> {
        let places = tensor.place.regrouped(from, to, self.count);
        let alone = || {
            places
                .iter()
                .copied()
                .filter(|place| place.axis().is_some_and(|axis| to[axis] == self.count.into()))
        };
        let is_squeezed = !has_target && tensor.place.unit_axis(from) == Some(0) && from[1..] == *to;
        let may_lead = self.count == 1 && tensor.place.position(&tensor.shape) == (0, 1);
        let front = (may_lead && (tensor.place == Place::Front || is_squeezed || to.is_empty()))
            .then_some(Place::Front);
        // Operators tend to work on the last axis, and to map over those before.
        let merged = places.iter().copied().rfind(|place| place.axis() != to.len().checked_sub(1));
        alone()
            .find(|&place| place == tensor.place)
            .or(alone().next())
            .or(front)
            .or(merged)
            .or(places.last().copied())
    }

    /// Makes the node a Reshape to a batch of samples of this shape.
    fn retarget(
        &mut self,
        node: NodeKey,
        tensor: &Batched,
        old: Option<ValueKey>,
        shape: &[Size],
        place: Place,
    ) -> Attempt {
        let (own, mut is_literal) = (self.extents(tensor), true);
        let sizes = shape.iter().enumerate().map(|(axis, &size)| {
            let listed = || {
                let element = self.work.tensor(old?).elements_or_unknown()?.get(axis)?.size();
                let is_size = element.is_known() && element.bounds().lo >= 0;
                match element.as_int() {
                    Some(0) if self.count == 1 => own.get(axis).cloned(),
                    Some(_) => None,
                    None if place.axis() == Some(axis) && (!is_size || self.count > 1) => None,
                    None => {
                        is_literal = false;
                        Some(self.work.element(old?, axis))
                    }
                }
            };
            product_of(size, &tensor.shape, &own).or_else(listed)
        });
        let sizes = sizes.collect_vec();
        let open = sizes.iter().positions(Option::is_none).at_most_one();
        let open = open.map_err(|_| unclear("has a result with several sizes that are unknown"))?;
        let mut target =
            self.whole(sizes.into_iter().map(|size| size.unwrap_or(Extent::fixed(-1))).collect(), place);
        if let Some(axis) = open {
            target[axis + usize::from(place == Place::Front)] = Extent::fixed(-1);
        }
        if target == self.whole(own, tensor.place) {
            self.work.editor.replace(node, Op::Identity, &[tensor.value]);
            return Ok(());
        }
        if is_literal {
            self.work.editor.replace(node, Op::Reshape, &[tensor.value]);
        }
        self.set_target(node, target, is_literal)
    }

    /// The sizes that a tensor has in the original.
    fn old_extents(&mut self, tensor: &Batched) -> Vec<Extent> {
        let mut sizes = self.extents(tensor);
        if let Some(axis) = tensor.place.axis() {
            sizes[axis] = sizes[axis].clone().times(&Extent::fixed(self.count));
        }
        sizes
    }

    pub(super) fn measure(&mut self, node: NodeKey, tensor: &Batched) -> Attempt {
        let (sizes, rank) = (self.old_extents(tensor), tensor.shape.len() as i64);
        let bound = |name, default| {
            let bound = self.work.editor.int(node, name).unwrap_or(default);
            (if bound < 0 { bound.saturating_add(rank) } else { bound }).clamp(0, rank) as usize
        };
        let window = sizes.get(bound("start", 0)..bound("end", rank)).unwrap_or_default();
        let list = self.work.list(window);
        self.work.tell("still gives the sizes that it gave");
        self.measured.push((self.result(node)?, list));
        Ok(())
    }

    pub(super) fn count_elements(&mut self, node: NodeKey, tensor: &Batched) -> Attempt {
        let count = self.old_extents(tensor).iter().fold(Extent::fixed(1), Extent::times);
        let operands = [self.work.list(&[count]), self.work.scalar(0)];
        let count = self.work.add(Op::Gather, &operands);
        self.work.tell("still gives the count that it gave");
        self.measured.push((self.result(node)?, count));
        Ok(())
    }
}

/// A size as a number times some of `sizes`, which have these extents.
fn product_of(mut size: Size, sizes: &[Size], extents: &[Extent]) -> Option<Extent> {
    let mut product = Extent::fixed(1);
    for (&factor, extent) in sizes.iter().zip(extents).filter(|(factor, _)| factor.as_int().is_none()) {
        if let Some(rest) = size.exact_div(factor).filter(|_| size.as_int().is_none()) {
            (size, product) = (rest, product.times(extent));
        }
    }
    Some(product.times(&Extent::fixed(size.as_int()?)))
}
