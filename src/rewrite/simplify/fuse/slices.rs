//! Slices that cut one axis of a tensor into parts are one Split.

use crate::{
    model::AttributeValue,
    ops::Op,
    rewrite::{
        editor::{GraphKey, NodeKey, ValueKey},
        pass::Pass,
    },
};
use indexmap::IndexMap;
use itertools::Itertools;

/// An axis of a fixed size, and the graph that slices it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SlicedAxis {
    graph: GraphKey,
    tensor: ValueKey,
    axis: i64,
    size: i64,
}

struct Part {
    start: i64,
    end: i64,
    node: NodeKey,
    output: ValueKey,
}

pub fn into_splits(pass: &mut Pass) {
    let mut sliced = IndexMap::<SlicedAxis, Vec<Part>>::new();
    pass.each_node(|pass, node| {
        let (whole, part) = part_of(pass, node)?;
        sliced.entry(whole).or_default().push(part);
        Some(())
    });
    for (whole, mut parts) in sliced {
        parts.sort_by_key(|part| part.start);
        let covered = parts.iter().try_fold(0, |end, part| (part.start == end).then_some(part.end));
        if parts.len() < 2 || covered != Some(whole.size) {
            continue;
        }
        let editor = &mut pass.editor;
        editor.cause = editor[parts[0].node].visit;
        let split = editor.add_node(whole.graph, Op::Split, &[Some(whole.tensor)], parts.len());
        editor.set_attribute(split, "axis", AttributeValue::Int(whole.axis));
        editor.set_list(split, "split", &parts.iter().map(|part| part.end - part.start).collect_vec());
        for (part, output) in parts.iter().zip(editor[split].outputs.clone().into_iter().flatten()) {
            editor.pass_name(part.output, output);
            editor.forward(part.output, output);
        }
    }
}

fn part_of(pass: &Pass, node: NodeKey) -> Option<(SlicedAxis, Part)> {
    let editor = &pass.editor;
    if !editor.is(node, Op::Slice) || !pass.is_checked(node) {
        return None;
    }
    let sole = |name: &str, default: i64| match editor.list(node, name)? {
        Some(list) => list.into_iter().exactly_one().ok(),
        None => Some(default),
    };
    let tensor = editor.input(node, 0)?;
    let shape = editor[tensor].ty.shape()?;
    let axis = sole("axes", 0)?.checked_rem_euclid(shape.len() as i64)?;
    let size = shape[axis as usize].as_int()?;
    let bound = |name| sole(name, 0).map(|at| if at < 0 { at + size } else { at }.clamp(0, size));
    let part = Part { start: bound("starts")?, end: bound("ends")?, node, output: editor.output(node, 0)? };
    let whole = SlicedAxis { graph: editor[node].graph, tensor, axis, size };
    (sole("steps", 1)? == 1 && part.start < part.end).then_some((whole, part))
}
