//! Stores the tensors whose elements inference knows, where the file does not grow by it. They may follow from
//! sizes. [`super::fold`] evaluates the others.

use crate::{
    base::limits::MAX_SHORT_LIST,
    model::{AttributeValue, Data},
    ops::{Op, Traits},
    rewrite::{
        editor::{Editor, GraphKey, NodeKey, Readers, ValueKey},
        pass::Pass,
    },
    tensor::{DType, Element, Tensor},
};
use foldhash::{HashMap, HashSet};

/// About what a node takes in a file, with its names and the type of its output.
const NODE_BYTES: u64 = 192;
/// Larger tensors are weights, which keep their names even if they are equal.
const MAX_SHARED: usize = 1 << 10;
/// A long list at the end of more nodes of constants than this is left to [`super::fold`]. Inference stops following
/// such lists at some point, so each round would fold only a part of the chain.
const MAX_DEPTH: u32 = 64;

pub fn store_known(pass: &mut Pass, readers: &Readers) {
    for graph in pass.editor.graphs() {
        store_inputs(pass, graph);
    }
    let storable = storable(pass, readers);
    // Only the ends of chains are stored, since nothing reads the rest afterwards.
    let (editor, mut ends) = (&pass.editor, HashSet::default());
    for graph in editor.graphs() {
        let stays = |&&node: &&NodeKey| !editor[node].outputs.iter().flatten().all(|x| storable.contains(x));
        let read = editor[graph].nodes.iter().filter(stays).flat_map(|&node| editor.inputs(node)).flatten();
        let shown = editor[graph].outputs.iter().map(|port| port.value);
        ends.extend(read.chain(shown).filter(|value| storable.contains(value)));
    }
    let depths = depths(editor);
    ends.retain(|end| {
        let is_long = editor.tensor(*end).and_then(Tensor::small_count) > Some(MAX_SHORT_LIST);
        !is_long || depths.get(end).is_none_or(|&depth| depth <= MAX_DEPTH)
    });
    pass.each_node(|pass, node| {
        for output in pass.editor[node].outputs.clone().into_iter().flatten().filter(|x| ends.contains(x)) {
            let tensor = numbers(pass, output)?;
            let stored = pass.editor.constant(pass.editor[output].graph, &tensor)?;
            pass.editor.pass_name(output, stored);
            pass.editor.forward(output, stored);
        }
        cast_constant(pass, node);
        reshape_weight(pass, node, readers)
    });
}

/// For each value that can be evaluated from stored tensors alone, the most nodes in a row that it takes.
fn depths(editor: &Editor) -> HashMap<ValueKey, u32> {
    let mut depths = HashMap::default();
    for &node in editor.graphs().iter().flat_map(|&graph| &editor[graph].nodes) {
        let depth_of = |input| if editor.is_stored(input) { Some(0) } else { depths.get(&input).copied() };
        let deepest = editor
            .inputs(node)
            .into_iter()
            .flatten()
            .try_fold(0, |most: u32, x| Some(most.max(depth_of(x)?)));
        if let Some(deepest) = deepest.filter(|_| editor[node].operator.evaluation.is_some()) {
            depths.extend(editor[node].outputs.iter().flatten().map(|&output| (output, deepest + 1)));
        }
    }
    depths
}

fn storable(pass: &mut Pass, readers: &Readers) -> HashSet<ValueKey> {
    // The bytes that leave the file with each value that is computed from constants.
    let (mut savings, mut storable) = (HashMap::default(), HashSet::default());
    pass.each_node(|pass, node| {
        let editor = &pass.editor;
        // Only evaluating such a node tells whether it fails.
        if !pass.is_checked(node) && editor.inputs(node).into_iter().flatten().all(|x| editor.is_stored(x)) {
            return None;
        }
        let share = |input: ValueKey| {
            let stored = || bytes(editor.tensor(input).filter(|_| editor.is_stored(input))?);
            savings.get(&input).copied().or_else(stored).unwrap_or(0) / u64::from(readers.of(input).max(1))
        };
        let saved =
            editor.inputs(node).into_iter().flatten().map(share).fold(NODE_BYTES, u64::saturating_add);
        for &output in editor[node].outputs.iter().flatten().filter(|&&output| !editor.is_stored(output)) {
            let Some(tensor) = numbers(pass, output).filter(|tensor| Data::of(tensor).is_some()) else {
                continue;
            };
            // A list of int64 may decide a shape, and a static model has those stored.
            let is_list = tensor.dtype == Some(DType::Int64) && readers.decides_shape(output);
            if is_list || bytes(&tensor)? <= saved {
                storable.insert(output);
            }
            savings.insert(output, saved);
        }
        Some(())
    });
    storable
}

/// An input may have known elements, as when a call gives them to a function.
fn store_inputs(pass: &mut Pass, graph: GraphKey) {
    let own = &pass.editor[graph];
    let is_shown = |value: ValueKey| own.outputs.iter().any(|port| port.value == value);
    let is_given =
        |tensor: &Tensor| graph == Editor::MAIN || (own.is_function() && tensor.dtype == Some(DType::Int64));
    let inputs = own.inputs.iter().map(|port| port.value).filter(|&input| !pass.editor.is_stored(input));
    let known = inputs.filter_map(|input| Some((input, numbers(pass, input).filter(is_given)?)));
    let known: Vec<_> = known.filter(|(input, _)| pass.can_edit(graph) && !is_shown(*input)).collect();
    for (input, tensor) in known {
        if let Some(stored) = pass.editor.constant(graph, &tensor) {
            pass.editor.forward(input, stored);
        }
    }
}

/// The tensor, if all its elements are numbers.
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

/// A CastLike reads the data for its dtype alone. As a Cast, it can be evaluated.
fn cast_constant(pass: &mut Pass, node: NodeKey) -> Option<()> {
    let editor = &mut pass.editor;
    let operand = editor.input(node, 0).filter(|_| editor.is(node, Op::CastLike))?;
    // The attributes matter only for the floats of 8 bits.
    let to = editor[editor.output(node, 0)?].ty.dtype().filter(|to| !to.is_float() || to.bits() > Some(8))?;
    if !editor.inference[editor[operand].inferred?].from_data {
        editor.replace(node, Op::Cast, &[operand]);
        editor.set_attribute(node, "to", AttributeValue::Int(to as i64));
    }
    Some(())
}

/// A weight that is only read in another shape is stored in that shape. Its bytes stay, and may be absent.
fn reshape_weight(pass: &mut Pass, node: NodeKey, readers: &Readers) -> Option<()> {
    let (weight, output) = (pass.editor.input(node, 0)?, pass.editor.output(node, 0)?);
    let is_regrouped = pass.editor.is(node, Traits::RESHAPES) && !pass.editor.is(node, Op::Identity);
    let is_open = pass.editor.current(output) == output && pass.is_checked(node);
    if !is_regrouped || !is_open || readers.of(weight) != 1 || pass.editor.is_input(weight) {
        return None;
    }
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
        let shown: HashSet<_> = editor[graph].outputs.iter().map(|port| port.value).collect();
        let mut equal = Vec::new();
        for value in stored.filter(|value| pass.can_edit(graph) && !shown.contains(value)) {
            let content = editor.tensor(value).and_then(Data::of).and_then(|data| data.content(MAX_SHARED));
            equal.extend(content.map(|content| (value, *first.entry(content).or_insert(value))));
        }
        for (value, first) in equal {
            pass.editor.forward(value, first);
        }
    }
}
