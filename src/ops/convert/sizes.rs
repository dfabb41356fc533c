//! Sizes as values, and the operators that rearrange a tensor. A size is a list of one int64.

use super::{Attempt, Builder, Value};
use crate::{ops::Op, symbolic::Size, tensor::DType};
use itertools::Itertools;

/// Joins numbers, sizes and lists of sizes into one list: `sizes![builder; batch, 3, x.size(2)]`.
macro_rules! sizes {
    ($builder:expr; $($part:expr),+) => {{
        let builder = $builder;
        builder.concat(&[$($crate::ops::convert::sizes::List::list($part, builder)),+], 0)
    }};
}
pub(super) use sizes;

/// A part of a list of sizes.
pub trait List<'b> {
    fn list(self, builder: &'b Builder<'b>) -> Value<'b>;
}

impl<'b> List<'b> for Value<'b> {
    fn list(self, _: &'b Builder<'b>) -> Self {
        self
    }
}

impl<'b> List<'b> for i64 {
    fn list(self, builder: &'b Builder<'b>) -> Value<'b> {
        builder.ints(&[self])
    }
}

impl<'b> Builder<'b> {
    pub(super) fn concat(&'b self, parts: &[Value<'b>], axis: i64) -> Value<'b> {
        let is_needed = |part: &Value| part.rank().ok() != Some(1) || part.formula(0) != Size::ZERO;
        match parts.iter().copied().filter(is_needed).collect_vec()[..] {
            [only] => only,
            [] => self.node(Op::Concat, parts).with("axis", axis).make(),
            ref needed => self.node(Op::Concat, needed).with("axis", axis).make(),
        }
    }
}

impl<'b> Value<'b> {
    /// All sizes.
    pub(super) fn sizes(self) -> Self {
        if let Some(&known) = self.builder.shapes.borrow().get(&self.handle) {
            return self.builder.value(known);
        }
        let sizes = self.apply(Op::Shape);
        if !self.builder.has_failed() {
            self.builder.shapes.borrow_mut().insert(self.handle, sizes.handle);
        }
        sizes
    }

    pub(super) fn sizes_of(self, axes: impl IntoIterator<Item = i64>) -> Self {
        let axes = axes.into_iter().map(|axis| self.axis(axis).unwrap_or(axis)).collect_vec();
        let fixed: Option<Vec<i64>> = axes.iter().map(|&axis| self.formula(axis).as_int()).collect();
        fixed.map_or_else(
            || self.sizes().gather(self.builder.ints(&axes), 0),
            |fixed| self.builder.ints(&fixed),
        )
    }

    pub(super) fn size(self, axis: i64) -> Self {
        self.sizes_of([axis])
    }

    /// The product of the sizes of these axes.
    pub(super) fn size_over(self, axes: impl IntoIterator<Item = i64>) -> Self {
        let sizes = axes.into_iter().map(|axis| self.size(axis));
        sizes.reduce(|product, size| product * size).unwrap_or_else(|| self.builder.ints(&[1]))
    }

    /// A tensor of one element, without its axes.
    pub(super) fn as_scalar(self) -> Self {
        if self.rank().ok() == Some(0) {
            self
        } else {
            self.node(Op::Reshape, &[self.builder.ints(&[])]).make()
        }
    }

    /// The integers from 0 up to this size.
    pub(super) fn range(self) -> Self {
        self.builder.node(Op::Range, &[self.builder.int(0), self.as_scalar(), self.builder.int(1)]).make()
    }

    /// Each element's index on one axis, in a shape that broadcasts to this value's.
    pub(super) fn positions(self, axis: i64) -> Attempt<Self> {
        let later = self.rank()? - self.axis(axis)? - 1;
        Ok(self.size(axis).range().unsqueeze(1..=later))
    }

    /// These indices, counted from the front of an axis of this size. One that is out of range stays so.
    pub(super) fn counted_from_front(self, size: Self) -> Self {
        let indices = self.cast(DType::Int64);
        if self.is_nonnegative() {
            return indices;
        }
        let counted = indices + size;
        // The sum wraps around for a huge index, so its sign alone does not tell.
        indices.replaced_where(indices.is_negative() & !counted.is_negative(), counted)
    }

    pub(super) fn gather(self, indices: Self, axis: i64) -> Self {
        self.node(Op::Gather, &[indices]).with("axis", axis).make()
    }

    /// For indices that are never negative, so that the oldest Gather will do.
    pub(super) fn gather_from_front(self, indices: Self, axis: i64) -> Self {
        let mut gather = self.node(Op::Gather, &[indices]);
        gather.opset = self.builder.opset;
        if axis == 0 { gather.make() } else { gather.with("axis", axis).make() }
    }

    pub(super) fn unsqueeze(self, axes: impl IntoIterator<Item = i64>) -> Self {
        self.on_axes(Op::Unsqueeze, &axes.into_iter().collect_vec())
    }

    pub(super) fn squeeze(self, axes: impl IntoIterator<Item = i64>) -> Self {
        self.on_axes(Op::Squeeze, &axes.into_iter().collect_vec())
    }

    fn on_axes(self, op: Op, axes: &[i64]) -> Self {
        if axes.is_empty() { self } else { self.node(op, &[self.builder.ints(axes)]).make() }
    }

    pub(super) fn transpose(self, order: impl IntoIterator<Item = i64>) -> Self {
        let order = order.into_iter().collect_vec();
        if order.is_sorted() { self } else { self.node(Op::Transpose, &[]).with("perm", order).make() }
    }

    /// Lets two axes change places.
    pub(super) fn swap_axes(self, first: i64, second: i64) -> Attempt<Self> {
        let mut order = (0..self.rank()?).collect_vec();
        order.swap(self.axis(first)? as usize, self.axis(second)? as usize);
        Ok(self.transpose(order))
    }

    /// A matrix, whose rows are the axes before `axis`.
    pub(super) fn flatten(self, axis: i64) -> Self {
        self.node(Op::Flatten, &[]).with("axis", axis).make()
    }

    pub(super) fn expand(self, sizes: Self) -> Self {
        self.node(Op::Expand, &[sizes]).make()
    }

    pub(super) fn slice(self, axis: i64, start: impl List<'b>, end: impl List<'b>) -> Self {
        let builder = self.builder;
        self.node(Op::Slice, &[start.list(builder), end.list(builder), builder.ints(&[axis])]).make()
    }

    /// The elements at one index of an axis, which goes.
    pub(super) fn at(self, axis: i64, index: i64) -> Self {
        self.gather(self.builder.int(index), axis)
    }

    /// Adds so many elements of `fill` before and after one axis.
    pub(super) fn pad(self, axis: i64, before: impl List<'b>, after: impl List<'b>, fill: f64) -> Self {
        let pads = sizes![self.builder; before, after];
        self.node(Op::Pad, &[pads, self.scalar(fill), self.builder.ints(&[axis])]).make()
    }
}
