//! Operators that move, repeat or leave out elements by a fixed pattern.

use super::{Call, elementwise::stretched, position};
use crate::tensor::array::{Array, OUTSIDE, offsets, strides};
use itertools::{Itertools, izip};

/// The result that has, for each coordinate of an axis, the operand's `source(axis, coordinate)`.
fn resampled(call: &Call, source: impl Fn(usize, usize) -> usize) -> Option<Array> {
    let (operand, dims) = (call.operand(0)?, call.dims()?);
    let strides = strides(operand.dims());
    if dims.len() != strides.len() {
        return None;
    }
    operand.take(dims, offsets(dims, |axis, at| source(axis, at).saturating_mul(strides[axis])))
}

pub fn reshape(call: &Call) -> Option<Array> {
    call.operand(0)?.reshaped(call.dims()?)
}

pub fn transpose(call: &Call) -> Option<Array> {
    let (operand, listed) = (call.operand(0)?, call.list("perm")?);
    if listed.is_empty() {
        return permuted(operand, &(0..operand.rank()).rev().collect_vec());
    }
    permuted(operand, &listed.iter().map(|&axis| usize::try_from(axis).ok()).collect::<Option<Vec<_>>>()?)
}

fn permuted(operand: &Array, order: &[usize]) -> Option<Array> {
    let dims: Vec<_> = order.iter().map(|&axis| operand.dims().get(axis).copied()).collect::<Option<_>>()?;
    let strides = strides(operand.dims());
    operand.take(&dims, offsets(&dims, |axis, at| at * strides[order[axis]]))
}

pub fn expand(call: &Call) -> Option<Array> {
    let (operand, dims) = (call.operand(0)?, call.dims()?);
    operand.take(dims, stretched(operand, dims)?)
}

pub fn tile(call: &Call) -> Option<Array> {
    let sizes = call.operand(0)?.dims();
    resampled(call, |axis, at| at.checked_rem(sizes[axis]).unwrap_or(OUTSIDE))
}

pub fn slice(call: &Call) -> Option<Array> {
    let (sizes, starts, steps) = (call.operand(0)?.dims(), call.list("starts")?, call.list("steps")?);
    let mut walks = vec![(0, 1); sizes.len()];
    for (place, (axis, &start)) in call.axes(starts.len())?.into_iter().zip(&starts).enumerate() {
        let (size, step) = (sizes[axis] as i128, i128::from(steps.get(place).copied().unwrap_or(1)));
        let start = i128::from(start) + if start < 0 { size } else { 0 };
        walks[axis] = (start.min(if step < 0 { size - 1 } else { size }).max(0), step);
    }
    resampled(call, |axis, at| usize::try_from(walks[axis].0 + at as i128 * walks[axis].1).unwrap_or(OUTSIDE))
}

pub fn split(call: &Call) -> Option<Array> {
    let (along, lengths) = (call.axis(0)?, call.list("split")?);
    let start = if lengths.is_empty() {
        call.operand(0)?.dims()[along].div_ceil(call.task.output_count) * call.task.output
    } else {
        let mut before = lengths.get(..call.task.output)?.iter();
        before.try_fold(0usize, |sum, &length| sum.checked_add(length.try_into().ok()?))?
    };
    resampled(call, |axis, at| if axis == along { start.saturating_add(at) } else { at })
}

pub fn concat(call: &Call) -> Option<Array> {
    let (axis, mut result) = (call.axis(1)?, call.result()?);
    let rows: usize = call.dims()?.get(..axis)?.iter().product();
    let parts = call.operands().filter(|part| part.count() > 0).collect_vec();
    for row in 0..rows {
        for part in &parts {
            let length = part.count() / rows;
            for at in row * length..(row + 1) * length {
                result.push_from(part, at)?;
            }
        }
    }
    result.finish()
}

pub fn pad(call: &Call) -> Option<Array> {
    let (operand, pads, mode) = (call.operand(0)?, call.list("pads")?, call.text("mode", "constant"));
    let (befores, afters) = pads.split_at(pads.len() / 2);
    // A negative amount cuts first, and the other modes repeat what is left.
    let mut axes = operand.dims().iter().map(|&size| (0, 0..size as i128)).collect_vec();
    for (axis, &before, &after) in izip!(call.axes(befores.len())?, befores, afters) {
        let (before, after) = (i128::from(before), i128::from(after));
        axes[axis] = (before, -before.min(0)..axes[axis].1.end + after.min(0));
    }
    if mode != "constant" && axes.iter().any(|(_, left)| left.is_empty()) {
        return None;
    }
    let source = |axis: usize, at: usize| {
        let (before, left) = &axes[axis];
        let (at, last) = (at as i128 - before, left.end - 1);
        let inside = match mode {
            _ if left.contains(&at) => at,
            "edge" => at.clamp(left.start, last),
            "wrap" => left.start + (at - left.start).rem_euclid(left.end - left.start),
            "reflect" => 2 * at.clamp(left.start, last) - at,
            _ => return None,
        };
        usize::try_from(inside).ok().filter(|_| left.contains(&inside))
    };
    let (strides, dims, mut result) = (strides(operand.dims()), call.dims()?, call.result()?);
    for at in offsets(dims, |axis, at| source(axis, at).map_or(OUTSIDE, |at| at * strides[axis])) {
        match call.operand(2) {
            _ if at != OUTSIDE => result.push_from(operand, at)?,
            _ if mode != "constant" => return None,
            Some(filler) => result.push_from(filler, 0).filter(|()| filler.count() == 1)?,
            None if call.attribute("value").is_some() => {
                result.push_float(f64::from(call.float("value", 0.0)).into())?;
            }
            None => result.push_zero(),
        }
    }
    result.finish()
}

pub fn triangle(call: &Call) -> Option<Array> {
    let (operand, is_upper, mut result) = (call.operand(0)?, call.flag("upper", true)?, call.result()?);
    let diagonal = call.operand(1).map_or(Some(0), |diagonal| diagonal.int(0))?;
    let &[.., rows, columns] = operand.dims() else { return None };
    for at in 0..operand.count() {
        let distance = (at % columns) as i128 - (at / columns % rows) as i128;
        if distance == diagonal || (distance > diagonal) == is_upper {
            result.push_from(operand, at)?;
        } else {
            result.push_zero();
        }
    }
    result.finish()
}

pub fn depth_to_space(call: &Call) -> Option<Array> {
    let (operand, block) = (call.operand(0)?, usize::try_from(call.int("blocksize", 0)).ok()?);
    let (&[batch, _, height, width], &[_, channels, _, _]) = (operand.dims(), call.dims()?) else {
        return None;
    };
    let moved = if call.text("mode", "DCR") == "CRD" {
        permuted(&operand.reshaped(&[batch, channels, block, block, height, width])?, &[0, 1, 4, 2, 5, 3])
    } else {
        permuted(&operand.reshaped(&[batch, block, block, channels, height, width])?, &[0, 3, 4, 1, 5, 2])
    };
    moved?.reshaped(call.dims()?)
}

pub fn space_to_depth(call: &Call) -> Option<Array> {
    let (operand, block) = (call.operand(0)?, usize::try_from(call.int("blocksize", 0)).ok()?);
    let (&[batch, channels, _, _], &[_, _, height, width]) = (operand.dims(), call.dims()?) else {
        return None;
    };
    let order = if call.text("mode", "DCR") == "CRD" { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    permuted(&operand.reshaped(&[batch, channels, height, block, width, block])?, &order)?
        .reshaped(call.dims()?)
}

pub fn reverse_sequence(call: &Call) -> Option<Array> {
    let (operand, lengths) = (call.operand(0)?, call.operand(1)?);
    let (batch, time) = (position(call.int("batch_axis", 1), 2)?, position(call.int("time_axis", 0), 2)?);
    let (dims, strides) = (operand.dims(), strides(operand.dims()));
    let source = |at: usize| {
        let coordinate = |axis: usize| Some(at / strides.get(axis)? % dims[axis]);
        let length = usize::try_from(lengths.int(coordinate(batch)?)?).ok()?;
        let step = coordinate(time).filter(|_| length <= dims[time])?;
        Some(if step < length { at - step * strides[time] + (length - 1 - step) * strides[time] } else { at })
    };
    operand.take(dims, (0..operand.count()).map(|at| source(at).unwrap_or(OUTSIDE)))
}
