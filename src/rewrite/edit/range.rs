//! Which values an output can have, so that it is narrowed only where they all fit.

use crate::{
    ops::{Op, Traits},
    rewrite::editor::{Editor, NodeKey, ValueKey},
    symbolic::{Interval, Size},
    tensor::DType,
};
use std::iter::successors;

/// The value, and each earlier one that has all its elements.
fn sources(editor: &Editor, value: ValueKey) -> Vec<ValueKey> {
    let earlier = |&value: &ValueKey| {
        let node = editor.producer(value).filter(|&node| editor.output(node, 0) == Some(value))?;
        let input = editor.input(node, 0)?;
        let selects = editor.is(node, Traits::RESHAPES)
            || editor.is(node, [Op::Identity, Op::Transpose, Op::Slice, Op::Gather, Op::Expand, Op::Tile]);
        let widens = editor.is(node, Op::Cast) && editor[value].ty.dtype()?.holds(editor[input].ty.dtype()?);
        (selects || widens).then_some(input)
    };
    successors(Some(value), earlier).collect()
}

/// Whether `dtype` has every value exactly.
pub fn fits(editor: &Editor, value: ValueKey, dtype: DType) -> bool {
    let exact = dtype.exact_integers().map(|most| Interval::new((-most).into(), most.into()));
    let covers = |values: Interval| dtype.range().or(exact).is_some_and(|range| range.covers(values));
    sources(editor, value).into_iter().any(|source| {
        editor[source].ty.dtype().is_some_and(|own| dtype.holds(own))
            || integers(editor, source).is_some_and(covers)
    })
}

fn integers(editor: &Editor, value: ValueKey) -> Option<Interval> {
    let tensor = editor.tensor(value).filter(|tensor| tensor.dtype.is_some_and(DType::is_integer))?;
    if let Some((least, greatest)) = tensor.extremes() {
        return Some(least.bounds().hull(greatest.bounds()));
    }
    let node = editor.producer(value)?;
    let length = match editor.op(node) {
        Op::ArgMax | Op::ArgMin => axis_length(editor, node, 0)?,
        Op::TopK if editor.output(node, 1) == Some(value) => axis_length(editor, node, -1)?,
        _ => return None,
    };
    Some(Interval::new(0, length.bounds().hi - 1))
}

fn axis_length(editor: &Editor, node: NodeKey, default: i64) -> Option<Size> {
    let shape = editor[editor.input(node, 0)?].ty.shape()?;
    let axis = editor.int(node, "axis").unwrap_or(default).checked_rem_euclid(shape.len() as i64)?;
    shape.get(axis as usize).copied()
}

/// Whether the values are from -1 to 1, so that a narrower float only rounds them.
pub fn is_within_one(editor: &Editor, value: ValueKey) -> bool {
    let mut makers = sources(editor, value).into_iter().filter_map(|source| editor.producer(source));
    makers.any(|node| editor.is(node, [Op::Softmax, Op::Sigmoid, Op::HardSigmoid, Op::Tanh]))
}
