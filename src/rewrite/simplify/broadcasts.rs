//! Drops an Expand before an operator that broadcasts its operands anyway.

use crate::{
    ops::{Op, Traits},
    rewrite::{
        editor::{NodeKey, Readers, ValueKey},
        pass::Pass,
    },
    symbolic::Size,
    tensor::{DType, Element},
};

/// With `fuses`, the last bits of the results may change.
pub fn drop_expands(pass: &mut Pass, node: NodeKey, readers: &Readers, fuses: bool) -> Option<()> {
    let editor = &pass.editor;
    let is_binary = editor.is(node, Traits::ELEMENTWISE) && editor.is(node, Traits::BINARY);
    let is_variadic =
        editor.is(node, [Op::Min, Op::Max, Op::Sum, Op::Mean]) && editor[editor[node].graph].opset >= 8;
    let is_bitwise = editor.is(node, [Op::BitShift, Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor]);
    let broadcasts = is_binary || is_variadic || is_bitwise || editor.is(node, [Op::Where, Op::MatMul]);
    if !broadcasts || !pass.is_checked(node) {
        return None;
    }
    for at in 0..editor.inputs(node).len() {
        if fuses || keeps_bits(pass, node, at) {
            drop_expand(pass, node, at, readers);
        }
    }
    Some(())
}

/// Whether a runtime's kernel for a stretched operand gives the bits of that for a whole one.
fn keeps_bits(pass: &Pass, node: NodeKey, at: usize) -> bool {
    let editor = &pass.editor;
    let tensor = |value: Option<ValueKey>| editor.tensor(value?);
    let is_integer = tensor(editor.output(node, 0)).and_then(|x| x.dtype).is_some_and(DType::is_integer);
    match editor.op(node) {
        // There are other kernels for a single exponent.
        Op::Pow => at == 0,
        // They differ in which of 0 and -0 they take.
        Op::Min | Op::Max => {
            let operands = editor.inputs(node).into_iter();
            is_integer || operands.filter(|&operand| may_hold_zero(pass, operand)).count() < 2
        }
        // Products with one matrix are joined, and a single row has a kernel of its own.
        Op::MatMul => {
            let rows =
                tensor(editor.input(node, 0)).and_then(|x| x.shape.as_ref()?.iter().rev().nth(1).copied());
            is_integer || at == 0 || rows.is_some_and(|rows| pass.proves(!rows.equals(1)))
        }
        _ => true,
    }
}

fn may_hold_zero(pass: &Pass, operand: Option<ValueKey>) -> bool {
    let editor = &pass.editor;
    let expand = operand.and_then(|x| editor.producer(x)).filter(|&maker| editor.is(maker, Op::Expand));
    let source = expand.map_or(operand, |expand| editor.input(expand, 0));
    let is_not_zero = |element: &Element| element.as_float().is_some_and(|value| value != 0.0);
    !source.and_then(|x| editor.tensor(x)?.elements()).is_some_and(|all| all.iter().all(is_not_zero))
}

/// A Cast between the Expand and the node then works on the smaller tensor.
fn drop_expand(pass: &mut Pass, node: NodeKey, at: usize, readers: &Readers) -> Option<()> {
    let editor = &pass.editor;
    let operand = editor.input(node, at)?;
    let maker = editor.producer(operand)?;
    if !editor.is(maker, Op::Cast) {
        let source = unexpanded(pass, node, at, maker)?;
        pass.editor.set_input(node, at, source);
        return Some(());
    }
    let source = unexpanded(pass, node, at, editor.producer(editor.input(maker, 0)?)?)?;
    let (from, to) = (editor.tensor(source)?, editor[operand].ty.dtype()?);
    // A runtime may skip the rounding to float16 between some neighbours.
    let is_half = from.dtype == Some(DType::Float16);
    if is_half || readers.of(operand) != 1 || !pass.may_change(maker) || !pass.is_checked(maker) {
        return None;
    }
    let (graph, tensor) = (editor[maker].graph, from.like().of(to));
    let cast = pass.editor.add_like(graph, maker, &[source]);
    pass.editor.set_type(cast, tensor.into());
    pass.editor.set_input(node, at, cast);
    Some(())
}

/// What an operand was expanded from, if the operands stretch it to every size of the Expand's target.
fn unexpanded(pass: &Pass, node: NodeKey, at: usize, expand: NodeKey) -> Option<ValueKey> {
    let editor = &pass.editor;
    if !editor.is(expand, Op::Expand) || !pass.may_change(expand) || !pass.is_checked(expand) {
        return None;
    }
    let (source, target) = (editor.input(expand, 0)?, pass.sizes(editor.input(expand, 1)?)?);
    // MatMul stretches only the axes before its matrices.
    let own_axes = if editor.is(node, Op::MatMul) { 2 } else { 0 };
    let mut operands = editor.inputs(node);
    operands[at] = Some(source);
    let shape_of = |operand: ValueKey| editor[operand].ty.shape();
    if own_axes > 0 && !operands.iter().flatten().all(|&x| shape_of(x).is_some_and(|x| x.len() >= own_axes)) {
        return None;
    }
    let is_reached = |(from_end, &size): (usize, &Size)| {
        let stretching =
            operands.iter().flatten().filter(|&&operand| from_end >= own_axes || operand == source);
        let mut sizes = stretching.filter_map(|&operand| shape_of(operand)?.iter().rev().nth(from_end));
        sizes.any(|&other| size == Size::ONE || pass.is_same(size, other))
    };
    target.iter().rev().enumerate().all(is_reached).then_some(source)
}
