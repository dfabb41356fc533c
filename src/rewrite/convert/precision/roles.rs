//! What part a node plays when precision is lowered.

use super::flow::Flow;
use crate::{
    ops::{Op, Traits, bounds::Sensitivity},
    rewrite::editor::{NodeKey, ValueKey},
};

/// A stored matrix of fewer elements is not worth a Cast.
const LEAST_MATRIX: i64 = 1024;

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
