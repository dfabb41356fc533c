//! Operators with a body. Loading holds what they hand to the body against what its inputs declare.

use crate::{
    model::{Declaration, Declared, Dim},
    ops::prelude::*,
};

pub fn load_loop(node: &Node) -> Checked<()> {
    if let (Some(body), Some(condition)) = (node.graph("body")?, node.ty(1).shape())
        && let Some(input) = node.model[body].fed_inputs(node.input_count().max(2)).get(1)
    {
        expect_declared(node, input, condition);
    }
    Ok(())
}

pub fn load_scan(node: &Node) -> Checked<()> {
    let Some(body) = node.graph("body")? else { return Ok(()) };
    let scanned = usize::try_from(node.positive("num_scan_inputs", None)?).unwrap_or(usize::MAX);
    // Opset 8 starts with the lengths of the sequences, and gives everything a batch axis.
    let skipped = usize::from(node.opset < 9);
    let operands = node.input_count().saturating_sub(skipped);
    let states = operands.saturating_sub(scanned);
    let axes = node.ints("scan_input_axes")?.unwrap_or_default();
    for (at, input) in node.model[body].fed_inputs(operands).into_iter().enumerate() {
        let Some(mut shape) =
            node.ty(skipped + at).shape().and_then(|shape| shape.get(skipped..)).map(Shape::from)
        else {
            continue;
        };
        if at >= states {
            shape.remove(node.axis(axes.get(at - states).copied().unwrap_or(0), shape.len())?);
        }
        expect_declared(node, input, &shape);
    }
    let stacked = node.output_count().saturating_sub(states);
    for (name, count) in [("scan_input_axes", scanned), ("scan_output_axes", stacked)] {
        if let Some(axes) = node.ints(name)? {
            node.standard_needs(axes.len() == count, || {
                format!("lists {} axes in `{name}` for {count} tensors", axes.len())
            });
        }
    }
    let inputs = if node.opset < 9 { "directions" } else { "scan_input_directions" };
    for (name, count) in [(inputs, scanned), ("scan_output_directions", stacked)] {
        let directions = node.ints(name)?.unwrap_or_default();
        let fits = directions.len() == count && directions.iter().all(|direction| matches!(direction, 0 | 1));
        node.kernel_needs(fits || node.attribute(name).is_none(), || {
            format!("needs a 0 or 1 for each of {count} tensors in `{name}`, but has {}", show(directions))
        });
    }
    Ok(())
}

pub fn load_sequence_map(node: &Node) -> Checked<()> {
    let Some(body) = node.graph("body")?.map(|body| &node.model[body]) else { return Ok(()) };
    for (at, input) in body.fed_inputs(node.input_count()).into_iter().enumerate() {
        let item = if let Type::Sequence(sequence) = node.ty(at) { &sequence.element } else { node.ty(at) };
        if let Some(shape) = item.shape() {
            expect_declared(node, input, &vec![Size::Unknown; shape.len()]);
        }
    }
    // The runtime expands the node into a Loop, whose sequences get their dtypes from these.
    for output in &body.outputs {
        node.kernel_needs(!matches!(output.declared, Declared::Nothing), || {
            format!("has a body whose output `{}` is declared with no type", &node.model[output.name])
        });
    }
    Ok(())
}

fn expect_declared(node: &Node, input: &Declaration, shape: &[Size]) {
    let Declared::Tensor(_, Some(dims)) = &input.declared else { return };
    let differs = |(dim, size): (&Dim, &Size)| matches!((dim, size), (Dim::Fixed(a), Size::Int(b)) if a != b);
    node.standard_needs(dims.len() == shape.len() && !dims.iter().zip(shape).any(differs), || {
        let name = &node.model[input.name];
        format!("hands its body {}, but the input `{name}` is declared with another shape", show(shape))
    });
}
