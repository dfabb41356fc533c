//! Drops an Expand before an operator that broadcasts its operands anyway.

use crate::{
    ops::{Op, Traits},
    rewrite::{
        editor::{NodeKey, ValueKey},
        pass::Pass,
    },
    symbolic::Size,
};

pub fn drop_expands(pass: &mut Pass, node: NodeKey) -> Option<()> {
    let editor = &pass.editor;
    let is_binary = editor.is(node, Traits::ELEMENTWISE) && editor.is(node, Traits::BINARY);
    let is_variadic =
        editor.is(node, [Op::Min, Op::Max, Op::Sum, Op::Mean]) && editor[editor[node].graph].opset >= 8;
    let is_bitwise = editor.is(node, [Op::BitShift, Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor]);
    if !(is_binary || is_variadic || is_bitwise || editor.is(node, Op::Where)) || !pass.is_checked(node) {
        return None;
    }
    // A runtime has other kernels for a single exponent, which round otherwise.
    let count = if editor.is(node, Op::Pow) { 1 } else { editor.inputs(node).len() };
    for at in 0..count {
        if let Some(source) = unexpanded(pass, node, at) {
            pass.editor.set_input(node, at, source);
        }
    }
    Some(())
}

/// What an operand was expanded from, if the operands stretch it to every size of the Expand's target.
fn unexpanded(pass: &Pass, node: NodeKey, at: usize) -> Option<ValueKey> {
    let editor = &pass.editor;
    let expand = editor.producer(editor.input(node, at)?)?;
    if !editor.is(expand, Op::Expand) || !pass.may_change(expand) || !pass.is_checked(expand) {
        return None;
    }
    let (source, target) = (editor.input(expand, 0)?, pass.sizes(editor.input(expand, 1)?)?);
    let mut operands = editor.inputs(node);
    operands[at] = Some(source);
    let shapes: Vec<_> =
        operands.iter().flatten().filter_map(|&operand| editor[operand].ty.shape()).collect();
    let is_reached = |(from_end, &size): (usize, &Size)| {
        let mut sizes = shapes.iter().filter_map(|shape| shape.iter().rev().nth(from_end));
        sizes.any(|&other| size == Size::ONE || pass.is_same(size, other))
    };
    target.iter().rev().enumerate().all(is_reached).then_some(source)
}
