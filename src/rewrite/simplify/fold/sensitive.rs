//! Where the last bits of a float matter.

use crate::{
    ops::{Op, Traits},
    rewrite::editor::{Definition, Editor, NodeKey, ValueKey},
    tensor::DType,
};
use foldhash::{HashMap, HashSet};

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
    let nodes = graphs.iter().flat_map(|&graph| &editor[graph].nodes);
    let parents: HashMap<_, _> =
        nodes.flat_map(|&node| editor[node].bodies.iter().map(move |&body| (body, node))).collect();
    let (mut found, mut visited) = (HashSet::default(), HashSet::default());
    while let Some(value) = pending.pop() {
        if !may_be_float(editor, value) || !found.insert(value) {
            continue;
        }
        // The inputs of a body come from those of its node, or from its own outputs on the trip before.
        let maker = match editor[value].maker {
            Definition::Input => parents.get(&editor[value].graph).copied(),
            _ => editor.producer(value),
        };
        if let Some(node) = maker.filter(|&node| visited.insert(node)) {
            pending.extend(editor.inputs(node).into_iter().flatten());
            pending.extend(
                editor[node].bodies.iter().flat_map(|&body| &editor[body].outputs).map(|port| port.value),
            );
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
