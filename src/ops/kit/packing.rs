//! How the operands of quantized operators relate to the weights of the model before quantization.

use crate::{
    model::{AttributeValue, ModelFile, Node},
    symbolic::Size,
};

/// What an operand holds, where that is not one weight in each element.
#[derive(Clone, Copy)]
pub enum Packing {
    /// Scales, zero points and the like, which are no weights.
    Auxiliary,
    /// So many weights, and perhaps padding.
    Count(Size),
    /// Weights of so many bits, side by side if the elements are bytes.
    Bits(i64),
    /// Weights in a layout that is not known.
    Opaque,
}

/// Gives a node's packed operands, by position.
pub type PackedOperands = fn(&ModelFile, &Node) -> Vec<(usize, Packing)>;

fn int(model: &ModelFile, node: &Node, name: &str) -> Option<i64> {
    if let Some(&AttributeValue::Int(value)) = model.attribute(node, name) { Some(value) } else { None }
}

/// The second operand is a matrix of `K` by `N` weights.
pub fn matrix(model: &ModelFile, node: &Node) -> Vec<(usize, Packing)> {
    let sizes = int(model, node, "K").zip(int(model, node, "N"));
    vec![(1, sizes.map_or(Packing::Opaque, |(k, n)| Packing::Count(Size::Int(k) * n)))]
}

/// The first operand is a table of weights with `bits` bits each.
pub fn table(model: &ModelFile, node: &Node) -> Vec<(usize, Packing)> {
    vec![(0, Packing::Bits(int(model, node, "bits").unwrap_or(4)))]
}

/// The three layers of a mixture of experts.
pub fn experts(model: &ModelFile, node: &Node) -> Vec<(usize, Packing)> {
    let bits = |name| int(model, node, name).or(int(model, node, "expert_weight_bits")).unwrap_or(4);
    let layers =
        [(2, "fc1_expert_weight_bits"), (5, "fc2_expert_weight_bits"), (8, "fc3_expert_weight_bits")];
    layers.map(|(at, name)| (at, Packing::Bits(bits(name)))).into()
}

/// The first operand holds a tensor of the attribute `shape`.
pub fn shaped(model: &ModelFile, node: &Node) -> Vec<(usize, Packing)> {
    match model.attribute(node, "shape") {
        Some(AttributeValue::Ints(sizes)) => {
            vec![(0, Packing::Count(sizes.iter().map(|&x| Size::Int(x)).product()))]
        }
        _ => opaque(model, node),
    }
}

pub fn opaque(_: &ModelFile, _: &Node) -> Vec<(usize, Packing)> {
    vec![(0, Packing::Opaque)]
}

pub fn opaque_matrix(_: &ModelFile, _: &Node) -> Vec<(usize, Packing)> {
    vec![(1, Packing::Opaque)]
}
