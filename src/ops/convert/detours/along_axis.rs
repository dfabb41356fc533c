//! An operator that works along an axis needs three at most: the axes before it, that one, and those after it.

use super::regroup::Extents;
use crate::{
    ops::convert::{Conversion, prelude::*},
    symbolic::Size,
};
use std::ops::Range;

pub fn of(op: Op) -> Option<Conversion> {
    Some(match op {
        Op::Softmax | Op::LogSoftmax | Op::Hardmax | Op::LpNormalization | Op::TopK => {
            |x| by_attribute(x, -1)
        }
        Op::Split | Op::ArgMax | Op::ArgMin => |draft| by_attribute(draft, 0),
        Op::Concat => concat,
        Op::CumSum => cumulative,
        Op::Gather => gather,
        Op::Slice => slice,
        Op::Pad => pad,
        Op::Tile => tile,
        Op::Expand => expand,
        Op::LayerNormalization | Op::RMSNormalization => normalization,
        Op::ReduceSum | Op::ReduceMean | Op::ReduceMax | Op::ReduceMin | Op::ReduceProd => reduce,
        Op::ReduceL1 | Op::ReduceL2 | Op::ReduceSumSquare | Op::ReduceLogSum | Op::ReduceLogSumExp => reduce,
        _ => return None,
    })
}

/// A tensor with a run of its axes as one, and likewise those before and after the run, if there are any.
struct Folded<'b> {
    value: Value<'b>,
    /// Where the run is.
    axis: i64,
    rank: i64,
    before: Extents<'b>,
    after: Extents<'b>,
}

impl<'b> Folded<'b> {
    fn of(x: Value<'b>, run: Range<i64>) -> Attempt<Self> {
        let (extents, builder) = (x.extents()?, x.builder);
        let (before, rest) = extents.split_at(run.start as usize);
        let (within, after) = rest.split_at((run.end - run.start) as usize);
        let parts = [before, within, after].into_iter().filter(|part| !part.is_empty());
        let folded = parts.map(|part| builder.product(part)).collect_vec();
        let (axis, rank) = (i64::from(!before.is_empty()), folded.len() as i64);
        Ok(Self { value: x.regrouped(&folded), axis, rank, before: before.into(), after: after.into() })
    }

    /// Fails unless the result has fewer axes.
    fn around(x: Value<'b>, axis: i64) -> Attempt<Self> {
        let axis = x.axis(axis)?;
        let folded = Self::of(x, axis..axis + 1)?;
        if folded.rank == x.rank()? { refuse("has no axes to merge") } else { Ok(folded) }
    }

    /// Gives a result the axes before and after the run again, with `within` between them.
    fn unfolded_as(&self, result: Value<'b>, within: &[Value<'b>]) -> Value<'b> {
        result.regrouped(&[&self.before[..], within, &self.after].concat())
    }

    /// For a result that has an axis in the run's place, or none.
    fn unfolded(&self, result: Value<'b>) -> Attempt<Value<'b>> {
        let extents = result.extents()?;
        let within = extents.get(self.axis as usize).filter(|_| extents.len() as i64 == self.rank);
        Ok(self.unfolded_as(result, within.copied().as_slice()))
    }

    /// A list with `entry` at the run's place, and `others` elsewhere.
    fn list(&self, entry: Value<'b>, others: i64) -> Value<'b> {
        let builder = entry.builder;
        let part = |axis: i64| if axis == self.axis { entry } else { builder.ints(&[others]) };
        builder.concat(&(0..self.rank).map(part).collect_vec(), 0)
    }
}

fn by_attribute(draft: Draft, default_axis: i64) -> Converted {
    let folded = Folded::around(draft.input(0)?, draft.axis(default_axis)?)?;
    let results = draft.again().with_input(0, folded.value).with("axis", folded.axis).make_all()?;
    results.into_iter().map(|result| folded.unfolded(result)).collect()
}

fn concat(draft: Draft) -> Converted {
    let (first, axis) = (draft.input(0)?, draft.axis(0)?);
    let mut parts = Vec::new();
    for &part in draft.inputs.iter().flatten() {
        // Equal products would not show that the sizes are equal.
        let fits = |at: i64| at == axis || draft.builder.proves(part.formula(at).equals(first.formula(at)));
        if !(0..first.rank()?).all(fits) {
            return refuse("has parts that may not fit together");
        }
        parts.push(Folded::around(part, axis)?);
    }
    let values = parts.iter().map(|part| part.value).collect_vec();
    one(parts[0].unfolded(draft.builder.concat(&values, parts[0].axis))?)
}

fn cumulative(draft: Draft) -> Converted {
    let axis = draft.number(1, "an axis")?.ok_or_else(|| obstacle("lacks its axis"))?;
    let folded = Folded::around(draft.input(0)?, axis)?;
    let sums = draft.again().with_input(0, folded.value).with_input(1, draft.builder.int(folded.axis)).make();
    one(folded.unfolded(sums)?)
}

fn gather(draft: Draft) -> Converted {
    let ([x, indices], axis) = (draft.operands()?, draft.axis(0)?);
    let (folded, listed) = (Folded::of(x, axis..axis + 1)?, indices.extents()?);
    if folded.rank == x.rank()? && listed.len() == 1 {
        return refuse("has no axes to merge");
    }
    let flat = indices.regrouped(&[draft.builder.product(&listed)]);
    one(folded.unfolded_as(folded.value.gather(flat, folded.axis), &listed))
}

/// Applies a node to each of the axes in turn. `step` gets the axis's place in the list.
fn axis_by_axis<'b>(
    mut x: Value<'b>,
    axes: impl IntoIterator<Item = (i64, i64)>,
    step: impl Fn(&Folded<'b>, i64) -> Value<'b>,
) -> Converted<'b> {
    for (at, axis) in axes {
        let folded = Folded::around(x, axis)?;
        x = folded.unfolded(step(&folded, at))?;
    }
    one(x.regrouped(&x.extents()?))
}

fn entry(list: Value, at: i64) -> Value {
    list.gather(list.builder.ints(&[at]), 0)
}

fn is_entry(list: Value, at: i64, number: i64) -> bool {
    list.formulas().is_some_and(|all| all.get(at as usize) == Some(&Size::Int(number)))
}

fn slice(draft: Draft) -> Converted {
    let [x, starts, ends] = draft.operands()?;
    let axes =
        draft.numbers(3, "axes")?.map_or_else(|| starts.fixed_size(0).map(|n| (0..n).collect()), Ok)?;
    axis_by_axis(x, (0..).zip(axes), |folded, at| {
        let axis = draft.builder.ints(&[folded.axis]).cast(starts.dtype().unwrap_or(DType::Int64));
        let sliced = folded.value.node(Op::Slice, &[entry(starts, at), entry(ends, at), axis]);
        sliced.with_input(4, draft.optional(4).map(|steps| entry(steps, at))).make()
    })
}

fn pad(draft: Draft) -> Converted {
    let [x, pads] = draft.operands()?;
    let axes = draft.numbers(3, "axes")?.map_or_else(|| x.rank().map(|rank| (0..rank).collect()), Ok)?;
    let count = axes.len() as i64;
    let padded = (0..).zip(axes).filter(|&(at, _)| !is_entry(pads, at, 0) || !is_entry(pads, at + count, 0));
    axis_by_axis(x, padded, |folded, at| {
        let [before, after] = [at, at + count].map(|at| folded.list(entry(pads, at), 0));
        let own = sizes![draft.builder; before, after];
        draft.again().with_input(0, folded.value).with_input(1, own).with_input(3, None).make()
    })
}

fn tile(draft: Draft) -> Converted {
    let [x, repeats] = draft.operands()?;
    let repeated = (0..x.rank()?).filter(|&axis| !is_entry(repeats, axis, 1)).map(|axis| (axis, axis));
    axis_by_axis(x, repeated, |folded, at| {
        folded.value.node(Op::Tile, &[folded.list(entry(repeats, at), 1)]).make()
    })
}

fn expand(draft: Draft) -> Converted {
    let [x, target] = draft.operands()?;
    let given = target.formulas().ok_or_else(|| obstacle("has a target of unknown length"))?;
    let mut extents = x.extents()?;
    extents.splice(0..0, vec![draft.builder.ints(&[1]); given.len().saturating_sub(extents.len())]);
    let (x, first) = (x.regrouped(&extents), (extents.len() - given.len()) as i64);
    let stretches = |&(at, axis): &(i64, i64)| {
        let size = given[at as usize];
        size != Size::ONE && !draft.builder.proves(size.equals(x.formula(axis)))
    };
    let axes = (0..given.len() as i64).map(|at| (at, first + at)).filter(stretches);
    axis_by_axis(x, axes, |folded, at| folded.value.expand(folded.list(entry(target, at), 1)))
}

fn normalization(draft: Draft) -> Converted {
    let (x, axis) = (draft.input(0)?, draft.axis(-1)?);
    let (shape, folded) = (x.shape()?, Folded::of(x, axis..x.rank()?)?);
    if folded.rank == x.rank()? && axis + 1 == folded.rank || draft.is_read(1) || draft.is_read(2) {
        return refuse("has no axes to merge");
    }
    let mut smaller = draft.again().with_input(0, folded.value).with("axis", -1).with_outputs(1);
    for (at, weight) in (1..3).filter_map(|at| Some((at, draft.optional(at)?))) {
        if weight.shape()?[..] != shape[axis as usize..] || !weight.tensor().count().is_known() {
            return refuse("has weights that are stretched");
        }
        smaller = smaller.with_input(at, weight.regrouped(&[draft.builder.product(&weight.extents()?)]));
    }
    one(smaller.make().regrouped(&x.extents()?))
}

fn reduce(draft: Draft) -> Converted {
    let (x, builder) = (draft.input(0)?, draft.builder);
    let (extents, rank) = (x.extents()?, x.rank()?);
    let axes: Vec<i64> = match draft.numbers(1, "axes")?.filter(|axes| !axes.is_empty()) {
        Some(axes) => axes.iter().map(|&axis| x.axis(axis)).try_collect()?,
        None if draft.flag("noop_with_empty_axes") => Vec::new(),
        None => (0..rank).collect(),
    };
    let (reduced, others): (Vec<i64>, Vec<i64>) = (0..rank).partition(|axis| axes.contains(axis));
    let (&[first, ..], count) = (&reduced[..], reduced.len() as i64) else {
        return refuse("reduces no axis");
    };
    let folded = if reduced.ends_with(&[first + count - 1]) {
        Folded::of(x, first..first + count)?
    } else {
        Folded::of(x.transpose([others, reduced].concat()), rank - count..rank)?
    };
    if folded.rank == rank {
        return refuse("has no axes to merge");
    }
    let smaller = draft.again().with_input(0, folded.value).with_input(1, builder.ints(&[folded.axis]));
    let keeps = draft.int_or("keepdims", 1) != 0;
    let extent =
        |(axis, extent)| if axes.contains(&axis) { keeps.then(|| builder.ints(&[1])) } else { Some(extent) };
    one(smaller.with("keepdims", 1).make().regrouped(&(0..).zip(extents).filter_map(extent).collect_vec()))
}
