//! The runs that fail on an element of a stored integer operand which is too large for inference to follow.

use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Origin, ValueId},
    model::{AttributeValue, Name, Stored},
    ops::{Op, batching::from_front},
    tensor::DType,
};
use foldhash::HashMap;
use std::cell::LazyCell;

pub(super) fn run_failures(inference: &Inference) -> Vec<Diagnostic> {
    let model = &*inference.model;
    let initializers: LazyCell<HashMap<Name, &Stored>, _> =
        LazyCell::new(|| model[model.main].initializers.iter().map(|x| (x.name, x)).collect());
    let stored = |value: ValueId| match inference[value].origin {
        Origin::Initializer => initializers.get(&inference[value].name).copied(),
        Origin::Node(node) if inference.is(node, Op::Constant) => {
            match &model[inference[node].node].attributes.first()?.value {
                AttributeValue::Tensor(stored) => Some(&**stored),
                _ => None,
            }
        }
        _ => None,
    };
    let first_where = |operand: ValueId, is_bad: &dyn Fn(f64) -> bool| {
        let tensor = inference[operand].ty.as_tensor()?;
        if !tensor.dtype.is_some_and(DType::is_integer) || tensor.elements().is_some() {
            return None;
        }
        let weight = stored(operand)?.weight(model, "").ok()?;
        let mut chunks = weight.chunks().ok()?;
        loop {
            if let Some(bad) = chunks.next_chunk().ok()??.as_numbers()?.into_iter().find(|&x| is_bad(x)) {
                return Some(bad);
            }
        }
    };
    let failure = |node: NodeId| {
        let operand = (*inference[node].inputs.get(1)?)?;
        let problem = if inference.is(node, [Op::Div, Op::Mod]) {
            first_where(operand, &|divisor| divisor == 0.0).map(|_| "divides integers by 0".to_owned())?
        } else {
            let size = gathered_size(inference, node)? as f64;
            let index = first_where(operand, &|index| index < -size || index >= size)?;
            format!("has the stored index {index} for an axis of size {size}")
        };
        let message = format!("{} {problem}", inference.op_type(node));
        Some(Diagnostic::warning(Code::KernelRefuses, message).at(node))
    };
    inference.node_ids().filter_map(failure).collect()
}

fn gathered_size(inference: &Inference, node: NodeId) -> Option<i64> {
    if !inference.is(node, [Op::Gather, Op::GatherElements, Op::ScatterElements]) {
        return None;
    }
    let shape = inference[(*inference[node].inputs.first()?)?].ty.shape()?;
    let axis = match inference.attribute(node, "axis") {
        None => 0,
        Some(&AttributeValue::Int(axis)) => axis,
        Some(_) => return None,
    };
    shape[from_front(axis, shape.len())?].as_int()
}
