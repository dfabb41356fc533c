//! What part a node plays when precision is lowered.

use super::flow::Flow;
use crate::{
    ops::{
        Op, Traits,
        bounds::{Bounds, Sensitivity},
    },
    rewrite::editor::{NodeKey, ValueKey},
};

/// A stored matrix of fewer elements is not worth a Cast.
const LEAST_MATRIX: i64 = 1024;
/// Weights of the other sign that are under this share of the usual ones are only noise.
const STRAY_SIGN: f64 = 0.01;

impl Flow<'_> {
    /// `None` if nothing is known of how the operator takes rounding.
    pub fn sensitivity(&self, node: NodeKey) -> Option<Sensitivity> {
        let operator = self.editor[node].operator;
        let to_integers =
            || self.editor.output(node, 0).and_then(|x| self.dtype(x)).is_some_and(|x| !x.is_float());
        match operator.sensitivity {
            _ if operator.is([Op::Cast, Op::CastLike]) && to_integers() => Some(Sensitivity::Chooses),
            // An outer product adds nothing up, so it is as light as a Mul.
            Some(Sensitivity::Product) if self.is_outer_product(node) => Some(Sensitivity::Benign),
            Some(sensitivity) => Some(sensitivity),
            None => (operator.bounds.is_some() || operator.is(Traits::COPIES)).then_some(Sensitivity::Benign),
        }
    }

    fn is_outer_product(&self, node: NodeKey) -> bool {
        self.result(node).is_some_and(|result| result.work.terms == Some(1.0))
    }

    pub fn is_product(&self, node: NodeKey) -> bool {
        matches!(self.sensitivity(node), Some(Sensitivity::Product | Sensitivity::Attention(_)))
    }

    /// Whether a product adds this operand to its sums.
    pub fn is_addend(&self, node: NodeKey, at: usize) -> bool {
        match self.editor.op(node) {
            Op::Gemm | Op::FusedGemm | Op::Conv | Op::ConvTranspose | Op::FusedConv | Op::NhwcConv => at > 1,
            Op::MatMulNBits => at == 5,
            _ => self.sensitivity(node) == Some(Sensitivity::Attention(at)),
        }
    }

    pub fn adds(&self, node: NodeKey) -> bool {
        self.editor.is(node, [Op::Add, Op::Sub, Op::Sum])
    }

    /// Whether the node multiplies element by element.
    pub fn multiplies(&self, node: NodeKey) -> bool {
        let is_product = self.editor[node].operator.sensitivity == Some(Sensitivity::Product);
        self.editor.is(node, Op::Mul) || (is_product && self.is_outer_product(node))
    }

    /// Whether the node multiplies a tensor by itself.
    pub fn squares(&self, node: NodeKey) -> bool {
        match self.editor.op(node) {
            Op::ReduceL2 | Op::ReduceSumSquare => true,
            Op::Pow => self.operand(node, 1).is_some_and(|exponent| self.bounds(exponent).range.lo >= 1.0),
            _ => {
                (self.multiplies(node) || self.is_product(node))
                    && self.operand(node, 0) == self.operand(node, 1)
            }
        }
    }

    /// Whether the node's results tell how many whole units an operand has.
    pub fn rounds_to_integers(&self, node: NodeKey) -> bool {
        let counts = |result: ValueKey| self.dtype(result).is_some_and(|dtype| dtype.is_integer());
        self.editor.is(node, [Op::Floor, Op::Ceil, Op::Round, Op::Mod])
            || (self.editor.is(node, [Op::Cast, Op::CastLike])
                && self.editor.output(node, 0).is_some_and(counts))
    }

    /// Whether the node quantizes or dequantizes, and a 16-bit scale would do for that: it is stored and not tiny,
    /// and a rounding error stays a small part of a step.
    pub fn takes_half_scale(&self, node: NodeKey) -> bool {
        let is_coarse = match self.editor.op(node) {
            Op::QuantizeLinear => {
                let bits = self.editor.output(node, 0).and_then(|result| self.dtype(result)?.bits());
                bits.is_some_and(|bits| f64::from(bits).exp2() <= self.format.exact_integers() / 4.0)
            }
            Op::DequantizeLinear => true,
            _ => false,
        };
        let is_normal = |scale: Bounds| !scale.varies && scale.typical.least >= self.format.least;
        is_coarse && self.operand(node, 1).is_some_and(|scale| is_normal(self.bounds(scale)))
    }

    /// Whether the node is light, and its results follow a small change of an operand in proportion.
    pub fn is_smooth(&self, node: NodeKey) -> bool {
        use Sensitivity::{Averages, Benign, Cancels, Divides, Sums};
        matches!(self.sensitivity(node), Some(Benign | Sums | Averages | Divides | Cancels))
    }

    /// Whether the value is an input of the model or of a subgraph, and has no default.
    pub fn is_fed(&self, value: ValueKey) -> bool {
        self.editor.producer(value).is_none() && self.editor.stored_floats(value).is_none()
    }

    /// Whether converting the node is the point: it is a product, adds a product's bias, or picks from a weight.
    pub fn is_heavy(&self, node: NodeKey) -> bool {
        let operands: Vec<_> = self.float_operands(node).map(|(_, operand)| operand).collect();
        let is_bias = |product: ValueKey, bias: ValueKey| {
            self.editor.producer(product).is_some_and(|product| self.is_product(product))
                && !self.bounds(bias).varies
                && self.bounds(bias).typical.rms <= 4.0 * self.bounds(product).typical.rms
        };
        match operands[..] {
            _ if self.is_product(node) => true,
            [table] => self.is_stored_matrix(table) && self.sensitivity(node) == Some(Sensitivity::Benign),
            [a, b] => self.editor.is(node, Op::Add) && (is_bias(a, b) || is_bias(b, a)),
            _ => false,
        }
    }

    /// With weights of both signs, a sum is near zero only where its terms cancel, and then it has few bits anyway.
    pub fn has_signed_weights(&self, node: NodeKey) -> bool {
        let is_signed = |weight: Bounds| {
            !weight.varies && weight.likely.hi.min(-weight.likely.lo) > STRAY_SIGN * weight.typical.rms
        };
        !self.adds(node)
            && self.float_operands(node).any(|(at, x)| !self.is_addend(node, at) && is_signed(self.bounds(x)))
    }

    /// Whether the node has weights, but too few for a matrix that is worth a Cast.
    pub fn has_few_weights(&self, node: NodeKey) -> bool {
        let weights = self.float_operands(node).filter(|&(_, operand)| !self.bounds(operand).varies);
        let counts = weights.map(|(_, weight)| {
            self.editor.tensor(weight).and_then(|x| x.count().as_int()).unwrap_or(i64::MAX)
        });
        counts.max().is_some_and(|count| count < LEAST_MATRIX)
    }

    pub fn is_stored_matrix(&self, value: ValueKey) -> bool {
        let Some(tensor) = self.editor.tensor(value).filter(|_| self.editor.is_stored(value)) else {
            return false;
        };
        let long_axes = tensor.shape.iter().flatten().filter(|size| size.as_int() != Some(1)).count();
        long_axes > 1 && tensor.count().as_int().is_some_and(|count| count >= LEAST_MATRIX)
    }
}
