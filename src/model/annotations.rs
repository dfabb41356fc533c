//! Keeps quantization annotations and sharding specs in step with the tensors that they name.
//! One follows a tensor that is renamed, and goes with a tensor that is gone.

use super::{
    Data,
    fields::*,
    splice::{Span, field, push_field, replace},
};
use foldhash::{HashMap, HashSet};

/// The new names of tensors, by their old ones.
pub(super) type Renames = HashMap<Vec<u8>, Vec<u8>>;

/// The name that a tensor has now, if it is among those that `exists` knows.
fn current<'a>(old: &'a [u8], renames: &'a Renames, exists: impl Fn(&[u8]) -> bool) -> Option<&'a [u8]> {
    [Some(old), renames.get(old).map(Vec::as_slice)].into_iter().flatten().find(|name| exists(name))
}

fn with_text(message: Span, number: u32, text: &[u8]) -> Vec<u8> {
    replace(message, &[number], field(number, text))
}

/// A node's device configuration, with only the sharding specs of its inputs and outputs.
pub(super) fn device_configuration(old: Span, operands: &[&[u8]], renames: &Renames) -> Vec<u8> {
    let mut bytes = Vec::new();
    for part in old.fields() {
        let Some(spec) = part.content(DEVICES_SHARDING) else {
            bytes.extend(part.whole.bytes);
            continue;
        };
        if let Some(name) = current(spec.text(SHARDING_TENSOR), renames, |name| operands.contains(&name)) {
            push_field(&mut bytes, DEVICES_SHARDING, &with_text(spec, SHARDING_TENSOR, name));
        }
    }
    bytes
}

/// The names of the scales and zero points in the quantization annotations among a graph's fields.
pub(super) fn parameter_names<'a>(graph: Span<'a>) -> impl Iterator<Item = &'a [u8]> {
    let parameters = graph.contents(GRAPH_QUANTIZATION).flat_map(|x| x.contents(QUANTIZATION_PARAMETER));
    parameters.map(|parameter| parameter.text(ENTRY_VALUE))
}

/// The graph with only the quantization annotations whose tensors it has. No node reads a scale or a zero
/// point, so a rewrite takes them for unused: those that are still needed come back from `parameters`.
pub(super) fn quantization(graph: Span, renames: &Renames, parameters: &HashMap<Vec<u8>, Data>) -> Vec<u8> {
    let mut tensors = tensor_names(graph);
    let annotations = graph.contents(GRAPH_QUANTIZATION);
    let mut annotated: HashSet<&[u8]> = annotations.map(|x| x.text(QUANTIZATION_TENSOR)).collect();
    let mut bytes = Vec::with_capacity(graph.bytes.len());
    for part in graph.fields() {
        let Some(annotation) = part.content(GRAPH_QUANTIZATION) else {
            bytes.extend(part.whole.bytes);
            continue;
        };
        let old = annotation.text(QUANTIZATION_TENSOR);
        let Some(name) = current(old, renames, |name| tensors.contains(name)) else { continue };
        let is_available = |name: &[u8]| tensors.contains(name) || parameters.contains_key(name);
        let entries = annotation.contents(QUANTIZATION_PARAMETER);
        let entries = entries.map(|x| Some((x, current(x.text(ENTRY_VALUE), renames, is_available)?)));
        let Some(entries) = entries.collect::<Option<Vec<_>>>() else { continue };
        if name != old && !annotated.insert(name) {
            continue;
        }
        let mut list = Vec::new();
        for (entry, parameter) in entries {
            push_field(&mut list, QUANTIZATION_PARAMETER, &with_text(entry, ENTRY_VALUE, parameter));
            if tensors.insert(parameter) {
                push_field(&mut bytes, GRAPH_INITIALIZER, &parameters[parameter].message);
            }
        }
        let renamed = with_text(annotation, QUANTIZATION_TENSOR, name);
        push_field(
            &mut bytes,
            GRAPH_QUANTIZATION,
            &replace(Span::of(&renamed), &[QUANTIZATION_PARAMETER], list),
        );
    }
    bytes
}

/// The tensors that a graph defines or reads.
fn tensor_names<'a>(graph: Span<'a>) -> HashSet<&'a [u8]> {
    let mut names = HashSet::default();
    for part in graph.fields() {
        let Some(content) = part.content(part.number) else { continue };
        match part.number {
            GRAPH_NODE => {
                let operands = content.contents(NODE_INPUT).chain(content.contents(NODE_OUTPUT));
                names.extend(operands.map(|name| name.bytes));
            }
            GRAPH_INPUT | GRAPH_OUTPUT => names.extend([content.text(INFO_NAME)]),
            GRAPH_INITIALIZER => names.extend([content.text(DATA_NAME)]),
            GRAPH_SPARSE_INITIALIZER => {
                names.extend(content.contents(SPARSE_VALUES).map(|x| x.text(DATA_NAME)))
            }
            _ => {}
        }
    }
    names
}
