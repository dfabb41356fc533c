//! Where the last bits of a float matter.

use crate::{
    ops::{Op, Traits},
    rewrite::editor::{Editor, NodeKey, ValueKey},
    tensor::DType,
};
use foldhash::HashSet;

/// The floats whose last bits can change a later result by much more: an index, a truth, a shape or a Floor.
/// With `ignores_data`, results that are computed from the model's inputs do not count.
pub fn values(editor: &Editor, ignores_data: bool) -> HashSet<ValueKey> {
    let graphs = editor.graphs();
    let is_data = |node: NodeKey| {
        let mut outputs = editor[node].outputs.iter().flatten().filter_map(|&output| editor[output].inferred);
        ignores_data && outputs.any(|output| editor.inference[output].from_data)
    };
    let mut pending = Vec::new();
    for &node in graphs.iter().flat_map(|&graph| &editor[graph].nodes) {
        let reacts = is_sensitive(editor, node) && !is_data(node);
        let operands = editor.inputs(node).into_iter().enumerate();
        let chosen = operands.filter(|&(at, _)| reacts || editor[node].operator.decides_shape(at));
        pending.extend(chosen.filter_map(|(_, operand)| operand).filter(|&x| may_be_float(editor, x)));
    }
    // Values are not followed into and out of subgraphs and functions, so all that cross count.
    if !pending.is_empty() && !ignores_data {
        for &node in graphs.iter().flat_map(|&graph| &editor[graph].nodes) {
            for &body in &editor[node].bodies {
                pending.extend(editor.inputs(node).into_iter().flatten());
                pending.extend(editor[body].outputs.iter().map(|port| port.value));
            }
        }
    }
    let mut found = HashSet::default();
    while let Some(value) = pending.pop() {
        if may_be_float(editor, value) && found.insert(value) {
            pending.extend(editor.producer(value).into_iter().flat_map(|node| editor.inputs(node)).flatten());
        }
    }
    found
}

fn may_be_float(editor: &Editor, value: ValueKey) -> bool {
    editor[value].ty.dtype().is_none_or(DType::is_float)
}

fn is_sensitive(editor: &Editor, node: NodeKey) -> bool {
    if editor.is(node, Traits::READS_SHAPE)
        || editor.is(node, [Op::IsNaN, Op::IsInf])
        || !editor[node].bodies.is_empty()
    {
        return false;
    }
    // Floats of under 16 bits are quantized.
    let is_discrete = |dtype: DType| !dtype.is_float() || dtype.bits() < Some(16);
    let mut dtypes = editor[node].outputs.iter().flatten().filter_map(|&output| editor[output].ty.dtype());
    editor.is(node, Traits::MAGNIFIES) || editor.is(node, Op::Other) || dtypes.any(is_discrete)
}

/// The float16 values that ONNX Runtime may hand on as float32. It rounds the outputs of the model, and
/// between two Casts.
pub fn maybe_unrounded(editor: &Editor) -> HashSet<ValueKey> {
    let mut found = HashSet::default();
    for &node in editor.graphs().iter().flat_map(|&graph| &editor[graph].nodes) {
        for operand in editor.inputs(node).into_iter().flatten() {
            let is_between_casts =
                editor.is(node, Op::Cast) && editor.producer(operand).is_some_and(|x| editor.is(x, Op::Cast));
            if editor[operand].ty.dtype() == Some(DType::Float16) && !is_between_casts {
                found.insert(operand);
            }
        }
    }
    found
}
