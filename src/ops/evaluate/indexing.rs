//! Operators that pick or place elements by indices, and those that find indices.

use super::{Call, arithmetic::extreme, position, working};
use crate::tensor::{
    DType,
    array::{Array, Builder, OUTSIDE, offsets, strides},
};
use foldhash::HashMap;
use itertools::Itertools;
use std::cmp::Ordering;

/// All the indices, counted from the front of an axis of this size.
fn positions(indices: &Array, size: usize) -> Option<Vec<usize>> {
    (0..indices.count()).map(|at| position(indices.int(at)?, size)).collect()
}

/// The operand with only these coordinates of one axis.
fn picked(operand: &Array, along: usize, coordinates: &[usize]) -> Option<Array> {
    let (mut dims, strides) = (operand.dims().to_vec(), strides(operand.dims()));
    dims[along] = coordinates.len();
    operand.take(
        &dims,
        offsets(&dims, |axis, at| if axis == along { coordinates[at] } else { at } * strides[axis]),
    )
}

pub fn gather(call: &Call) -> Option<Array> {
    let (operand, axis) = (call.operand(0)?, call.axis(0)?);
    picked(operand, axis, &positions(call.operand(1)?, operand.dims()[axis])?)?.reshaped(call.dims()?)
}

/// The place in the first operand that each index of GatherElements or ScatterElements stands for.
fn element_places(call: &Call) -> Option<Vec<usize>> {
    let (sizes, indices, along) = (call.operand(0)?.dims(), call.operand(1)?, call.axis(0)?);
    let (strides, coordinates) = (strides(sizes), positions(indices, sizes[along])?);
    let fits = |axis: usize| axis == along || indices.dims()[axis] <= sizes[axis];
    if indices.rank() != sizes.len() || !(0..sizes.len()).all(fits) {
        return None;
    }
    let rows = offsets(indices.dims(), |axis, at| if axis == along { 0 } else { at * strides[axis] });
    Some(rows.zip(coordinates).map(|(row, at)| row + at * strides[along]).collect())
}

pub fn gather_elements(call: &Call) -> Option<Array> {
    call.operand(0)?.take(call.dims()?, element_places(call)?.into_iter())
}

/// The places in the first operand that the index tuples of GatherND or ScatterND stand for.
fn tuple_places(call: &Call, batch_axes: usize) -> Option<impl Iterator<Item = usize>> {
    let (sizes, indices) = (call.operand(0)?.dims(), call.operand(1)?);
    let (&width, tuples) = indices.dims().split_last()?;
    let (indexed, rest) = sizes.get(batch_axes..)?.split_at_checked(width)?;
    let (tuple_count, per_batch): (usize, usize) =
        (tuples.iter().product(), tuples.get(batch_axes..)?.iter().product());
    let length: usize = rest.iter().product();
    let mut starts = Vec::new();
    for tuple in 0..tuple_count {
        let mut slice = tuple / per_batch;
        for (axis, &size) in indexed.iter().enumerate() {
            slice = slice * size + position(indices.int(tuple * width + axis)?, size)?;
        }
        starts.push(slice * length);
    }
    Some(starts.into_iter().flat_map(move |start| start..start + length))
}

pub fn gather_nd(call: &Call) -> Option<Array> {
    call.operand(0)?.take(call.dims()?, tuple_places(call, call.int("batch_dims", 0).try_into().ok()?)?)
}

pub fn scatter_elements(call: &Call) -> Option<Array> {
    scatter(call, element_places(call)?.into_iter())
}

pub fn scatter_nd(call: &Call) -> Option<Array> {
    scatter(call, tuple_places(call, 0)?)
}

/// The first operand, with each update at its place.
fn scatter(call: &Call, places: impl Iterator<Item = usize>) -> Option<Array> {
    let (operand, updates, reduction) = (call.operand(0)?, call.operand(2)?, call.text("reduction", "none"));
    let mut sorted = places.zip(0..).collect::<Vec<(usize, usize)>>();
    // ONNX Runtime reduces no floats of 16 bits.
    let is_refused = reduction != "none" && matches!(operand.dtype(), DType::Float16 | DType::Bfloat16);
    if is_refused || sorted.len() != updates.count() {
        return None;
    }
    sorted.sort_unstable();
    let (mut groups, mut result) = (sorted.chunk_by(|a, b| a.0 == b.0).peekable(), call.result()?);
    for at in 0..operand.count() {
        let Some(group) = groups.next_if(|group| group[0].0 == at) else {
            result.push_from(operand, at)?;
            continue;
        };
        let mut own = group.iter().map(|&(_, update)| update);
        if reduction == "none" {
            // The order of several updates is open, so they must be equal.
            let bits = |update| (updates.int(update), updates.exact_float(update).map(f64::to_bits));
            if group.len() > 1 && (bits(group[0].1) == (None, None) || !own.map(bits).all_equal()) {
                return None;
            }
            result.push_from(updates, group[0].1)?;
        } else if operand.dtype().is_float() {
            let combine = |total, update| {
                let next = combine_floats(reduction, total, updates.exact_float(update)?)?;
                // Several updates may come in any order, which matters once one of them is rounded.
                let is_rounded = working(next, DType::Float32) != next || next.fract() != 0.0;
                (group.len() == 1 || !is_rounded || matches!(reduction, "min" | "max")).then_some(next)
            };
            result.push_float(own.try_fold(operand.exact_float(at)?, combine)?.into())?;
        } else {
            let combine = |total, update| combine_ints(reduction, total, updates.int(update)?);
            result.push_int(own.try_fold(operand.int(at)?, combine)?)?;
        }
    }
    result.finish()
}

fn combine_floats(reduction: &str, a: f64, b: f64) -> Option<f64> {
    match reduction {
        _ if a.is_nan() || b.is_nan() => None,
        "add" => Some(a + b),
        "mul" => Some(a * b),
        "min" => extreme(a, b, Ordering::Less),
        "max" => extreme(a, b, Ordering::Greater),
        _ => None,
    }
}

fn combine_ints(reduction: &str, a: i128, b: i128) -> Option<i128> {
    match reduction {
        "add" => Some(a.wrapping_add(b)),
        "mul" => Some(a.wrapping_mul(b)),
        "min" => Some(a.min(b)),
        "max" => Some(a.max(b)),
        _ => None,
    }
}

/// The places of the elements that are not 0.
fn non_zero_places(operand: &Array) -> Option<Vec<usize>> {
    let mut places = Vec::new();
    for at in 0..operand.count() {
        let is_zero = match operand.float(at) {
            Some(float) if float.error > 0.0 && float.error >= float.value.abs() => return None,
            Some(float) => float.value == 0.0,
            None => operand.int(at)? == 0,
        };
        if !is_zero {
            places.push(at);
        }
    }
    Some(places)
}

pub fn non_zero(call: &Call) -> Option<Array> {
    let operand = call.operand(0).filter(|operand| operand.rank() > 0)?;
    let places = non_zero_places(operand)?;
    let mut result = Builder::new(DType::Int64, &[operand.rank(), places.len()])?;
    for (size, stride) in operand.dims().iter().zip(strides(operand.dims())) {
        for place in &places {
            result.push_int((place / stride % size) as i128)?;
        }
    }
    result.finish()
}

pub fn compress(call: &Call) -> Option<Array> {
    let (operand, kept) = (call.operand(0)?, non_zero_places(call.operand(1)?)?);
    let (operand, axis) = match call.attribute("axis") {
        Some(_) => (operand.clone(), call.axis(0)?),
        None => (operand.reshaped(&[operand.count()])?, 0),
    };
    if kept.last().is_some_and(|&last| last >= operand.dims()[axis]) {
        return None;
    }
    picked(&operand, axis, &kept)
}

pub fn one_hot(call: &Call) -> Option<Array> {
    let (indices, values, dims) = (call.operand(0)?, call.operand(2)?, call.dims()?);
    let axis = position(call.int("axis", -1), dims.len())?;
    let (depth, inner) = (dims[axis], strides(dims)[axis]);
    if depth == 0 || indices.rank() == 0 {
        return None;
    }
    let hot = |at: usize| {
        let whole =
            || indices.exact_float(at).filter(|index| index.fract() == 0.0).map(|index| index as i128);
        let index = indices.int(at).or_else(whole)?;
        Some(position(index, depth))
    };
    let value = |at: usize| {
        let hot = hot(at / (inner * depth) * inner + at % inner);
        hot.map_or(OUTSIDE, |hot| usize::from(hot == Some(at / inner % depth)))
    };
    values.take(dims, (0..indices.count().checked_mul(depth)?).map(value))
}

/// A key that sorts as the element does. `None` for a NaN, or a float that is in doubt.
fn sort_key(operand: &Array, at: usize) -> Option<i128> {
    operand.int(at).or_else(|| {
        let float = operand.exact_float(at).filter(|float| !float.is_nan())?;
        let magnitude = i128::from(float.abs().to_bits());
        Some(if float < 0.0 { -magnitude } else { magnitude })
    })
}

/// Shows `visit` each row along an axis: its first place, and the key and coordinate of each element.
fn each_row(
    operand: &Array,
    along: usize,
    mut visit: impl FnMut(usize, Vec<(i128, usize)>) -> Option<()>,
) -> Option<()> {
    let (mut rows, strides) = (operand.dims().to_vec(), strides(operand.dims()));
    let length = std::mem::replace(&mut rows[along], 1);
    for start in offsets(&rows, |axis, at| at * strides[axis]) {
        let key = |at: usize| Some((sort_key(operand, start + at * strides[along])?, at));
        visit(start, (0..length).map(key).collect::<Option<_>>()?)?;
    }
    Some(())
}

pub fn arg_max(call: &Call) -> Option<Array> {
    arg_extreme(call, Ordering::Greater)
}

pub fn arg_min(call: &Call) -> Option<Array> {
    arg_extreme(call, Ordering::Less)
}

fn arg_extreme(call: &Call, wanted: Ordering) -> Option<Array> {
    let (takes_last, mut result) = (call.flag("select_last_index", false)?, call.result()?);
    let sign = wanted as i128;
    each_row(call.operand(0)?, call.axis(0)?, |_, row| {
        let best = row.iter().max_by_key(|&&(key, at)| (sign * key, if takes_last { at } else { !at }))?;
        result.push_int(best.1 as i128)
    })?;
    result.finish()
}

pub fn top_k(call: &Call) -> Option<Array> {
    let (operand, along, dims) = (call.operand(0)?, call.axis(-1)?, call.dims()?);
    let sign = if call.flag("largest", true)? { -1 } else { 1 };
    if !call.flag("sorted", true)? {
        return None;
    }
    let mut chosen = HashMap::default();
    each_row(operand, along, |start, mut row| {
        row.sort_unstable_by_key(|&(key, at)| (sign * key, at));
        chosen.insert(start, row.get(..dims[along])?.iter().map(|&(_, at)| at).collect_vec());
        Some(())
    })?;
    let (strides, mut result) = (strides(operand.dims()), call.result()?);
    let starts = offsets(dims, |axis, at| if axis == along { 0 } else { at * strides[axis] });
    for (start, rank) in starts.zip(offsets(dims, |axis, at| if axis == along { at } else { 0 })) {
        let at = chosen.get(&start)?[rank];
        if call.task.output == 0 {
            result.push_from(operand, start + at * strides[along])?;
        } else {
            result.push_int(at as i128)?;
        }
    }
    result.finish()
}
