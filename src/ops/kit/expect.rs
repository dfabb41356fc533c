//! Requirements on operands that many rules share: counts, ranks, multiples and ranges of elements.

use crate::ops::prelude::*;
use std::ops::RangeInclusive;

/// Requires an input, if present, to have one of these numbers of elements.
pub fn expect_count(node: &Node, input: usize, counts: &[Size], what: &str) -> Checked<()> {
    if !node.has(input) {
        return Ok(());
    }
    let count = node.tensor(input).count();
    node.require(Cond::any(counts.iter().map(|&allowed| count.equals(allowed))), Code::ShapeMismatch, || {
        let counts = itertools::Itertools::dedup(counts.iter());
        format!("needs an element count of {} for {what}, but gets {count}", itertools::join(counts, " or "))
    })
}

/// Requires these scales and zero points to be per tensor, which means one element each.
pub fn expect_per_tensor(node: &Node, inputs: &[usize]) -> Checked<()> {
    inputs.iter().try_for_each(|&input| expect_count(node, input, &[Size::ONE], "a scale or zero point"))
}

pub fn expect_multiple(node: &Node, size: Size, divisor: impl Into<Size>, what: &str) -> Checked<()> {
    let divisor = divisor.into();
    node.require(size.is_multiple_of(divisor), Code::ShapeMismatch, || {
        format!("needs {what} to be a multiple of {divisor}, but gets {size}")
    })
}

/// The integer in an input with one element, which must be at least `least`.
pub fn scalar_from(node: &Node, input: usize, least: i64, what: &str) -> Checked<Size> {
    let value = node.simplify(node.scalar(input)?.size());
    let message = || format!("needs {what} of at least {least}, but gets {value}");
    node.require(value.at_least(least), Code::BadValue, message)?;
    Ok(value)
}

/// The elements of a list operand whose length the operator fixes, even where the operand's shape is unknown.
pub fn elements_of(node: &Node, input: usize, length: usize, what: &str) -> Checked<Vec<Element>> {
    expect_count(node, input, &[Size::of(length)], what)?;
    if node.tensor(input).small_count() == Some(length) {
        return Ok(node.elements(input)?.into_owned());
    }
    node.note_read(input, false);
    Ok(vec![Element::UNKNOWN; length])
}

/// [`elements_of`] for a list of sizes, none of which may be negative.
pub fn sizes_of(node: &Node, input: usize, length: usize, what: &str) -> Checked<Shape> {
    let size = |element: Element| {
        let size = node.simplify(element.size());
        let message = || format!("cannot make an axis of size {size}");
        node.require(size.at_least(0), Code::BadValue, message)?;
        Ok(size)
    };
    elements_of(node, input, length, what)?.into_iter().map(size).collect()
}

/// The first known rank among inputs that the operator requires to have the same rank.
pub fn shared_rank(node: &Node, inputs: &[usize]) -> Option<usize> {
    inputs.iter().find_map(|&input| node.tensor(input).rank())
}

impl Node<'_> {
    /// Requires the rank of an input, if it is known, to be in a range.
    pub fn rank_within(&self, input: usize, ranks: RangeInclusive<usize>) -> Checked<Option<usize>> {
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

    /// Whether two optional inputs are present. It is an error to give only one of them.
    pub fn has_both(&self, first: usize, second: usize) -> Checked<bool> {
        if self.has(first) != self.has(second) {
            return fail(Code::BadArity, format!("needs inputs {first} and {second} together, or neither"));
        }
        Ok(self.has(first))
    }

    /// Requires the elements of an input to be from `least` to `most`, where their extremes are
    /// known. `what` names one of them.
    pub fn elements_within(&self, input: usize, least: Size, most: Size, what: &str) -> Checked<()> {
        let tensor = self.tensor(input);
        let Some((low, high)) = tensor.extremes() else {
            // Whether fed data is in range does not depend on sizes, so it leaves the node checked.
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

    /// `whole / parts`. Requires the division to be exact.
    pub fn equal_part(&self, whole: Size, parts: impl Into<Size>, what: &str) -> Checked<Size> {
        let parts = parts.into();
        self.require(whole.is_multiple_of(parts), Code::ShapeMismatch, || {
            format!("cannot divide an axis of size {whole} into {parts} {what}")
        })?;
        Ok(self.simplify(whole.floor_div(parts)))
    }
}
