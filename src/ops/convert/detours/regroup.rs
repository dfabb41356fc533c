//! Reshapes that look through those before them, and sizes that are found without reading a reshaped tensor.

use crate::{
    ops::{
        Traits,
        convert::{Builder, prelude::*},
    },
    symbolic::Size,
};
use std::ops::Range;

/// A longer chain of reshapes is not followed to its start.
const MAX_CHAIN: usize = 8;

/// The size of each axis, as a list of one.
pub(super) type Extents<'b> = Vec<Value<'b>>;

impl<'b> Builder<'b> {
    pub(super) fn product(&'b self, extents: &[Value<'b>]) -> Value<'b> {
        let factors = extents.iter().copied().filter(|extent| extent.numbers() != Some(vec![1]));
        self.provisionally(|| factors.reduce(|a, b| a * b).unwrap_or_else(|| self.ints(&[1])))
    }
}

impl<'b> Value<'b> {
    /// The operand and the target of the node that reshapes it.
    fn reshaped_from(self) -> Option<(Self, Option<Self>)> {
        let (op, operand, second) = self.maker().filter(|(op, ..)| op.operator().is(Traits::RESHAPES))?;
        Some((operand, second.filter(|_| op == Op::Reshape)))
    }

    /// The first value with the same elements in the same order.
    pub(super) fn origin(self) -> Self {
        let chain = std::iter::successors(Some(self), |value| Some(value.reshaped_from()?.0));
        chain.take(MAX_CHAIN).last().unwrap_or(self)
    }

    /// The same elements in this shape.
    pub(super) fn regrouped(self, extents: &[Self]) -> Self {
        self.builder.provisionally(|| self.origin().with_extents(extents))
    }

    pub(super) fn with_extents(self, extents: &[Self]) -> Self {
        let builder = self.builder;
        let target = if extents.is_empty() { builder.ints(&[]) } else { builder.concat(extents, 0) };
        let is_same = |shape: &[Size]| {
            shape.iter().all(|size| size.is_known()) && self.shape().is_ok_and(|own| *own == *shape)
        };
        if target.formulas().is_some_and(|shape| is_same(&shape)) { self } else { self.reshape(target) }
    }

    pub(super) fn extents(self) -> Attempt<Extents<'b>> {
        let rank = self.rank()?;
        Ok(self.builder.provisionally(|| (0..rank).map(|axis| self.extent(axis, MAX_CHAIN)).collect()))
    }

    fn extent(self, axis: i64, depth: usize) -> Self {
        let is_open = self.formula(axis).is_known() && self.formula(axis).as_int().is_none();
        let found = if is_open && depth > 0 { self.extent_before_reshape(axis, depth - 1) } else { None };
        found.unwrap_or_else(|| self.size(axis))
    }

    fn extent_before_reshape(self, axis: i64, depth: usize) -> Option<Self> {
        let ((operand, target), builder) = (self.reshaped_from()?, self.builder);
        let (size, old) = (self.formula(axis), operand.shape().ok()?);
        let entry = target.and_then(|target| target.formulas()?.get(axis as usize).copied());
        if entry == Some(size) {
            return Some(target?.gather(builder.ints(&[axis]), 0));
        }
        let of_operand = |axes: &mut dyn Iterator<Item = usize>| {
            builder.product(&axes.map(|at| operand.extent(at as i64, depth)).collect_vec())
        };
        let is_size = |run: &Range<usize>| old[run.clone()].iter().product::<Size>() == size;
        let mut runs =
            (1..=old.len()).flat_map(|length| (0..=old.len() - length).map(move |at| at..at + length));
        if let Some(mut run) = runs.find(is_size) {
            return Some(of_operand(&mut run));
        }
        if let Some((input, at)) = self.surroundings()?.holder(size) {
            return Some(builder.value(input).size(at));
        }
        // What a -1 stands for, once the sizes that both shapes have are set aside.
        let (mut rest, mut divisor) = ((0..old.len()).collect_vec(), Size::ONE);
        for other in (0..self.rank().ok()?).filter(|&other| other != axis).map(|other| self.formula(other)) {
            match rest.iter().position(|&at| other.is_known() && old[at] == other) {
                Some(at) => _ = rest.remove(at),
                None => divisor = divisor * other,
            }
        }
        let divisor = divisor.as_int().filter(|&divisor| divisor > 0 && entry == Some(Size::Int(-1)))?;
        Some(of_operand(&mut rest.into_iter()) / divisor)
    }
}
