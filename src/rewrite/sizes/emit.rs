//! Emits the nodes that read and join sizes as a model runs, in the opset of their graph.

use crate::{
    model::AttributeValue,
    ops::Op,
    rewrite::editor::{Editor, GraphKey, ValueKey},
    tensor::Tensor,
};

/// Shape takes `start` and `end` from this opset on.
const SHAPE_WINDOWS: i64 = 15;

/// A stored int64 without axes.
pub fn scalar(editor: &mut Editor, graph: GraphKey, number: i64) -> ValueKey {
    editor.constant(graph, &Tensor::scalar(number.into())).unwrap_or_else(|| {
        editor.fail(format!("the number {number} cannot be stored"));
        editor.ints(graph, &[number])
    })
}

/// Whether [`axis_size`] takes one node.
pub fn reads_one_axis(editor: &Editor, graph: GraphKey) -> bool {
    editor[graph].opset >= SHAPE_WINDOWS
}

/// The size of an axis, as a list of one.
pub fn axis_size(editor: &mut Editor, graph: GraphKey, tensor: ValueKey, axis: i64) -> ValueKey {
    let shape = editor.add(graph, Op::Shape, &[tensor]);
    if !reads_one_axis(editor, graph) {
        return element(editor, graph, shape, axis);
    }
    editor.with(shape, "start", AttributeValue::Int(axis));
    editor.with(shape, "end", AttributeValue::Int(axis + 1))
}

/// An element of a list, as a list of one.
pub fn element(editor: &mut Editor, graph: GraphKey, list: ValueKey, at: i64) -> ValueKey {
    let at = editor.ints(graph, &[at]);
    editor.add(graph, Op::Gather, &[list, at])
}

/// Lists, one after the other.
pub fn joined(editor: &mut Editor, graph: GraphKey, lists: &[ValueKey]) -> ValueKey {
    match lists {
        [] => editor.ints(graph, &[]),
        &[only] => only,
        _ => {
            let joined = editor.add(graph, Op::Concat, lists);
            editor.with(joined, "axis", AttributeValue::Int(0))
        }
    }
}

/// A list of one as a scalar, or the other way round.
pub fn with_rank(editor: &mut Editor, graph: GraphKey, value: ValueKey, is_scalar: bool) -> ValueKey {
    if is_scalar {
        let first = scalar(editor, graph, 0);
        return editor.add(graph, Op::Gather, &[value, first]);
    }
    let list = editor.add(graph, Op::Unsqueeze, &[value]);
    if let Some(unsqueeze) = editor.producer(list) {
        editor.set_list(unsqueeze, "axes", &[0]);
    }
    list
}
