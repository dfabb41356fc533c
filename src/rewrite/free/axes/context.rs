//! What the nodes around a constant tell of it: its value, and whether it has a purpose other than a size.

use super::{Tracker, numbers::numbers_of};
use crate::{
    ops::{Op, Traits},
    rewrite::editor::{NodeKey, ValueKey},
};
use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

/// How many nodes in a row are looked through for the value of a constant.
const MAX_DEPTH: usize = 6;
/// How many nodes around a constant's node are searched for its purpose.
const MAX_NEARBY: usize = 24;

/// The constants of GELU and of the hard sigmoid, as exporters spell them out.
const ACTIVATION_CONSTANTS: [f64; 7] = [0.5, 2.0, SQRT_2, FRAC_1_SQRT_2, 3.0, 6.0, 1.0 / 6.0];

impl Tracker<'_, '_> {
    /// The elements of a constant. Inference does not follow float arithmetic, so that is done here for scalars.
    pub(super) fn evaluate(&self, value: ValueKey) -> Option<Vec<f64>> {
        let tensor = self.rewriter.tensor(value);
        numbers_of(tensor).or_else(|| Some(vec![tensor.dtype?.round(self.scalar(value, MAX_DEPTH)?)?]))
    }

    fn scalar(&self, value: ValueKey, depth: usize) -> Option<f64> {
        if let Some(&[number]) = numbers_of(self.rewriter.tensor(value)).as_deref() {
            return Some(number);
        }
        let editor = &self.rewriter.editor;
        let (node, depth) = (editor.producer(value)?, depth.checked_sub(1)?);
        let operand = |at| self.scalar(editor.input(node, at)?, depth);
        Some(match editor.op(node) {
            Op::Cast | Op::CastLike | Op::Expand => operand(0)?,
            _ if editor.is(node, Traits::RESHAPES) => operand(0)?,
            Op::Neg => -operand(0)?,
            Op::Sqrt => operand(0)?.sqrt(),
            Op::Log => operand(0)?.ln(),
            Op::Reciprocal => operand(0)?.recip(),
            Op::Add => operand(0)? + operand(1)?,
            Op::Sub => operand(0)? - operand(1)?,
            Op::Mul => operand(0)? * operand(1)?,
            Op::Div => operand(0)? / operand(1)?,
            Op::Pow => operand(0)?.powf(operand(1)?),
            _ => return None,
        })
    }

    /// The constants that another one is computed from, element by element or as a row of a table.
    pub(super) fn ingredients(&self, value: ValueKey) -> Vec<ValueKey> {
        let editor = &self.rewriter.editor;
        let (mut found, mut next) = (vec![value], 0);
        while next < found.len() && found.len() < MAX_NEARBY {
            match editor.producer(found[next]) {
                Some(node) if editor.is(node, Traits::ELEMENTWISE) => {
                    found.extend(editor.inputs(node).into_iter().flatten().take(MAX_NEARBY));
                }
                Some(node) if editor.is(node, Traits::RESHAPES) || editor.is(node, Op::DequantizeLinear) => {
                    found.extend(editor.input(node, 0));
                }
                Some(node) if editor.is(node, Op::Gather) => found.extend(editor.input(node, 1)),
                _ => {}
            }
            next += 1;
        }
        found.split_off(1)
    }

    /// Whether the number is a common exponent, or a constant of a GELU or a hard sigmoid that the node is in.
    pub(super) fn is_part_of_activation(&self, node: NodeKey, number: f64) -> bool {
        let is_core = |other: NodeKey| self.rewriter.editor.is(other, [Op::Erf, Op::Tanh, Op::Clip]);
        ACTIVATION_CONSTANTS.iter().any(|&known| is_close(number.abs(), known))
            && (self.rewriter.editor.is(node, Op::Pow) || self.nearby(node).into_iter().any(is_core))
    }

    /// Whether the number scales a matrix product by the root of the fixed size that this sums over.
    /// Exporters also give each of the two factors the fourth root.
    pub(super) fn is_attention_scale(&self, node: NodeKey, number: f64) -> bool {
        let editor = &self.rewriter.editor;
        let summed = |product: NodeKey| {
            let left = editor
                .input(product, 0)
                .filter(|_| editor.is(product, [Op::MatMul, Op::FusedMatMul, Op::Einsum]))?;
            let axis = (left, self.rank(left).checked_sub(1)?);
            self.size(axis).as_int().filter(|_| self.factors(axis).is_none())
        };
        let mut sizes = self.nearby(node).into_iter().filter_map(summed);
        sizes.any(|size| {
            [0.5, -0.5, 0.25, -0.25].iter().any(|&power| is_close(number, (size as f64).powf(power)))
        })
    }

    /// The node, the arithmetic and the views that it is linked with by data, and the nodes at their ends.
    fn nearby(&self, node: NodeKey) -> Vec<NodeKey> {
        let editor = &self.rewriter.editor;
        let (mut found, mut next) = (vec![node], 0);
        while let Some(&current) = found.get(next) {
            next += 1;
            if !editor.is(current, Traits::ELEMENTWISE | Traits::RESHAPES)
                && !editor.is(current, Op::Transpose)
            {
                continue;
            }
            let producers = editor.inputs(current).into_iter().flatten().filter_map(|x| editor.producer(x));
            let readers = editor.output(current, 0).map_or(&[][..], |result| self.readers_of(result));
            for other in producers.chain(readers.iter().copied()).take(MAX_NEARBY) {
                if found.len() < MAX_NEARBY && !found.contains(&other) {
                    found.push(other);
                }
            }
        }
        found
    }

    pub(super) fn readers_of(&self, value: ValueKey) -> &[NodeKey] {
        self.readers.get(&value).map_or(&[], Vec::as_slice)
    }
}

/// To within the rounding of a float16.
fn is_close(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() < 1e-3
}
