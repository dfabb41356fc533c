//! Checks that several families of this module make.

use crate::ops::prelude::*;
use std::ops::RangeInclusive;

impl Node<'_> {
    /// Requires the rank of an input, if it is known, to be in a range.
    pub(super) fn rank_within(&self, input: usize, ranks: RangeInclusive<usize>) -> Checked<Option<usize>> {
        match self.tensor(input).rank() {
            Some(rank) if !ranks.contains(&rank) => {
                let (least, most) = ranks.into_inner();
                fail(
                    Code::RankMismatch,
                    format!("needs rank {least} to {most} for input {input}, but gets {rank}"),
                )
            }
            None if self.has(input) => {
                self.leave_unchecked();
                Ok(None)
            }
            rank => Ok(rank),
        }
    }

    /// Whether two inputs that only work together are there.
    pub(super) fn has_both(&self, first: usize, second: usize) -> Checked<bool> {
        match self.has(first) == self.has(second) {
            true => Ok(self.has(first)),
            false => fail(Code::BadArity, format!("needs inputs {first} and {second} together, or neither")),
        }
    }

    /// Requires the elements of an input to be from `least` to `most`, where their extremes are
    /// known. `what` names one of them.
    pub(super) fn elements_within(&self, input: usize, least: Size, most: Size, what: &str) -> Checked<()> {
        let tensor = self.tensor(input);
        let Some((low, high)) = tensor.extremes() else {
            // Bad data is no matter of sizes.
            if self.has(input) && !self.is_data(input) {
                self.leave_unchecked();
            }
            return Ok(());
        };
        self.note_read(input, true);
        let fits = low.at_least(least).and(high.at_most(most));
        self.require(fits.or(tensor.count().equals(0)), Code::IndexOutOfRange, || {
            format!("needs each {what} to be from {least} to {most}, but gets {low} to {high}")
        })
    }

    /// The size of one of `parts` equal parts.
    pub(super) fn equal_part(&self, whole: Size, parts: impl Into<Size>, what: &str) -> Checked<Size> {
        let parts = parts.into();
        self.require(whole.is_multiple_of(parts), Code::ShapeMismatch, || {
            format!("cannot divide an axis of size {whole} into {parts} {what}")
        })?;
        Ok(self.simplify(whole.floor_div(parts)))
    }
}
