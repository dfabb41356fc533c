//! How far ONNX Runtime looks into shapes and attributes on loading, which it does in every subgraph.
//!
//! Both lists hold only what is sure: an operator that is missing can hide a refusal, but never make one up.

use crate::{diagnostic::Code, model::AttributeValue, ops::Traits};

/// The operators whose sizes the runtime infers as the rules do, beside the elementwise ones.
const FOLLOWED: &str = "Constant Shape Size Identity Reshape Flatten Squeeze Unsqueeze Transpose Concat Split Slice \
    Gather GatherElements Expand Tile Pad ConstantOfShape MatMul Gemm Conv GlobalAveragePool GlobalMaxPool Softmax \
    LogSoftmax BatchNormalization InstanceNormalization LayerNormalization ReduceMean ReduceSum ReduceMax ReduceMin \
    ArgMax ArgMin CumSum LSTM GRU RNN";

/// A kind of fault, and the operators in which it is found from an opset on.
const FOUND: &[(Code, i64, &str)] = &[
    (
        Code::ShapeMismatch,
        9,
        "Add Sub Mul Div Mod Pow Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor BitShift BitwiseAnd \
         BitwiseOr BitwiseXor Max Min Mean Sum Where StringConcat Squeeze Concat Expand MatMul Det",
    ),
    (
        Code::RankMismatch,
        9,
        "Transpose Concat MatMul AveragePool LpPool MaxPool DepthToSpace SpaceToDepth Det Einsum EyeLike \
         Trilu CausalConvWithState GatherND",
    ),
    (Code::BadAxis, 9, "Concat Gather Transpose"),
    (
        Code::BadAxis,
        11,
        "Squeeze Unsqueeze Flatten Slice Split SplitToSequence Compress OneHot TopK Unique DFT Softmax LogSoftmax \
         Hardmax LayerNormalization ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax \
         ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Resize CenterCropPad",
    ),
    (
        Code::BadAttribute,
        9,
        "Cast BitCast Optional EyeLike BitShift Einsum Conv ConvInteger ConvTranspose MaxRoiPool AveragePool LpPool \
         MaxPool MaxUnpool DepthToSpace SpaceToDepth Col2Im LRN Resize",
    ),
    (Code::BadValue, 11, "ConstantOfShape Reshape Slice Tile Col2Im"),
];

fn lists(names: &str, op: &str) -> bool {
    names.split_whitespace().any(|name| name == op)
}

/// Whether the runtime knows as much of the results of this standard operator as the rule does.
pub fn loader_follows(op: &str, traits: Traits) -> bool {
    traits.contains(Traits::ELEMENTWISE) || lists(FOLLOWED, op)
}

/// Whether the runtime finds this fault in a node of the standard operator, if it knows the operands.
pub fn loader_finds(op: &str, opset: i64, fault: Code) -> bool {
    FOUND.iter().any(|&(code, since, names)| code == fault && opset >= since && lists(names, op))
}

/// Whether the runtime refuses this attribute of a window, whatever the fault's code. `rank` is the first operand's.
pub fn loader_refuses(attribute: &str, value: &AttributeValue, rank: Option<usize>) -> bool {
    matches!((attribute, value), ("kernel_shape", AttributeValue::Ints(sizes)) if Some(sizes.len() + 2) != rank)
}

/// Whether the runtime loads this attribute, although no run can use it. `rank` is the first operand's.
pub fn loader_overlooks(attribute: &str, value: &AttributeValue, rank: Option<usize>) -> bool {
    match (attribute, value) {
        ("to", AttributeValue::Int(0)) | ("group", AttributeValue::Int(..=0)) => true,
        ("perm", AttributeValue::Ints(order)) => Some(order.len()) < rank,
        _ => false,
    }
}

#[test]
fn every_listed_operator_is_in_the_registry() {
    for name in FOUND.iter().map(|row| row.2).chain([FOLLOWED]).flat_map(str::split_whitespace) {
        assert!(crate::ops::registry::operators().any(|operator| operator.name == name), "{name}");
    }
}
