//! Stores the tensors whose elements are numbers, where the file does not grow by it.

use crate::{
    model::Data,
    ops::{Op, Traits},
    rewrite::{
        editor::{Editor, GraphKey, NodeKey, Readers, ValueKey},
        pass::Pass,
    },
    tensor::{DType, Element, Tensor},
};
use foldhash::HashMap;

/// About what a node takes in a file, with its names and the type of its output.
const NODE_BYTES: u64 = 192;
/// Larger tensors are weights, which keep their names even if they are equal.
const MAX_SHARED: usize = 1 << 10;

pub fn fold(pass: &mut Pass, readers: &Readers) {
    pass.editor.graphs().into_iter().for_each(|graph| fold_inputs(pass, graph));
    // The bytes that leave the file with each value that is computed from constants.
    let mut savings = HashMap::default();
    pass.each_node(|pass, node| {
        let share = |input: ValueKey| {
            let stored = || bytes(pass.editor.tensor(input)?).filter(|_| pass.editor.is_stored(input));
            savings.get(&input).copied().or_else(stored).unwrap_or(0) / u64::from(readers.of(input).max(1))
        };
        let saved =
            pass.editor.inputs(node).into_iter().flatten().map(share).fold(NODE_BYTES, u64::saturating_add);
        for output in pass.editor[node].outputs.clone().into_iter().flatten() {
            let Some(tensor) = numbers(pass, output).filter(|_| !pass.editor.is_stored(output)) else {
                continue;
            };
            // A list of int64 may decide a shape, and a static model has those stored.
            let is_list = tensor.dtype == Some(DType::Int64) && readers.decides_shape(output);
            match is_list || bytes(&tensor)? <= saved {
                true => store(&mut pass.editor, output, &tensor),
                false => _ = savings.insert(output, saved),
            }
        }
        reshape_weight(pass, node, readers)
    });
}

/// The flags may give an input its elements, and a call gives them to a function.
fn fold_inputs(pass: &mut Pass, graph: GraphKey) {
    let own = &pass.editor[graph];
    let is_shown = |value: ValueKey| own.outputs.iter().any(|port| port.value == value);
    let is_given =
        |tensor: &Tensor| graph == Editor::MAIN || (own.is_function() && tensor.dtype == Some(DType::Int64));
    let inputs = own.inputs.iter().map(|port| port.value).filter(|&input| !pass.editor.is_stored(input));
    let known = inputs.filter_map(|input| Some((input, numbers(pass, input).filter(is_given)?)));
    let known: Vec<_> = known.filter(|(input, _)| pass.can_edit(graph) && !is_shown(*input)).collect();
    for (input, tensor) in known {
        pass.editor
            .constant(graph, &tensor)
            .into_iter()
            .for_each(|stored| pass.editor.forward(input, stored));
    }
}

fn numbers(pass: &Pass, value: ValueKey) -> Option<Tensor> {
    let tensor = pass.editor.tensor(value)?;
    if tensor.small_count()? == 0 {
        return Some(tensor.copy().with_elements([]));
    }
    let number = |&element: &Element| match element {
        Element::Int(size) => pass.facts.simplify(size).as_int().map(|number| Element::Int(number.into())),
        Element::Float(_) => Some(element),
        Element::Ratio(_) => None,
    };
    let elements: Vec<_> = tensor.elements()?.iter().map(number).collect::<Option<_>>()?;
    Some(tensor.copy().with_elements(elements))
}

fn bytes(tensor: &Tensor) -> Option<u64> {
    Some(u64::try_from(tensor.count().as_int()?).ok()?.checked_mul(tensor.dtype?.bits()?.into())? / 8)
}

fn store(editor: &mut Editor, value: ValueKey, tensor: &Tensor) {
    if let Some(stored) = editor.constant(editor[value].graph, tensor) {
        editor.pass_name(value, stored);
        editor.forward(value, stored);
    }
}

/// A weight that is only read in another shape is stored in that shape. Its bytes stay.
fn reshape_weight(pass: &mut Pass, node: NodeKey, readers: &Readers) -> Option<()> {
    let (weight, output) = (pass.editor.input(node, 0)?, pass.editor.output(node, 0)?);
    let is_regrouped = pass.editor.is(node, Traits::RESHAPES) && !pass.editor.is(node, Op::Identity);
    let is_open = pass.editor.current(output) == output && pass.is_checked(node);
    (is_regrouped && is_open && readers.of(weight) == 1 && !pass.editor.is_input(weight)).then_some(())?;
    let dims: Vec<i64> = pass.shape(output)?.iter().map(|size| size.as_int()).collect::<Option<_>>()?;
    let (data, tensor) = (pass.editor.data(weight)?.with_dims(&dims)?, pass.editor.tensor(output)?.copy());
    let stored = pass.editor.store(pass.editor[weight].graph, data, tensor);
    pass.editor.pass_name(weight, stored);
    pass.editor.forward(output, stored);
    Some(())
}

/// Equal small constants of one graph become one.
pub fn share(pass: &mut Pass) {
    for graph in pass.editor.graphs() {
        let (editor, mut first) = (&pass.editor, HashMap::default());
        let held = editor[graph].nodes.iter().filter_map(|&node| editor.output(node, 0));
        let stored = editor.initializers(graph).chain(held).filter(|&value| editor.is_stored(value));
        let shown: foldhash::HashSet<_> = editor[graph].outputs.iter().map(|port| port.value).collect();
        let mut equal = Vec::new();
        for value in stored.filter(|value| pass.can_edit(graph) && !shown.contains(value)) {
            let content = editor.tensor(value).and_then(Data::of).and_then(|data| data.content(MAX_SHARED));
            equal.extend(content.map(|content| (value, *first.entry(content).or_insert(value))));
        }
        equal.into_iter().for_each(|(value, first)| pass.editor.forward(value, first));
    }
}
