//! Follows the batch through nodes that give the elements another shape, and those that read a shape.

use super::{Batched, Batcher, Placement};
use crate::{
    ops::Op,
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::rewriter::{Attempt, Extent, cannot_free},
    },
    symbolic::Size,
};
use itertools::Itertools;

impl Batcher<'_, '_> {
    pub(super) fn regroup(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        if let Some(obstacle) = self.varying_shape_operand(node, operands) {
            return Err(obstacle);
        }
        let found =
            operands.first().copied().flatten().and_then(|old| Some((old, self.batched.get(&old)?.clone())));
        let (old, mut tensor) = found.ok_or_else(|| cannot_free("has no rule for a batch in this form"))?;
        if let Some(choice) =
            self.best_lane(node, operands).ok().filter(|x| x.cost == 0 && !tensor.is_squeezed_away)
        {
            return self.take_lane(node, operands, &choice);
        }
        let result = self.result(node)?;
        let (from, to) = (self.rewriter.shape(old)?, self.rewriter.shape(result)?);
        let target = operands
            .get(1)
            .copied()
            .flatten()
            .filter(|_| self.rewriter.editor.is(node, [Op::Reshape, Op::Expand]));
        let placement = match self.placement_after_reshape(&tensor, &from, &to, target.is_some()) {
            Some(placement) => placement,
            None if self.old_batch > 1 => return Err(self.mixed_samples()),
            None => {
                tensor = self.moved(&tensor, Placement::Front)?;
                self.rewriter.note_change(format!("{} gets the batch in front", self.rewriter.name(old)));
                Placement::default_for(&to)
            }
        };
        let (shape, numbers) =
            (self.sample_shape(result, placement)?, target.and_then(|x| self.rewriter.editor.numbers(x)));
        let listed = |axis: usize| numbers.as_ref().and_then(|numbers| numbers.get(axis).copied());
        let was_alone = tensor.placement.unit_axis(&tensor.shape).is_some();
        let is_squeezed_away = match placement.axis() {
            _ if placement.unit_axis(&shape).is_some() => false,
            Some(axis) => {
                tensor.is_squeezed_away
                    || (was_alone && listed(axis) != Some(-1) && tensor.shape.contains(&shape[axis]))
            }
            None => tensor.is_squeezed_away || was_alone,
        };
        let copies =
            |axis| listed(axis) == Some(0) && self.rewriter.editor.int(node, "allowzero").unwrap_or(0) == 0;
        // A target with 0 or -1 in the right position takes any batch as it is.
        let adapts = tensor
            .placement
            .axis()
            .zip(placement.axis())
            .is_some_and(|(from, to)| if copies(from) { from == to } else { listed(to) == Some(-1) });
        self.rewriter.editor.set_input(node, 0, tensor.value);
        // A target that is computed may read sizes of the batch, which now stand for one sample.
        if !adapts {
            self.retarget(node, &tensor, target, &shape, placement)?;
            self.rewriter.note_change(format!("now gives {}", placement.to_text(&shape, self.name)));
        }
        self.record(result, result, placement, is_squeezed_away)
    }

    /// Where the batch is after a regrouping that leaves the elements in their order.
    fn placement_after_reshape(
        &self,
        tensor: &Batched,
        from: &[Size],
        to: &[Size],
        has_target: bool,
    ) -> Option<Placement> {
        let placements = tensor.placement.regrouped(from, to, self.old_batch);
        let alone = || {
            placements
                .iter()
                .copied()
                .filter(|placement| placement.axis().is_some_and(|axis| to[axis] == self.old_batch.into()))
        };
        let is_squeezed = !has_target && tensor.placement.unit_axis(from) == Some(0) && from[1..] == *to;
        let may_lead = self.old_batch == 1 && tensor.placement.position(&tensor.shape) == (0, 1);
        let front = (may_lead && (tensor.placement == Placement::Front || is_squeezed || to.is_empty()))
            .then_some(Placement::Front);
        // Operators tend to work on the last axis, and to map over those before.
        let merged =
            placements.iter().copied().rfind(|placement| placement.axis() != to.len().checked_sub(1));
        alone()
            .find(|&placement| placement == tensor.placement)
            .or(alone().next())
            .or(front)
            .or(merged)
            .or(placements.last().copied())
    }

    /// Makes the node a Reshape to a batch of samples of this shape.
    fn retarget(
        &mut self,
        node: NodeKey,
        tensor: &Batched,
        old: Option<ValueKey>,
        shape: &[Size],
        placement: Placement,
    ) -> Attempt {
        let (own, mut is_literal) = (self.extents(tensor), true);
        let sizes = shape.iter().enumerate().map(|(axis, &size)| {
            let listed = || {
                let element = self.rewriter.tensor(old?).elements_or_unknown()?.get(axis)?.size();
                let is_size = element.is_known() && element.bounds().lo >= 0;
                match element.as_int() {
                    Some(0) if self.old_batch == 1 => own.get(axis).cloned(),
                    Some(_) => None,
                    None if placement.axis() == Some(axis) && (!is_size || self.old_batch > 1) => None,
                    None => {
                        is_literal = false;
                        Some(self.rewriter.element(old?, axis))
                    }
                }
            };
            product_of(size, &tensor.shape, &own).or_else(listed)
        });
        let sizes = sizes.collect_vec();
        let open = sizes.iter().positions(Option::is_none).at_most_one();
        let open = open.map_err(|_| cannot_free("has a result with several sizes that are unknown"))?;
        let mut target = self.batch_shape(
            sizes.into_iter().map(|size| size.unwrap_or(Extent::fixed(-1))).collect(),
            placement,
        );
        if let Some(axis) = open {
            target[axis + usize::from(placement == Placement::Front)] = Extent::fixed(-1);
        }
        if target == self.batch_shape(own, tensor.placement) {
            self.rewriter.editor.replace(node, Op::Identity, &[tensor.value]);
            return Ok(());
        }
        if is_literal {
            self.rewriter.editor.replace(node, Op::Reshape, &[tensor.value]);
        }
        self.set_target(node, target, is_literal)
    }

    /// The sizes that a tensor has in the original.
    fn old_extents(&mut self, tensor: &Batched) -> Vec<Extent> {
        let mut sizes = self.extents(tensor);
        if let Some(axis) = tensor.placement.axis() {
            sizes[axis] = sizes[axis].clone().times(&Extent::fixed(self.old_batch));
        }
        sizes
    }

    /// A Shape still gives the sizes of the original, so that no result depends on the batch.
    pub(super) fn replace_shape(&mut self, node: NodeKey, tensor: &Batched) -> Attempt {
        let (sizes, rank) = (self.old_extents(tensor), tensor.shape.len() as i64);
        let bound = |name, default| {
            let bound = self.rewriter.editor.int(node, name).unwrap_or(default);
            (if bound < 0 { bound.saturating_add(rank) } else { bound }).clamp(0, rank) as usize
        };
        let window = sizes.get(bound("start", 0)..bound("end", rank)).unwrap_or_default();
        let list = self.rewriter.list(window);
        self.rewriter.note_change("still gives the sizes that it gave");
        self.size_replacements.push((self.result(node)?, list));
        Ok(())
    }

    /// So does a Size.
    pub(super) fn replace_size(&mut self, node: NodeKey, tensor: &Batched) -> Attempt {
        let count = self.old_extents(tensor).iter().fold(Extent::fixed(1), Extent::times);
        let operands = [self.rewriter.list(&[count]), self.rewriter.scalar(0)];
        let count = self.rewriter.add(Op::Gather, &operands);
        self.rewriter.note_change("still gives the count that it gave");
        self.size_replacements.push((self.result(node)?, count));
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
