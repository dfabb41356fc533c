//! How far ONNX Runtime looks into shapes and attributes on loading, which it does in every subgraph.
//!
//! Both lists hold only what is sure: an operator that is missing can hide a refusal, but never make one up.

use crate::{diagnostic::Code, model::AttributeValue, ops::Traits};

/// The operators whose sizes the runtime infers as the rules do, beside the elementwise ones.
const FOLLOWED: &str = "Constant Shape Size Identity Reshape Flatten Squeeze Unsqueeze Transpose Concat Split Slice \
    Gather GatherElements Expand Tile Pad ConstantOfShape MatMul Gemm Conv GlobalAveragePool GlobalMaxPool Softmax \
    LogSoftmax BatchNormalization InstanceNormalization LayerNormalization ReduceMean ReduceSum ReduceMax ReduceMin \
    ArgMax ArgMin CumSum LSTM GRU RNN";

/// How much the runtime must know of a node's operands to find a fault in it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Known {
    /// No more than the rule needs to find the fault.
    Nothing,
    Ranks,
    /// The ranks, and the elements that decide a shape.
    Elements,
}

/// A kind of fault, and the operators in which it is found from an opset on.
const FOUND: &[(Code, i64, Known, &str)] = &[
    (
        Code::ShapeMismatch,
        7,
        Known::Elements,
        "Add Sub Mul Div Mod Pow Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor BitShift BitwiseAnd \
         BitwiseOr BitwiseXor",
    ),
    (
        Code::ShapeMismatch,
        9,
        Known::Elements,
        "Max Min Mean Sum Where StringConcat Squeeze Concat Expand MatMul Det SplitToSequence",
    ),
    (
        Code::ShapeMismatch,
        9,
        Known::Ranks,
        "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss StringNormalizer",
    ),
    (
        Code::RankMismatch,
        9,
        Known::Ranks,
        "Transpose Concat MatMul AveragePool LpPool MaxPool DepthToSpace SpaceToDepth Det Einsum EyeLike Trilu \
         CausalConvWithState GatherND GridSample Col2Im MaxRoiPool RoiAlign OneHot ReverseSequence StringNormalizer \
         TensorScatter TfIdfVectorizer LinearAttention NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
    ),
    (Code::BadAxis, 9, Known::Elements, "Concat Gather Transpose"),
    (
        Code::BadAxis,
        11,
        Known::Elements,
        "Unsqueeze Slice Pad Unique DFT Softmax LogSoftmax Hardmax ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum \
         ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
    ),
    (
        Code::BadAxis,
        11,
        Known::Ranks,
        "Flatten Split SplitToSequence Compress OneHot TopK LayerNormalization Resize CenterCropPad TensorScatter",
    ),
    (Code::BadAxis, 13, Known::Elements, "Squeeze"),
    (
        Code::BadAttribute,
        9,
        Known::Ranks,
        "Optional EyeLike Einsum Conv ConvInteger ConvTranspose MaxRoiPool AveragePool LpPool MaxPool MaxUnpool \
         Col2Im Attention RotaryEmbedding",
    ),
    (
        Code::BadAttribute,
        9,
        Known::Nothing,
        "Cast BitCast BitShift DepthToSpace SpaceToDepth LRN Resize Upsample GridSample NonMaxSuppression \
         LpNormalization StringNormalizer TfIdfVectorizer CausalConvWithState LinearAttention",
    ),
    (Code::BadAttribute, 12, Known::Ranks, "GatherND"),
    (Code::BadArity, 14, Known::Nothing, "BatchNormalization"),
    (Code::DtypeMismatch, 9, Known::Nothing, "BitCast"),
    (Code::BadValue, 9, Known::Elements, "ConstantOfShape Reshape Tile Col2Im Upsample"),
];

fn lists(names: &str, op: &str) -> bool {
    names.split_whitespace().any(|name| name == op)
}

/// Whether the runtime knows as much of the results of this standard operator as the rule does.
pub fn loader_follows(op: &str, traits: Traits) -> bool {
    traits.contains(Traits::ELEMENTWISE) || lists(FOLLOWED, op)
}

/// Whether the runtime finds this fault in a node of the standard operator, if it knows so much of the operands.
pub fn loader_finds(op: &str, opset: i64, fault: Code, known: Known) -> bool {
    FOUND.iter().any(|&(code, since, needs, names)| {
        code == fault && opset >= since && known >= needs && lists(names, op)
    })
}

/// Whether the runtime refuses this attribute of a window, whatever the fault's code. `rank` is the first operand's.
pub fn loader_refuses(attribute: &str, value: &AttributeValue, rank: Option<usize>) -> bool {
    matches!((attribute, value), ("kernel_shape", AttributeValue::Ints(sizes)) if Some(sizes.len() + 2) != rank)
}

/// Whether the runtime loads this attribute even where no run can use it. `rank` is the first operand's.
pub fn loader_overlooks(attribute: &str, value: &AttributeValue, rank: Option<usize>) -> bool {
    match (attribute, value) {
        ("to", AttributeValue::Int(0)) | ("group", AttributeValue::Int(..=0)) => true,
        ("output_padding", AttributeValue::Ints(amounts)) => {
            Some(amounts.len() + 2) == rank && amounts.iter().any(|&amount| amount > 0)
        }
        ("perm", AttributeValue::Ints(order)) => Some(order.len()) < rank,
        _ => false,
    }
}

#[test]
fn every_listed_operator_is_in_the_registry() {
    for name in FOUND.iter().map(|row| row.3).chain([FOLLOWED]).flat_map(str::split_whitespace) {
        assert!(crate::ops::registry::operators().any(|operator| operator.name == name), "{name}");
    }
}
