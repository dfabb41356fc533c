//! What passes may ask of an operator besides its rule, so that none of them matches on names.

use bitflags::bitflags;

bitflags! {
    /// An operator that is not built in has none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// It holds a tensor, as an initializer does.
        const CONSTANT = 1;
        /// It reads its operand's shape, and none of its elements.
        const READS_SHAPE = 1 << 1;
        /// Its results differ from run to run.
        const RANDOM = 1 << 2;
        /// Its result is its operand.
        const IDENTITY = 1 << 3;
        /// Its result has the elements of its first operand, in the same order.
        const REGROUPS = 1 << 4;
        /// Its second operand lists the sizes of its result.
        const TAKES_TARGET = 1 << 5;
        /// Each element of its result depends on the same place in its broadcast operands alone.
        const ELEMENTWISE = 1 << 6;
        /// It has a left and a right operand.
        const BINARY = 1 << 7;
        /// Its second operand lists positions on the `axis` of its first.
        const GATHERS = 1 << 16;
        /// Its further operands are the starts, ends, axes and steps of a part of its first.
        const SLICES = 1 << 17;
        /// Each element of its results is one of its operands', at most in another dtype.
        const COPIES = 1 << 18;
        /// Its results after the first are caches among its operands after the third, with new tokens.
        const EXTENDS_CACHE = 1 << 19;
        /// Its result is its first operand, a cache, with new tokens written into it.
        const FILLS_CACHE = 1 << 20;
        /// Its attributes hold what was learned, as those of the classical models do.
        const HOLDS_WEIGHTS = 1 << 21;
    }
}

const BINARY: &str = "Add Sub Mul Div Mod Pow Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor";

/// Each trait with the operators that have it.
const TABLE: &[(Traits, &str)] = &[
    (Traits::CONSTANT, "Constant"),
    (Traits::READS_SHAPE, "Shape Size"),
    (Traits::RANDOM, "RandomNormal RandomNormalLike RandomUniform RandomUniformLike Bernoulli Multinomial"),
    (Traits::IDENTITY, "Identity"),
    (Traits::REGROUPS, "Identity Reshape Flatten Squeeze Unsqueeze"),
    (Traits::TAKES_TARGET, "Reshape Expand"),
    (Traits::GATHERS, "Gather"),
    (Traits::SLICES, "Slice"),
    (
        Traits::COPIES,
        "Identity Reshape Flatten Squeeze Unsqueeze Transpose Concat Split Slice Gather Cast QuantizeLinear \
         DequantizeLinear",
    ),
    (
        Traits::EXTENDS_CACHE,
        "Attention com.microsoft::Attention com.microsoft::QAttention com.microsoft::MultiHeadAttention \
         com.microsoft::GroupQueryAttention",
    ),
    (Traits::FILLS_CACHE, "TensorScatter"),
    (Traits::BINARY, "MatMul"),
    (Traits::BINARY.union(Traits::ELEMENTWISE), BINARY),
    (
        Traits::ELEMENTWISE,
        "Abs Acos Acosh Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast Ceil Celu \
         Clip Cos Cosh Elu Erf Exp Expm1 Floor Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Log1p Max \
         Mean Min Mish Neg Not PRelu Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign \
         Sqrt Sum Swish Tan Tanh ThresholdedRelu Where com.microsoft::Gelu com.microsoft::QuickGelu",
    ),
];

impl Traits {
    /// By the operator's name in the registry.
    pub fn of(name: &str) -> Self {
        let rows = TABLE.iter().filter(|(_, names)| names.split(' ').any(|listed| listed == name));
        let classical = name.starts_with("ai.onnx.ml::").then_some(Self::HOLDS_WEIGHTS);
        rows.map(|&(traits, _)| traits).chain(classical).collect()
    }
}

#[test]
fn every_listed_operator_is_in_the_registry() {
    for name in TABLE.iter().flat_map(|(_, names)| names.split(' ')) {
        assert!(super::registry::operators().any(|operator| operator.name == name), "{name}");
    }
}
