//! Slices, splits and pads as gathers of indices.

use crate::{ops::convert::prelude::*, symbolic::Size};

/// For opset 7, where Tile repeats the axes of size 1.
pub fn expand(draft: Draft) -> Converted {
    let [x, target] = draft.operands()?;
    let (given, builder) = (target.fixed_size(0)?, draft.builder);
    let rank = x.rank()?.max(given);
    if rank == 0 {
        return one(x);
    }
    let x = x.unsqueeze(0..rank - x.rank()?);
    let target = sizes![builder; builder.ints(&vec![1; (rank - given) as usize]), target];
    let repeats = builder.int(1).replaced_where(x.sizes().equals(1), target);
    let tiled = x.node(Op::Tile, &[repeats]).make();
    if !tiled
        .shape()?
        .iter()
        .zip(target.formulas().unwrap_or_default())
        .all(|(&size, given)| given == Size::ONE || size.is_known() && size == given)
    {
        return refuse("came with opset 8, and its sizes may not fit");
    }
    one(tiled)
}

/// For bounds that are computed, or steps, before opset 10.
pub fn slice<'b>(draft: Draft<'b>) -> Converted<'b> {
    let [mut x, starts, ends] = draft.operands()?;
    let count = starts.fixed_size(0)?;
    let axes = draft.numbers(3, "axes")?.unwrap_or_else(|| (0..count).collect());
    let steps = draft.numbers(4, "steps")?.unwrap_or_else(|| vec![1; axes.len()]);
    for (at, (&axis, &step)) in (0..).zip(axes.iter().zip(&steps)) {
        let size = x.size(axis).as_scalar();
        let (least, most) = if step > 0 { ([0, 0], size) } else { ([0, -1], size - 1) };
        let clamped =
            |bounds: Value<'b>, least: i64| bounds.at(0, at).counted_from_front(size).max(least).min(most);
        let (given, mut end) = (ends.at(0, at).cast(DType::Int64), clamped(ends, least[1]));
        let is_below_largest = |end: Size| x.builder.proves(end.less_than(i64::from(i32::MAX)));
        if step < 0 && !given.formulas().is_some_and(|end| end.iter().copied().all(is_below_largest)) {
            x.builder.follow_runtime("a Slice that runs back to the largest integer reaches the front");
            end = end.replaced_where(given.equals(i64::MAX) | given.equals(i64::from(i32::MAX)), -1);
        }
        let bounds = [clamped(starts, least[0]), end, x.builder.int(step.clamp(-(1 << 62), 1 << 62))];
        x = x.gather(x.builder.node(Op::Range, &bounds).make(), axis);
    }
    one(x)
}

/// The parts of a Split that lists none: the last may be shorter.
pub fn uneven_parts<'b>(draft: &Draft<'b>) -> Attempt<Value<'b>> {
    let (size, count) = (draft.input(0)?.size(draft.int_or("axis", 0)), draft.outputs.len() as i64);
    let part = (size + (count - 1)) / count;
    let mut parts = vec![part; draft.outputs.len().saturating_sub(1)];
    parts.push(size - part * (count - 1));
    Ok(draft.builder.concat(&parts, 0))
}

pub fn split(draft: Draft) -> Converted {
    let (x, axis, builder) = (draft.input(0)?, draft.int_or("axis", 0), draft.builder);
    let parts = draft.optional(1).map_or_else(|| uneven_parts(&draft), Ok)?;
    let mut ends = vec![builder.ints(&[0])];
    for at in 0..draft.outputs.len() {
        let part = parts.gather(builder.ints(&[at as i64]), 0);
        ends.push(if at == 0 { part } else { ends[at] + part });
    }
    let (total, size) = (ends[ends.len() - 1], x.size(axis));
    let sum = total.formulas().and_then(|sum| sum.first().copied()).unwrap_or(Size::Unknown);
    if !(builder.proves(sum.equals(x.formula(axis))) && parts.is_nonnegative()) {
        // Slices would take any parts. A Gather past the end fails where these do not fit the axis.
        let misfits = (total - size).apply(Op::Abs)
            + parts.is_negative().cast(DType::Int64).reduce(Op::ReduceSum, &[0]);
        let zero = ends[0].gather(misfits, 0);
        ends = ends.iter().map(|&end| end + zero).collect();
    }
    Ok(ends.iter().tuple_windows().map(|(&start, &end)| x.slice(axis, start, end)).collect())
}

/// Each position of the result reads one of the input, or the fill that is put after it.
pub fn pad<'b>(draft: Draft<'b>) -> Converted<'b> {
    let ([mut x, pads], builder) = (draft.operands()?, draft.builder);
    let axes = draft.numbers(3, "axes")?.map_or_else(|| x.rank().map(|rank| (0..rank).collect()), Ok)?;
    let mode = draft.text("mode").unwrap_or("constant");
    if mode != "constant" && !pads.is_nonnegative() {
        return refuse(format!("may both cut and pad in the mode `{mode}`"));
    }
    for (at, &axis) in (0..).zip(&axes) {
        let [before, after] = [at, at + axes.len() as i64].map(|at| pads.at(0, at));
        if [before, after].iter().all(|pad| pad.numbers() == Some(vec![0])) {
            continue;
        }
        let (axis, size) = (x.axis(axis)?, x.size(axis).as_scalar());
        let positions = (size + before + after).range() - before;
        let sources = match mode {
            "wrap" => positions % size,
            "edge" => positions.max(0).min(size - 1),
            "reflect" => {
                let period = (size * 2 - 2).max(1);
                let within = positions % period;
                within.min(period - within)
            }
            _ => {
                let fill = draft.optional(2).map_or_else(|| x.scalar(0.0), Value::as_scalar);
                let layer = sizes![builder; x.sizes_of(0..axis), 1, x.sizes_of(axis + 1..x.rank()?)];
                x = builder.concat(&[x, fill.expand(layer)], axis);
                positions.min(size).replaced_where(positions.is_negative(), size)
            }
        };
        x = x.gather(sources, axis);
    }
    one(x)
}
