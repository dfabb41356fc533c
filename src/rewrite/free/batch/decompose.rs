//! Spells out a Clip, a Gemm or a MaxPool in other operators, where no lane of its own takes what differs between samples.

use super::{Batcher, Placement};
use crate::{
    model::AttributeValue,
    ops::Op,
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::rewriter::{Attempt, Extent, Obstacle, cannot_free},
    },
    symbolic::Size,
    tensor::{DType, Element, Tensor},
};
use itertools::Itertools;

/// The first opset with Mod.
const MODULO: i64 = 10;

impl Batcher<'_, '_> {
    pub(super) fn decompose(&mut self, node: NodeKey, operands: &Operands, obstacle: Obstacle) -> Attempt {
        let (result, Some(Some(first))) = (self.result(node)?, operands.first().copied()) else {
            return Err(obstacle);
        };
        let dtype = self
            .rewriter
            .tensor(first)
            .dtype
            .filter(|dtype| matches!(dtype, DType::Float32 | DType::Float64 | DType::Float16));
        let value = match (self.rewriter.op(node), dtype) {
            _ if self.old_batch > 1 => return Err(obstacle),
            (Op::MaxPool, _) if self.rewriter.opset() >= MODULO => return self.max_pool_indices(node, first),
            (Op::Clip, Some(dtype)) => self.clip(first, operands, dtype)?,
            (Op::Gemm, Some(dtype)) if self.rewriter.shape(result)?.len() == 2 => {
                self.gemm(node, operands, dtype)?
            }
            _ => return Err(obstacle),
        };
        self.record(result, value, Placement::Front, false)
    }

    /// A value as it broadcasts against samples of this rank that have the batch in front.
    fn in_front(&mut self, old: ValueKey, rank: usize) -> Attempt<ValueKey> {
        let Some(tensor) = self.batched.get(&old).cloned() else { return Ok(old) };
        let own = tensor.shape.iter().copied().skip_while(|&size| size == Size::ONE).collect_vec();
        let shape = std::iter::repeat_n(Size::ONE, rank.saturating_sub(own.len())).chain(own).collect_vec();
        Ok(self.moved_as(&tensor, &shape, Placement::Front)?.value)
    }

    /// A Clip as a Max and a Min. A missing bound is the largest float, and a bound that is NaN bounds nothing.
    fn clip(&mut self, first: ValueKey, operands: &Operands, dtype: DType) -> Attempt<ValueKey> {
        let rank = self.rewriter.shape(first)?.len();
        let largest = match dtype {
            DType::Float64 => f64::MAX,
            // Before opset 12 ONNX Runtime clips a float16 as a float32.
            DType::Float16 if self.rewriter.opset() >= 12 => half::f16::MAX.into(),
            DType::Float16 => f64::INFINITY,
            _ => f32::MAX.into(),
        };
        let mut value = self.in_front(first, rank)?;
        for (at, op, sign) in [(1, Op::Max, -1.0), (2, Op::Min, 1.0)] {
            let bound = match operands.get(at).copied().flatten() {
                Some(bound) => {
                    let bound = self.in_front(bound, rank)?;
                    let is_nan = self.rewriter.add(Op::IsNaN, &[bound]);
                    let no_bound = self.float_scalar(sign * f64::INFINITY, dtype)?;
                    self.rewriter.add(Op::Where, &[is_nan, no_bound, bound])
                }
                None => self.float_scalar(sign * largest, dtype)?,
            };
            value = self.rewriter.add(op, &[value, bound]);
        }
        self.rewriter.note_change("has bounds for each sample, as a Max and a Min");
        Ok(value)
    }

    fn float_scalar(&mut self, number: f64, dtype: DType) -> Attempt<ValueKey> {
        let tensor = Tensor::new([]).of(dtype).with_elements([Element::Float(number)]);
        self.rewriter
            .editor
            .constant(self.rewriter.graph, &tensor)
            .ok_or_else(|| cannot_free("has a number that cannot be stored"))
    }

    /// `alpha * A * B + beta * C`, with a MatMul.
    fn gemm(&mut self, node: NodeKey, operands: &Operands, dtype: DType) -> Attempt<ValueKey> {
        let [Some(left), Some(right), ref bias @ ..] = operands[..] else {
            return Err(cannot_free("lacks an operand"));
        };
        let mut factor = |old: ValueKey, flag| {
            let (value, is_turned) =
                (self.in_front(old, 2)?, self.rewriter.editor.int(node, flag).unwrap_or(0) != 0);
            let order: &[usize] = if self.batched.contains_key(&old) { &[0, 2, 1] } else { &[1, 0] };
            Ok(if is_turned { self.transposed(value, order.iter().copied()) } else { value })
        };
        let factors = [factor(left, "transA")?, factor(right, "transB")?];
        let product = self.rewriter.add(Op::MatMul, &factors);
        let mut value = self.scaled(node, product, "alpha", dtype)?;
        // With a `beta` of 0 the bias is not read, so a NaN in it must not show.
        let ignores_bias =
            matches!(self.rewriter.editor.attribute(node, "beta"), Some(AttributeValue::Float(0.0)));
        if ignores_bias && !self.batched.contains_key(&left) && !self.batched.contains_key(&right) {
            let shape = self.rewriter.shape(self.result(node)?)?;
            value = self.expand_to_batch(value, &shape, &shape, Placement::Front)?.value;
        }
        if let [Some(bias)] = *bias
            && !ignores_bias
        {
            let bias = self.in_front(bias, 2)?;
            let bias = self.scaled(node, bias, "beta", dtype)?;
            value = self.rewriter.add(Op::Add, &[value, bias]);
        }
        self.rewriter.note_change("multiplies the matrices of each sample, as a MatMul");
        Ok(value)
    }

    fn scaled(&mut self, node: NodeKey, value: ValueKey, name: &str, dtype: DType) -> Attempt<ValueKey> {
        match self.rewriter.editor.attribute(node, name) {
            Some(&AttributeValue::Float(factor)) if factor != 1.0 => {
                let factor = self.float_scalar(factor.into(), dtype)?;
                Ok(self.rewriter.add(Op::Mul, &[value, factor]))
            }
            _ => Ok(value),
        }
    }

    /// MaxPool's second result counts through the whole batch, and has to start anew in each sample.
    fn max_pool_indices(&mut self, node: NodeKey, first: ValueKey) -> Attempt {
        let tensor = self.with_batch_at(first, Placement::on(0))?;
        self.rewriter.editor.set_input(node, 0, tensor.value);
        let count = self.extents(&tensor).iter().fold(Extent::fixed(1), Extent::times);
        let (values, positions) = (self.result(node)?, self.rewriter.editor.output(node, 1));
        if let Some(positions) = positions {
            let count = self.rewriter.list(&[count]);
            let own = self.rewriter.add(Op::Mod, &[positions, count]);
            self.rewriter.note_change("its indices start anew in each sample");
            self.record(positions, own, tensor.placement, false)?;
        }
        self.record(values, values, tensor.placement, false)
    }
}
