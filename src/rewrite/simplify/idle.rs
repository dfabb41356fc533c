//! Drops the nodes whose result is one of their operands.
//!
//! An equal shape is not enough: a reversed Slice, a Transpose of equal axes and a Pad of 1 and -1 keep it too.

use crate::{
    ops::{Op, Traits},
    rewrite::{
        editor::{NodeKey, Readers, ValueKey},
        pass::Pass,
    },
    symbolic::Size,
    tensor::Element,
};
use itertools::{Itertools, izip};

pub fn drop_idle(pass: &mut Pass, node: NodeKey, readers: &Readers) -> Option<()> {
    let output = pass.editor.output(node, 0)?;
    let has_further_results = pass.editor[node].outputs.iter().skip(1).flatten().any(|&x| readers.of(x) > 0);
    if has_further_results || pass.editor.current(output) != output {
        return None;
    }
    let Some(operand) = result_among_operands(pass, node, output) else {
        return drop_empty_parts(pass, node);
    };
    pass.editor.forward(output, operand);
    Some(())
}

fn result_among_operands(pass: &Pass, node: NodeKey, output: ValueKey) -> Option<ValueKey> {
    let (editor, first) = (&pass.editor, pass.editor.input(node, 0)?);
    let dtype = editor[output].ty.dtype();
    let candidate = match editor.op(node) {
        Op::Identity if dtype.is_some() => return Some(first),
        Op::Cast | Op::CastLike if dtype.is_some() && dtype == editor[first].ty.dtype() => {
            return Some(first);
        }
        _ if !pass.is_checked(node) => None,
        _ if editor.is(node, Traits::RESHAPES) || is_same_view(pass, node) => Some(first),
        Op::Expand | Op::Tile => Some(first),
        Op::Concat => {
            editor.inputs(node).into_iter().flatten().find(|&part| pass.has_same_shape(part, output))
        }
        Op::Pad => editor.list(node, "pads")??.iter().all(|&pad| pad == 0).then_some(first),
        Op::Dropout => {
            editor.input(node, 2).is_none_or(|training| is_all(pass, training, 0)).then_some(first)
        }
        Op::Where if is_all(pass, first, 1) => editor.input(node, 1),
        Op::Where if is_all(pass, first, 0) => editor.input(node, 2),
        _ => beside_neutral(pass, node, first, editor.input(node, 1)?),
    };
    candidate.filter(|&operand| pass.has_same_shape(operand, output))
}

/// A view with its operand's own strides and offset. The stride of an axis of size 1 is not significant.
fn is_same_view(pass: &Pass, node: NodeKey) -> bool {
    let inference = pass.editor.inference;
    let same = || {
        let visit = &inference[pass.editor[node].visit?];
        let [operand, view] =
            [visit.inputs.first(), visit.outputs.first()].map(|x| inference[(*x?)?].ty.as_tensor());
        let (operand, view) = (operand?, view.filter(|view| view.layout.is_view())?);
        let (a, b) = (operand.strided()?, view.strided()?);
        let agrees = |(&size, &a, &b): (&Size, &Size, &Size)| size == Size::ONE || pass.is_same(a, b);
        Some(
            pass.is_same(a.offset, b.offset)
                && izip!(view.shape.as_ref()?, &a.strides, &b.strides).all(agrees),
        )
    };
    same() == Some(true)
}

/// `x` of `x * 1` and the like.
fn beside_neutral(pass: &Pass, node: NodeKey, left: ValueKey, right: ValueKey) -> Option<ValueKey> {
    let commutes = pass.editor.is(node, Traits::COMMUTATIVE);
    let is_neutral = |operand: ValueKey| {
        if pass.editor.is(node, Traits::NEUTRAL_ONE) {
            is_all(pass, operand, 1) || is_all_float(pass, operand, 1.0)
        } else if pass.editor.is(node, Traits::NEUTRAL_ZERO) {
            // Adding 0.0 changes -0.0, and so does subtracting -0.0.
            is_all(pass, operand, 0) || is_all_float(pass, operand, if commutes { -0.0 } else { 0.0 })
        } else {
            false
        }
    };
    if is_neutral(right) { Some(left) } else { (commutes && is_neutral(left)).then_some(right) }
}

fn is_all(pass: &Pass, value: ValueKey, number: i64) -> bool {
    let ends = pass.editor.tensor(value).and_then(|tensor| tensor.extremes());
    ends.is_some_and(|(least, greatest)| {
        [least, greatest].iter().all(|&end| pass.is_same(end, number.into()))
    })
}

fn is_all_float(pass: &Pass, value: ValueKey, number: f64) -> bool {
    let is_it = |&element: &Element| element == Element::Float(number);
    pass.editor.tensor(value).and_then(|tensor| tensor.elements()).is_some_and(|all| all.iter().all(is_it))
}

fn drop_empty_parts(pass: &mut Pass, node: NodeKey) -> Option<()> {
    if !pass.editor.is(node, Op::Concat) || !pass.is_checked(node) {
        return None;
    }
    let (whole, axis) = (pass.shape(pass.editor.output(node, 0)?)?, pass.editor.int(node, "axis")?);
    let axis = axis.checked_rem_euclid(whole.len() as i64)? as usize;
    let is_empty =
        |part: ValueKey| pass.shape(part).is_some_and(|shape| shape.get(axis) == Some(&Size::ZERO));
    let parts = pass.editor.inputs(node).into_iter().filter(|part| !part.is_some_and(is_empty)).collect_vec();
    (!parts.is_empty()).then(|| pass.editor.set_inputs(node, parts))
}
