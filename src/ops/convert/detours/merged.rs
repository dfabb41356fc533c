//! Lowers the rank of a node by merging two neighbouring axes that travel together. It is taken again if need be.

use super::regroup::Extents;
use crate::{
    ops::{
        Operator, Traits,
        convert::{Conversion, prelude::*},
    },
    symbolic::Size,
};

/// Up to this rank a Transpose is not taken apart, since its parts would have as many axes.
const PLAIN_RANK: usize = 4;

pub fn of(operator: &Operator) -> Option<Conversion> {
    Some(match operator.op {
        Op::Transpose => transpose,
        Op::MatMul => |draft| broadcast(draft, 2),
        Op::Shape => shape,
        Op::Size => |draft| one(draft.builder.product(&draft.input(0)?.extents()?).as_scalar()),
        Op::QuantizeLinear | Op::DequantizeLinear => quantization,
        Op::CastLike => return None,
        _ if operator.is(Traits::RESHAPES) => reshape,
        _ if operator.is(Traits::ELEMENTWISE) => |draft| broadcast(draft, 0),
        _ => return None,
    })
}

impl<'b> Draft<'b> {
    /// The Cast on one axis, where no runtime can move a Transpose past it.
    pub fn flat_cast(self) -> Converted<'b> {
        let (x, to) = (self.input(0)?, self.dtype("to").ok_or_else(|| obstacle("lacks `to`"))?);
        self.builder.trial(|| {
            let extents = x.extents()?;
            one(x.with_extents(&[self.builder.product(&extents)]).cast(to).with_extents(&extents))
        })
    }
}

/// One Reshape from the start of a chain of them.
fn reshape(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    if draft.operator.is(Op::Reshape) && x.origin().handle == x.handle {
        return refuse("reads no other reshape");
    }
    let reshaped = draft.builder.provisionally(|| draft.again().make());
    one(x.origin().with_extents(&reshaped.extents()?))
}

fn shape(draft: Draft) -> Converted {
    let extents = draft.input(0)?.extents()?;
    let rank = extents.len() as i64;
    let bound = |at: i64| (if at < 0 { at.saturating_add(rank) } else { at }).clamp(0, rank) as usize;
    match extents.get(bound(draft.int_or("start", 0))..bound(draft.int_or("end", rank))) {
        None | Some([]) => one(draft.builder.ints(&[])),
        Some(shown) => one(draft.builder.concat(shown, 0)),
    }
}

fn quantization(draft: Draft) -> Converted {
    if draft.input(1)?.rank()? > 0 {
        return refuse("has a scale for each channel");
    }
    broadcast(draft.without("axis"), 0)
}

/// The value with `axis` and the next as one.
fn merged(x: Value, axis: usize) -> Attempt<Value> {
    let mut extents = x.extents()?;
    let both = x.builder.product(&extents[axis..axis + 2]);
    extents.splice(axis..axis + 2, [both]);
    Ok(x.regrouped(&extents))
}

/// The operands of a node that broadcasts, with their axes counted as those of the result.
struct Operands<'b> {
    values: Vec<(usize, Value<'b>)>,
    rank: usize,
}

impl<'b> Operands<'b> {
    /// An operand's own number for an axis, if it reaches that far.
    fn own_axis(&self, x: Value, axis: usize) -> Option<usize> {
        (axis + x.rank().ok()? as usize).checked_sub(self.rank)
    }

    fn size(&self, x: Value, axis: usize) -> Size {
        self.own_axis(x, axis).map_or(Size::ONE, |own| x.formula(own as i64))
    }

    /// Those that are not known to be stretched along the axis.
    fn spanning(&self, axis: usize) -> Vec<(usize, Value<'b>)> {
        self.values.iter().copied().filter(|&(_, x)| self.size(x, axis) != Size::ONE).collect()
    }

    /// Whether all that span the axis have one size there.
    fn agree(&self, axis: usize) -> bool {
        let mut pairs = self.spanning(axis).into_iter().tuple_windows();
        pairs.all(|((_, a), (_, b))| a.builder.proves(self.size(a, axis).equals(self.size(b, axis))))
    }

    fn travel_together(&self, axis: usize) -> bool {
        let [first, second] =
            [axis, axis + 1].map(|axis| self.spanning(axis).iter().map(|x| x.0).collect_vec());
        first.is_empty() || second.is_empty() || (first == second && self.agree(axis) && self.agree(axis + 1))
    }

    /// The result's size on an axis on which the operands agree. `None` is 1.
    fn extent(&self, axis: usize) -> Attempt<Option<Value<'b>>> {
        let Some(&(_, x)) = self.spanning(axis).first() else { return Ok(None) };
        let extents = x.extents()?;
        Ok(self.own_axis(x, axis).map(|own| extents[own]))
    }

    /// Stretches each operand that spans only one of the first two axes over both.
    fn stretch_front(&mut self) -> Attempt<()> {
        let (Some(first), Some(second)) = (self.extent(0)?, self.extent(1)?) else { return Ok(()) };
        if !self.agree(0) || !self.agree(1) {
            return refuse("has no two axes that travel together");
        }
        let target = sizes![first.builder; first, second, first.builder.ints(&vec![1; self.rank - 2])];
        for at in 0..self.values.len() {
            let x = self.values[at].1;
            if (self.size(x, 0) == Size::ONE) != (self.size(x, 1) == Size::ONE) {
                self.values[at].1 = x.expand(target);
            }
        }
        Ok(())
    }
}

/// The last `kept` axes stay as they are.
fn broadcast(draft: Draft, kept: usize) -> Converted {
    let given = draft.inputs.iter().enumerate();
    let values = given.filter_map(|(at, input)| Some((at, (*input)?))).collect_vec();
    let ranks: Vec<usize> = values.iter().map(|(_, x)| Ok(x.rank()? as usize)).try_collect()?;
    let rank = ranks.iter().copied().max().unwrap_or(0);
    if rank < kept + 2 || ranks.iter().any(|&own| own < kept) {
        return refuse("has no axes to merge");
    }
    let mut operands = Operands { values, rank };
    let found = (0..rank - kept - 1).find(|&axis| operands.travel_together(axis));
    if found.is_none() {
        operands.stretch_front()?;
    }
    let axis = found.unwrap_or(0);
    if !operands.travel_together(axis) {
        return refuse("has no two axes that travel together");
    }
    let mut smaller = draft.again();
    for &(at, x) in &operands.values {
        smaller = smaller.with_input(at, operands.own_axis(x, axis).map_or(Ok(x), |own| merged(x, own))?);
    }
    let result = smaller.make();
    let (mut extents, unit) = (result.extents()?, draft.builder.ints(&[1]));
    let pair = match (operands.extent(axis)?, operands.extent(axis + 1)?) {
        _ if extents.len() + 1 != rank => return refuse("has operands of too many axes"),
        (None, _) => [unit, extents[axis]],
        (_, None) => [extents[axis], unit],
        (Some(first), Some(second)) => [first, second],
    };
    extents.splice(axis..=axis, pair);
    one(result.regrouped(&extents))
}

fn transpose(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let (extents, rank) = (x.extents()?, x.rank()?);
    let order = draft.ints("perm").unwrap_or_else(|| (0..rank).rev().collect());
    if !order.iter().copied().sorted().eq(0..rank) {
        return refuse("has no permutation of its axes");
    }
    let permuted: Extents = order.iter().map(|&axis| extents[axis as usize]).collect();
    let without =
        |gone: i64| order.iter().filter(move |&&x| x != gone).map(move |&x| x - i64::from(x > gone));
    if let Some(unit) = (0..rank).find(|&axis| x.formula(axis) == Size::ONE) {
        let others = (0..rank).filter(|&axis| axis != unit).map(|axis| extents[axis as usize]).collect_vec();
        return one(x.regrouped(&others).transpose(without(unit)).regrouped(&permuted));
    }
    if let Some((&axis, _)) = order.iter().tuple_windows().find(|&(a, b)| a + 1 == *b) {
        return one(merged(x, axis as usize)?.transpose(without(axis + 1)).regrouped(&permuted));
    }
    let place = (0..rank).find(|&at| order[at as usize] != at).filter(|_| order.len() > PLAIN_RANK);
    let place = place.ok_or_else(|| obstacle("has no two axes that travel together"))?;
    // Moving one axis alone leaves the others in runs.
    let moved = order[place as usize];
    let first = (0..place).chain([moved]).chain((place..rank).filter(|&axis| axis != moved)).collect_vec();
    let second = order.iter().filter_map(|axis| first.iter().position(|x| x == axis)).map(|at| at as i64);
    one(x.transpose(first.clone()).transpose(second))
}
