//! The runs that ONNX Runtime refuses for how a node is wired, which a check of its operands cannot see.

use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Origin, Role, ValueId, loader},
    model::{AttributeValue, Declared},
    ops::{Op, Traits},
    tensor::DType,
};
use itertools::izip;
use std::{cell::LazyCell, iter::successors};

pub(super) fn run_failures(inference: &Inference) -> Vec<Diagnostic> {
    let with_fixed_operand = LazyCell::new(|| loader::with_fixed_operand(inference));
    let mut found = Vec::new();
    for node in inference.node_ids() {
        let mut refuse = |node: NodeId, problem: &str| {
            let message = format!("{} {problem}", inference.op_type(node));
            found.push(Diagnostic::warning(Code::KernelRefuses, message).at(node));
        };
        if ends_with_gap(inference, node) {
            refuse(node, "leaves out its last input, which is not optional; remove it");
        }
        if reduces_float16(inference, node) {
            refuse(node, "does not take float16 with this `reduction`");
        }
        let branches = inference[node].subgraphs.iter().filter(|(role, _)| matches!(role, Role::Branch(_)));
        for &output in branches.flat_map(|&(_, scope)| inference[scope].outputs.iter().flatten()) {
            let pool =
                shaping_node(inference, output).filter(|&pool| is_smaller_than_planned(inference, pool));
            if let Some(pool) = pool.filter(|&pool| with_fixed_operand.contains(&inference[pool].node)) {
                refuse(pool, "has `SAME` padding with dilation, and gives less than its If makes room for");
            }
        }
        found.extend(misdeclared_body_output(inference, node));
        found.extend(unranked_body_input(inference, node));
    }
    found
}

fn text<'a>(inference: &'a Inference, node: NodeId, name: &str) -> &'a str {
    match inference.attribute(node, name) {
        Some(AttributeValue::Text(text)) => text,
        _ => "",
    }
}

fn producer(inference: &Inference, value: ValueId) -> Option<NodeId> {
    match inference[value].origin {
        Origin::Node(node) => Some(node),
        _ => None,
    }
}

/// The walk drops empty names at the end, but the kernels that take any number of operands read them.
fn ends_with_gap(inference: &Inference, node: NodeId) -> bool {
    inference.is(node, [Op::Concat, Op::Einsum, Op::Sum, Op::Mean, Op::Min, Op::Max])
        && inference.model[inference[node].node].inputs.last().is_some_and(|name| name.is_empty())
}

/// The runtime casts around a float16 node that stands between nodes without float16 kernels. It surely does not
/// if the node gives an output of the model, or reads only from outside the graph, or reads a Cast.
fn reduces_float16(inference: &Inference, node: NodeId) -> bool {
    let visit = &inference[node];
    if !inference.is(node, [Op::ScatterElements, Op::ScatterND]) || visit.parent.is_some() {
        return false;
    }
    let lacks_reduction = match text(inference, node, "reduction") {
        "add" | "mul" => true,
        "max" | "min" => inference.is(node, Op::ScatterND),
        _ => false,
    };
    let is_half = |value: &ValueId| inference[*value].ty.dtype() == Some(DType::Float16);
    let Some(output) = visit.outputs.iter().flatten().copied().find(is_half).filter(|_| lacks_reduction)
    else {
        return false;
    };
    let operands = || visit.inputs.iter().flatten().copied();
    inference.main().outputs.contains(&Some(output))
        || operands().all(|value| producer(inference, value).is_none())
        || operands()
            .filter(is_half)
            .filter_map(|value| producer(inference, value))
            .any(|x| inference.is(x, Op::Cast))
}

/// The node that gives a value its shape, before those that only work on each element.
fn shaping_node(inference: &Inference, value: ValueId) -> Option<NodeId> {
    let before = |&node: &NodeId| match inference[node].inputs[..] {
        [Some(only)] if inference.is(node, Traits::ELEMENTWISE) || inference.is(node, Op::Identity) => {
            producer(inference, only).filter(|&earlier| inference[earlier].parent == inference[node].parent)
        }
        _ => None,
    };
    successors(producer(inference, value), before).last()
}

/// A pool pads for `SAME` as if it had no dilation, and loses a window for each stride that the dilation adds.
/// An If makes room for a branch's output by the specification's size.
fn is_smaller_than_planned(inference: &Inference, node: NodeId) -> bool {
    if !inference.is(node, [Op::AveragePool, Op::MaxPool, Op::LpPool])
        || !text(inference, node, "auto_pad").starts_with("SAME")
    {
        return false;
    }
    let [kernel, dilations, strides] =
        ["kernel_shape", "dilations", "strides"].map(|name| match inference.attribute(node, name) {
            Some(AttributeValue::Ints(list)) => &list[..],
            _ => &[],
        });
    izip!(kernel, dilations, strides.iter().chain(std::iter::repeat(&1))).any(
        |(&size, &dilation, &stride)| {
            size.saturating_sub(1).saturating_mul(dilation.saturating_sub(1)) >= stride
        },
    )
}

/// Scan's kernel makes room for its results by the ranks that the body declares.
fn misdeclared_body_output(inference: &Inference, scan: NodeId) -> Option<Diagnostic> {
    if !inference.is(scan, Op::Scan) {
        return None;
    }
    let body = &inference[inference[scan].subgraphs.last()?.1];
    inference.model[body.graph].outputs.iter().zip(&body.outputs).find_map(|(output, &value)| {
        let Declared::Tensor(_, Some(dims)) = &output.declared else { return None };
        let rank = inference[value?].ty.shape()?.len();
        let (name, declared) = (&inference.model[output.name], dims.len());
        let message =
            format!("Scan has a body that declares rank {declared} for `{name}`, which has rank {rank}");
        (rank != declared).then(|| Diagnostic::warning(Code::KernelRefuses, message).at(scan))
    })
}

/// Loop's kernel makes the trip's number, and a condition that is left out, by the ranks that the body declares.
fn unranked_body_input(inference: &Inference, node: NodeId) -> Option<Diagnostic> {
    if !inference.is(node, Op::Loop) {
        return None;
    }
    let (model, operands) = (&inference.model, &inference[node].inputs);
    let made = if matches!(operands.get(1), Some(Some(_))) { 1 } else { 2 };
    let inputs =
        model[inference[inference[node].subgraphs.last()?.1].graph].fed_inputs(operands.len().max(2));
    let unranked = inputs.iter().take(made).find(|x| !matches!(x.declared, Declared::Tensor(_, Some(_))))?;
    let message =
        format!("Loop has a body that declares no shape for `{}`; make it a scalar", &model[unranked.name]);
    Some(Diagnostic::warning(Code::KernelRefuses, message).at(node))
}
