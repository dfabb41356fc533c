//! The weights that a file stores, wherever it has them and whether or not a run uses them.

use super::{Total, sizes::bytes};
use crate::{
    model::{AttributeValue, ModelFile, Stored},
    symbolic::Size,
    tensor::DType,
};
use std::borrow::Cow;

/// Operators whose weights are several to an element of a wider dtype.
const PACKING: [&str; 5] = ["MatMulNBits", "MatMulBnb4", "MatMulFpQ4", "GatherBlockQuantized", "QMoE"];

struct Weight<'a> {
    name: Cow<'a, str>,
    count: Size,
    dtype: Option<DType>,
}

/// The number of parameters, and their bytes.
pub(super) fn count(model: &ModelFile) -> (Total, Total) {
    let weights = || initializers(model).chain(in_attributes(model));
    (sum(weights(), |weight| Ok(weight.count)), sum(weights(), |weight| bytes(weight.count, weight.dtype)))
}

pub(super) fn packing_operator(model: &ModelFile) -> Option<&str> {
    model.nodes.iter().map(|node| &model[node.op]).find(|op| PACKING.contains(op))
}

fn sum<'a>(
    weights: impl Iterator<Item = Weight<'a>>,
    measure: impl Fn(&Weight) -> Result<Size, &'static str>,
) -> Total {
    let (mut total, mut sum) = (Total::default(), Size::ZERO);
    for weight in weights {
        match measure(&weight).map(|size| sum + size) {
            Ok(Size::Unknown) => {
                total.leave_out(weight.name, "a size is negative, or the count is past 64 bits")
            }
            Ok(more) => sum = more,
            Err(reason) => total.leave_out(weight.name, reason),
        }
    }
    Total { largest_of: vec![sum], ..total }
}

fn elements(stored: &Stored) -> Size {
    stored.dims.iter().map(|&dim| if dim < 0 { Size::Unknown } else { Size::Int(dim) }).product()
}

fn initializers(model: &ModelFile) -> impl Iterator<Item = Weight<'_>> {
    let all = model.graphs.iter().flat_map(|graph| &graph.initializers);
    all.map(|stored| Weight { name: model[stored.name].into(), count: elements(stored), dtype: stored.dtype })
}

/// Some exporters put weights in Constant nodes, and classical models have theirs in attributes.
/// Scalars, shapes, indices, masks and labels are found there too, and are no weights.
fn in_attributes(model: &ModelFile) -> impl Iterator<Item = Weight<'_>> {
    let nodes = model.graphs.iter().flat_map(|graph| &graph.nodes).map(|&node| (node, &model[node]));
    let holders =
        nodes.filter(|(_, node)| &model[node.op] == "Constant" || &model[node.domain] == "ai.onnx.ml");
    holders.flat_map(move |(reference, node)| {
        node.attributes.iter().filter_map(move |attribute| {
            let (count, dtype) = match &attribute.value {
                AttributeValue::Tensor(stored) => (elements(stored), stored.dtype),
                AttributeValue::Floats(values) => (Size::of(values.len()), Some(DType::Float32)),
                _ => return None,
            };
            let is_scalar = count == Size::ONE && &model[node.op] == "Constant";
            let is_other = matches!(dtype, Some(DType::Int64 | DType::Int32 | DType::Bool | DType::String));
            (!is_scalar && !is_other).then(|| Weight { name: model.label(reference), count, dtype })
        })
    })
}
