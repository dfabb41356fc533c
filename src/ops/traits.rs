//! What passes may ask of an operator besides its rule, so that none of them matches on names.

use bitflags::bitflags;

bitflags! {
    /// An operator that is not built in has none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u64 {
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
        /// Every operator of the registry has it.
        const BUILT_IN = 1 << 40;
        /// Its result is its operand with the axes in the order of `perm`.
        const PERMUTES = 1 << 41;
        /// Its result is its first operand in another dtype.
        const CONVERTS = 1 << 42;
        /// Its result is whole copies of its first operand.
        const REPEATS = 1 << 43;
        /// Its result is its operands, side by side along `axis`.
        const JOINS = 1 << 44;
        /// Its result is its first operand with `pads` around it.
        const PADS = 1 << 45;
        /// Its first operand picks each element from its second or its third.
        const SELECTS = 1 << 46;
        /// It is random if its third operand is true, and else gives its first.
        const DROPS_OUT = 1 << 47;
        /// Its two operands may change places.
        const COMMUTES = 1 << 48;
        /// A right operand of 0 changes nothing.
        const NEUTRAL_ZERO = 1 << 49;
        /// A right operand of 1 changes nothing.
        const NEUTRAL_ONE = 1 << 50;
        /// Its operands after the first must have no axes.
        const TAKES_SCALARS = 1 << 51;
        /// The first two inputs of its body are the number of the trip and the condition.
        const COUNTS_TRIPS = 1 << 52;
        /// Its second operand is a divisor.
        const DIVIDES = 1 << 53;
        /// It is the matrix product of its first two operands.
        const MULTIPLIES = 1 << 26;
        /// It slides a window over the axes after the batch and the channels.
        const SLIDES = 1 << 27;
        /// Its second operand has the channels of its result on axis 0, and those of its first on axis 1.
        const CONVOLVES = 1 << 28;
        /// The same the other way round, as in a transposed convolution.
        const SPREADS = 1 << 29;
        /// Each axis of its results is that axis of its first operand, perhaps at another size.
        const KEEPS_AXES = 1 << 30;
    }
}

/// A list that is an attribute in older opsets: its name, the input that it became, and in which opset.
pub const SQUEEZE_AXES: (&str, usize, i64) = ("axes", 1, 13);
pub const UNSQUEEZE_AXES: (&str, usize, i64) = ("axes", 1, 13);

const BINARY: &str = "Add Sub Mul Div Mod Pow Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor";

/// Each trait with the operators that have it.
const TABLE: &[(Traits, &str)] = &[
    (Traits::CONSTANT, "Constant"),
    (Traits::READS_SHAPE, "Shape Size"),
    (Traits::RANDOM, "RandomNormal RandomNormalLike RandomUniform RandomUniformLike Bernoulli Multinomial"),
    (Traits::IDENTITY, "Identity"),
    (Traits::REGROUPS, "Identity Reshape Flatten Squeeze Unsqueeze"),
    (Traits::TAKES_TARGET, "Reshape Expand"),
    (Traits::MULTIPLIES, "MatMul Gemm"),
    (
        Traits::SLIDES,
        "Conv ConvInteger ConvTranspose DeformConv QLinearConv AveragePool LpPool MaxPool com.microsoft::FusedConv",
    ),
    (Traits::CONVOLVES, "Conv ConvInteger DeformConv com.microsoft::FusedConv"),
    (Traits::SPREADS, "ConvTranspose"),
    (
        Traits::KEEPS_AXES,
        "Pad Resize Slice Split Step Tile Upsample GlobalAveragePool GlobalLpPool GlobalMaxPool",
    ),
    (Traits::GATHERS, "Gather"),
    (Traits::DIVIDES, "Div Mod"),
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
    (Traits::PERMUTES, "Transpose"),
    (Traits::CONVERTS, "Cast CastLike"),
    (Traits::REPEATS, "Expand Tile"),
    (Traits::JOINS, "Concat"),
    (Traits::PADS, "Pad"),
    (Traits::SELECTS, "Where"),
    (Traits::DROPS_OUT, "Dropout"),
    (Traits::COMMUTES, "Add Mul And Or"),
    (Traits::NEUTRAL_ZERO, "Add Sub Or"),
    (Traits::NEUTRAL_ONE, "Mul Div And"),
    (Traits::TAKES_SCALARS, "Clip"),
    (Traits::COUNTS_TRIPS, "Loop"),
    (deciding(&[0]), "ConstantOfShape"),
    (deciding(&[1]), "Reshape Expand Tile Split TopK Squeeze Unsqueeze OneHot Upsample"),
    (deciding(&[0, 1, 2]), "Range"),
    (deciding(&[1, 2, 3, 4]), "Slice"),
    (deciding(&[1, 3]), "Pad"),
    (deciding(&[2, 3]), "Resize"),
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

/// The bits from here on say which operands' elements decide the shape of a result.
const FIRST_OPERAND_BIT: usize = 56;

const fn deciding(operands: &[usize]) -> Traits {
    match operands {
        [] => Traits::empty(),
        [operand, rest @ ..] => {
            Traits::from_bits_retain(1 << (FIRST_OPERAND_BIT + *operand)).union(deciding(rest))
        }
    }
}

impl Traits {
    pub fn decides_shape(self, operand: usize) -> bool {
        operand < u64::BITS as usize - FIRST_OPERAND_BIT && self.contains(deciding(&[operand]))
    }

    /// By the operator's name in the registry.
    pub fn of(name: &str) -> Self {
        let rows = TABLE.iter().filter(|(_, names)| names.split(' ').any(|listed| listed == name));
        let classical = name.starts_with("ai.onnx.ml::").then_some(Self::HOLDS_WEIGHTS);
        rows.map(|&(traits, _)| traits).chain(classical).chain([Self::BUILT_IN]).collect()
    }
}

#[test]
fn every_listed_operator_is_in_the_registry() {
    for name in TABLE.iter().flat_map(|(_, names)| names.split(' ')) {
        assert!(super::registry::operators().any(|operator| operator.name == name), "{name}");
    }
}
