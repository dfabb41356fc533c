//! How the operands of quantized operators stand to the weights of the model before quantization.

use crate::{
    model::{AttributeValue, ModelFile, Node},
    ops::custom::qualified,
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

/// The node's operands that are packed or auxiliary, by position.
pub fn packings(model: &ModelFile, node: &Node) -> Vec<(usize, Packing)> {
    use Packing::*;
    let attribute = |name: &str| node.attributes.iter().find(|x| &model[x.name] == name).map(|x| &x.value);
    let int =
        |name: &str| if let Some(&AttributeValue::Int(value)) = attribute(name) { Some(value) } else { None };
    let matrix = || int("K").zip(int("N")).map_or(Opaque, |(k, n)| Count(Size::Int(k) * n));
    let expert = |name: &str| Bits(int(name).or(int("expert_weight_bits")).unwrap_or(4));
    let (packed, auxiliary): (_, &[usize]) = match &*qualified(&model[node.domain], &model[node.op]) {
        "com.microsoft::MatMulNBits" => (vec![(1, matrix())], &[2, 3, 4]),
        "com.microsoft::MatMulBnb4" => (vec![(1, matrix())], &[2]),
        "com.microsoft::MatMulFpQ4" => (vec![(1, Opaque)], &[2]),
        "com.microsoft::GatherBlockQuantized" => (vec![(0, Bits(int("bits").unwrap_or(4)))], &[2, 3]),
        "com.microsoft::QMoE" => {
            let layers =
                [(2, "fc1_expert_weight_bits"), (5, "fc2_expert_weight_bits"), (8, "fc3_expert_weight_bits")];
            (
                layers.map(|(at, name)| (at, expert(name))).into(),
                &[3, 6, 9, 11, 12, 13, 15, 16, 17, 18, 19, 20],
            )
        }
        "DequantizePacked" => match attribute("shape") {
            Some(AttributeValue::Ints(sizes)) => {
                (vec![(0, Count(sizes.iter().map(|&x| Size::Int(x)).product()))], &[])
            }
            _ => (vec![(0, Opaque)], &[]),
        },
        "Unpack" => (vec![(0, Opaque)], &[1]),
        "QuantizeLinear"
        | "DequantizeLinear"
        | "com.microsoft::QuantizeLinear"
        | "com.microsoft::DequantizeLinear" => (vec![], &[1, 2]),
        "MatMulInteger" | "ConvInteger" | "com.microsoft::DynamicQuantizeMatMul" => (vec![], &[2, 3]),
        "com.microsoft::MatMulIntegerToFloat" => (vec![], &[2, 3, 4, 5]),
        "QLinearMatMul" | "QLinearConv" => (vec![], &[1, 2, 4, 5, 6, 7]),
        "com.microsoft::QGemm" => (vec![], &[1, 2, 4, 5, 7, 8]),
        _ => (vec![], &[]),
    };
    packed.into_iter().chain(auxiliary.iter().map(|&at| (at, Auxiliary))).collect()
}
