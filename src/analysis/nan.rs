//! `check --scan-weights`: reads every stored float, a chunk at a time, and finds those that are NaN.

use crate::{
    analysis::gate::Finding,
    base::words::{counted, listed},
    diagnostic::{Code, Severity},
    model::{AttributeValue, ModelFile, Stored, WeightError},
    ops::{self, Op, Traits},
    tensor::DType,
};
use itertools::Itertools;

/// An error for each tensor that has a NaN, and one undecided finding for all that cannot be read.
pub fn scan(model: &ModelFile) -> Vec<Finding> {
    let initializers = model.graphs.iter().flat_map(|graph| &graph.initializers);
    let mut tensors = initializers.map(|stored| (model[stored.name].to_owned(), stored)).collect_vec();
    let defaults = model.functions.values().flat_map(|function| &function.defaults);
    for attribute in defaults.sorted_by_key(|attribute| &model[attribute.name]) {
        if let AttributeValue::Tensor(stored) = &attribute.value {
            tensors.push((model[attribute.name].to_owned(), &**stored));
        }
    }
    let mut findings = Vec::new();
    for node in &model.nodes {
        let output = &model[node.outputs.first().copied().unwrap_or_default()];
        // Elsewhere, a NaN in an attribute may stand for a missing value.
        let operator = ops::find(&model[node.domain], &model[node.op]);
        let is_constant = operator.is(Op::Constant);
        for attribute in &node.attributes {
            let floats: &[f32] = match &attribute.value {
                AttributeValue::Tensor(stored) => {
                    tensors.push((output.to_owned(), &**stored));
                    continue;
                }
                AttributeValue::Floats(all) if is_constant || operator.is(Traits::HOLDS_WEIGHTS) => all,
                AttributeValue::Float(one) if is_constant => std::slice::from_ref(one),
                _ => continue,
            };
            if floats.iter().any(|float| float.is_nan()) {
                let name = &model[attribute.name];
                let message = format!("the attribute `{name}` of the node that makes `{output}` has a NaN");
                findings.push(Finding::new(Severity::Error, Code::NanWeight, message));
            }
        }
    }
    let mut unread = Vec::new();
    for (name, stored) in tensors.iter().filter(|(_, stored)| stored.dtype.is_some_and(DType::is_float)) {
        let Some(values) = stored.dense_parts().first() else { continue };
        match nans(model, values) {
            Ok(None) => {}
            Ok(Some((count, first))) => {
                let place = stored.sparse_places(model).and_then(|all| all.get(first as usize).copied());
                let first = coordinates(place.unwrap_or(first), &stored.dims).iter().join(", ");
                let count = counted(count, "NaN");
                let message = format!("the weight `{name}` has {count}, the first at [{first}]");
                findings.push(Finding::new(Severity::Error, Code::NanWeight, message));
            }
            Err(_) => unread.push(name.as_str()),
        }
    }
    if !unread.is_empty() {
        let message =
            format!("these weights cannot be read, so they are not scanned: {}", listed(unread.into_iter()));
        findings.push(Finding::new(Severity::Warning, Code::Undecided, message));
    }
    findings
}

/// How many there are, and the row-major index of the first.
fn nans(model: &ModelFile, stored: &Stored) -> Result<Option<(usize, u64)>, WeightError> {
    let weight = stored.weight(model, "")?;
    let (mut chunks, mut count, mut first) = (weight.chunks()?, 0, None);
    while let Some(chunk) = chunks.next_chunk()? {
        let places = chunk.nans();
        count += places.len();
        first = first.or(places.first().map(|&at| chunk.offset + at as u64));
    }
    Ok(first.map(|first| (count, first)))
}

fn coordinates(mut index: u64, dims: &[i64]) -> Vec<u64> {
    let mut coordinates = vec![0; dims.len()];
    for (coordinate, &dim) in coordinates.iter_mut().zip(dims).rev() {
        let size = dim.unsigned_abs().max(1);
        (*coordinate, index) = (index % size, index / size);
    }
    coordinates
}
