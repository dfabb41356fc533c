//! Nodes whose operator has no lane for what differs between samples, but which others can stand in for.

use super::{Mapper, Place};
use crate::{
    model::AttributeValue,
    ops::{Op, batching::Recast},
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::work::{Attempt, Extent, Obstacle, unclear},
    },
    symbolic::Size,
    tensor::{DType, Element, Tensor},
};
use itertools::Itertools;

/// The first opset with Mod.
const MODULO: i64 = 10;

impl Mapper<'_, '_> {
    pub(super) fn recast(
        &mut self,
        node: NodeKey,
        operands: &Operands,
        how: Recast,
        obstacle: Obstacle,
    ) -> Attempt {
        let (result, Some(Some(first))) = (self.result(node)?, operands.first().copied()) else {
            return Err(obstacle);
        };
        let dtype = self
            .work
            .tensor(first)
            .dtype
            .filter(|dtype| matches!(dtype, DType::Float32 | DType::Float64 | DType::Float16));
        let value = match (how, dtype) {
            _ if self.count > 1 => return Err(obstacle),
            (Recast::Positions, _) if self.work.opset() >= MODULO => return self.positions(node, first),
            (Recast::Bounds, Some(_)) => self.bounded(first, operands)?,
            (Recast::Product, Some(dtype)) if self.work.shape(result)?.len() == 2 => {
                self.product(node, operands, dtype)?
            }
            _ => return Err(obstacle),
        };
        self.record(result, value, Place::Front, false)
    }

    /// A value as it broadcasts against samples of this rank that have the batch in front.
    fn in_front(&mut self, old: ValueKey, rank: usize) -> Attempt<ValueKey> {
        let Some(tensor) = self.batched.get(&old).cloned() else { return Ok(old) };
        let own = tensor.shape.iter().copied().skip_while(|&size| size == Size::ONE).collect_vec();
        let shape = std::iter::repeat_n(Size::ONE, rank.saturating_sub(own.len())).chain(own).collect_vec();
        Ok(self.moved_as(&tensor, &shape, Place::Front)?.value)
    }

    fn bounded(&mut self, first: ValueKey, operands: &Operands) -> Attempt<ValueKey> {
        let rank = self.work.shape(first)?.len();
        let mut value = self.in_front(first, rank)?;
        for (bound, op) in
            operands[1..].iter().zip([Op::Max, Op::Min]).filter_map(|(bound, op)| Some(((*bound)?, op)))
        {
            let bound = self.in_front(bound, rank)?;
            value = self.work.add(op, &[value, bound]);
        }
        self.work.tell("has bounds for each sample, as a Max and a Min");
        Ok(value)
    }

    fn product(&mut self, node: NodeKey, operands: &Operands, dtype: DType) -> Attempt<ValueKey> {
        let [Some(left), Some(right), ref bias @ ..] = operands[..] else {
            return Err(unclear("lacks an operand"));
        };
        let mut factor = |old: ValueKey, flag| {
            let (value, is_turned) =
                (self.in_front(old, 2)?, self.work.editor.int(node, flag).unwrap_or(0) != 0);
            let order: &[usize] = if self.batched.contains_key(&old) { &[0, 2, 1] } else { &[1, 0] };
            Ok(if is_turned { self.transposed(value, order.iter().copied()) } else { value })
        };
        let factors = [factor(left, "transA")?, factor(right, "transB")?];
        let product = self.work.add(Op::MatMul, &factors);
        let mut value = self.scaled(node, product, "alpha", dtype)?;
        if let [Some(bias)] = *bias {
            let bias = self.in_front(bias, 2)?;
            let bias = self.scaled(node, bias, "beta", dtype)?;
            value = self.work.add(Op::Add, &[value, bias]);
        }
        self.work.tell("multiplies the matrices of each sample, as a MatMul");
        Ok(value)
    }

    fn scaled(&mut self, node: NodeKey, value: ValueKey, name: &str, dtype: DType) -> Attempt<ValueKey> {
        let factor = match self.work.editor.attribute(node, name) {
            Some(&AttributeValue::Float(factor)) if factor != 1.0 => Element::Float(factor.into()),
            _ => return Ok(value),
        };
        let factor =
            self.work.editor.constant(self.work.graph, &Tensor::new([]).of(dtype).with_elements([factor]));
        Ok(self
            .work
            .add(Op::Mul, &[value, factor.ok_or_else(|| unclear("has a factor that cannot be stored"))?]))
    }

    /// The second result counts through the whole batch, and has to start anew in each sample.
    fn positions(&mut self, node: NodeKey, first: ValueKey) -> Attempt {
        let tensor = self.brought(first, Place::on(0))?;
        self.work.editor.set_input(node, 0, tensor.value);
        let count = self.extents(&tensor).iter().fold(Extent::fixed(1), Extent::times);
        let (values, positions) = (self.result(node)?, self.work.editor.output(node, 1));
        if let Some(positions) = positions {
            let count = self.work.list(&[count]);
            let own = self.work.add(Op::Mod, &[positions, count]);
            self.work.tell("its indices start anew in each sample");
            self.record(positions, own, tensor.place, false)?;
        }
        self.record(values, values, tensor.place, false)
    }
}
