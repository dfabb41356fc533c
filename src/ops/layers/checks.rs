//! Small checks on operands that several families of layers share.

use crate::ops::prelude::*;

/// Requires an input, if it is there, to have one of these numbers of elements.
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

/// Requires these scales and zero points to be for the whole tensor.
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
    node.require(value.at_least(least), Code::BadValue, message).map(|()| value)
}

/// The elements of a list whose length the operator fixes, even where its own shape does not.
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
        node.require(size.at_least(0), Code::BadValue, message).map(|()| size)
    };
    elements_of(node, input, length, what)?.into_iter().map(size).collect()
}

/// The rank of the first of these inputs that has one. The operator gives them all the same.
pub fn shared_rank(node: &Node, inputs: &[usize]) -> Option<usize> {
    inputs.iter().find_map(|&input| node.tensor(input).rank())
}
