//! Reshape to sizes that may be 0. Without `allowzero`, a 0 in the target copies the input's size on that axis.

use super::{Attempt, Value, obstacle, sizes::sizes};
use crate::{
    ops::{Op, shape::reshape::cancel},
    symbolic::{Cond, Size},
    tensor::{DType, Shape},
};
use itertools::Itertools;

const INFERRED: Size = Size::Int(-1);

/// Axes of size 1 that are put into a Reshape's input and target, so that sizes come to stand on the same axis.
#[derive(Default)]
struct Alignment {
    /// The new axes of the input.
    input_ones: Vec<i64>,
    /// For each axis of the new target, the entry of the old one. The entry after the last is a 1.
    sources: Vec<i64>,
}

impl<'b> Value<'b> {
    /// A 0 in the target is a size of 0.
    pub(super) fn reshape(self, target: Self) -> Self {
        match self.copying_target(target) {
            Some(target) => self.node(Op::Reshape, &[target]).make(),
            None => self.node(Op::Reshape, &[target]).with("allowzero", 1).make(),
        }
    }

    /// The same for a target of unknown length, which is at least 1 and has no -1. Without `allowzero`, an empty
    /// tensor is filled up so that no size is 0, and is emptied again afterwards.
    pub(super) fn reshape_to_any_rank(self, target: Self) -> Self {
        let builder = self.builder;
        if builder.opset >= 14 {
            return self.reshape(target);
        }
        let (flat, roomy) = (self.node(Op::Reshape, &[builder.ints(&[-1])]).make(), target.max(1));
        let filling = self.scalar(0.0).expand(roomy.reduce(Op::ReduceProd, &[0]) - flat.sizes());
        let filled = builder.concat(&[flat, filling], 0).node(Op::Reshape, &[roomy]).make();
        let starts = target.binary(Op::Sub, target);
        filled.node(Op::Slice, &[starts, target]).make()
    }

    /// This value, by way of a Reshape that fails unless it has as many elements as the target asks for.
    pub(super) fn held_to(self, target: Self) -> Self {
        let is_same = |(&a, &b): (&Size, &Size)| self.builder.proves(a.equals(b));
        let shapes = self.shape().ok().zip(target.formulas());
        let fits = shapes
            .is_some_and(|(own, wanted)| own.len() == wanted.len() && own.iter().zip(&wanted).all(is_same));
        if fits { self } else { self.reshape(target) }
    }

    /// What Reshape gives with `allowzero`. `reshape` makes one without it, of an input and a target.
    pub(super) fn without_allowzero(
        self,
        target: Self,
        reshape: impl FnOnce(Self, Self) -> Attempt<Self>,
    ) -> Attempt<Self> {
        if let Some(target) = self.copying_target(target) {
            return reshape(self, target);
        }
        let entries =
            target.formulas().ok_or_else(|| obstacle("has `allowzero` and a target of unknown length"))?;
        if let Some(Alignment { input_ones, sources }) = self.alignment(&entries) {
            let (x, one) = (self.unsqueeze(input_ones), entries.len() as i64);
            let spare =
                sources.iter().positions(|&source| source == one).map(|axis| axis as i64).collect_vec();
            let builder = self.builder;
            let padded = if spare.is_empty() {
                target
            } else {
                sizes![builder; target, 1].gather(builder.ints(&sources), 0)
            };
            if let Some(target) = x.copying_target(padded) {
                return Ok(reshape(x, target)?.squeeze(spare));
            }
        }
        let [emptied, target] = self.emptied_like(target, &entries);
        reshape(emptied, target)
    }

    /// Lines up each entry that may be 0 with an axis of the input that is then empty too.
    fn alignment(self, entries: &[Size]) -> Option<Alignment> {
        let (old, builder) = (self.shape().ok()?, self.builder);
        let (mut alignment, mut first_free) = (Alignment::default(), 0);
        for (source, entry) in (0..).zip(entries) {
            if !builder.proves(!entry.equals(0)) {
                let is_empty_too = |&axis: &usize| builder.proves((!entry.equals(0)).or(old[axis].equals(0)));
                let axis = (first_free..old.len()).find(is_empty_too)?;
                first_free = axis + 1;
                while axis + alignment.input_ones.len() < alignment.sources.len() {
                    alignment.input_ones.push((axis + alignment.input_ones.len()) as i64);
                }
                alignment.sources.resize(axis + alignment.input_ones.len(), entries.len() as i64);
            }
            alignment.sources.push(source);
        }
        Some(alignment)
    }

    /// The same elements, with an empty axis wherever the target has a 0, and the target for them. It costs a copy.
    fn emptied_like(self, target: Self, entries: &[Size]) -> [Self; 2] {
        let builder = self.builder;
        let rank = entries.len();
        // Each axis before the last is 1, or 0 where the target is. So a copied size is 0.
        let flat = self.node(Op::Reshape, &[sizes![builder; builder.ints(&vec![1; rank]), -1]]).make();
        let is_nonnegative = entries.iter().all(|entry| builder.proves(entry.at_least(0)));
        let ends = if is_nonnegative { target } else { target.apply(Op::Abs) };
        let axes = builder.ints(&(0..rank as i64).collect_vec());
        let sliced = flat.node(Op::Slice, &[builder.ints(&vec![0; rank]), ends, axes]).make();
        let has_zero = Cond::any(entries.iter().map(|entry| entry.equals(0)));
        if builder.proves((!has_zero).or(self.tensor().is_empty())) {
            return [sliced, target];
        }
        // A 0 must still fail if there are elements, and any entry below -1 does.
        let invalid = self.apply(Op::Size) * -2;
        [sliced, target + target.equals(0).cast(DType::Int64) * invalid]
    }

    /// A target that does the same where a 0 is copied, if that takes no change of the input.
    fn copying_target(self, target: Self) -> Option<Self> {
        let (builder, given) = (self.builder, target.formulas()?);
        let old = self.shape().unwrap_or_default();
        let entries = self.with_inferred_entry(&given);
        if let Some(constant) = self.constant_target(&entries) {
            return Some(if target.numbers().as_ref() == Some(&constant) {
                target
            } else {
                builder.ints(&constant)
            });
        }
        let copies_zero = |(axis, entry): (usize, &Size)| {
            let is_empty_there = old.get(axis).map_or(Cond::False, |size| size.equals(0));
            builder.proves((!entry.equals(0)).or(is_empty_there))
        };
        if !entries.iter().enumerate().all(copies_zero) {
            return None;
        }
        let has_room = given.iter().all(|entry| builder.proves(!entry.equals(0)));
        if entries == given || has_room {
            return Some(target);
        }
        let change: Option<Vec<i64>> =
            entries.iter().zip(&given).map(|(&new, &old)| (new - old).as_int()).collect();
        Some(target + builder.ints(&change?))
    }

    /// Puts in the number that a -1 stands for, if there is one. Beside a 0, a -1 could not be worked out.
    fn with_inferred_entry(self, entries: &[Size]) -> Shape {
        let others: Shape = entries.iter().copied().filter(|&entry| entry != INFERRED).collect();
        let number = || {
            let (_, count, divisor) = cancel(&self.shape().ok()?, &others);
            let (count, divisor) = (count.as_int()?, divisor.as_int()?);
            let is_whole = count > 0 && divisor > 0 && count % divisor == 0;
            let is_sole = others.len() + 1 == entries.len() && others.iter().all(|size| size.is_known());
            (is_whole && is_sole).then(|| Size::Int(count / divisor))
        };
        let has_symbols = others.iter().any(|entry| entry.as_int().is_none_or(|number| number == 0));
        let inferred = number().filter(|_| has_symbols).unwrap_or(INFERRED);
        entries.iter().map(|&entry| if entry == INFERRED { inferred } else { entry }).collect()
    }

    /// Numbers, a 0 for each size that stays in its place, and at most one -1.
    fn constant_target(self, entries: &[Size]) -> Option<Vec<i64>> {
        let old = self.shape().unwrap_or_default();
        let constant = |(axis, &entry): (usize, &Size)| match entry.as_int() {
            Some(number) if number != 0 => Some(number),
            _ => (entry.is_known() && old.get(axis) == Some(&entry)).then_some(0),
        };
        let constants = entries.iter().enumerate().map(constant).collect_vec();
        if let Some(open) = constants.iter().positions(Option::is_none).at_most_one().ok()? {
            let has_room =
                (0..entries.len()).all(|axis| axis == open || self.builder.proves(entries[axis].at_least(1)));
            let count = self.tensor().count();
            if !has_room || !count.is_known() || count != entries.iter().product::<Size>() {
                return None;
            }
        }
        Some(constants.into_iter().map(|constant| constant.unwrap_or(-1)).collect())
    }
}
