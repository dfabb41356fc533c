//! Applies a function at each position of broadcast operands, and carries their errors through it.

use super::Call;
use crate::tensor::array::{Array, Estimate, broadcast_strides, offsets};

/// Within a greater error a function may turn around, so that its values at the ends are no bound.
const MAX_ERROR: f64 = 1.0 / 16.0;

/// For each position in `dims`, its place in an operand that is stretched to them.
pub fn stretched(operand: &Array, dims: &[usize]) -> Option<impl Iterator<Item = usize>> {
    let strides = broadcast_strides(operand.dims(), dims)?;
    Some(offsets(dims, move |axis, at| at * strides[axis]))
}

/// The places in the two operands for each element of the result. A sole operand stands for both.
fn pairs<'a>(call: &Call<'a>) -> Option<(&'a Array, &'a Array, impl Iterator<Item = (usize, usize)>)> {
    let (left, dims) = (call.operand(0)?, call.dims()?);
    let right = call.operand(1).unwrap_or(left);
    Some((left, right, stretched(left, dims)?.zip(stretched(right, dims)?)))
}

pub fn map_int(call: &Call, function: &dyn Fn(i128) -> Option<i128>) -> Option<Array> {
    let (operand, mut result) = (call.operand(0)?, call.result()?);
    for at in 0..operand.count() {
        result.push_int(function(operand.int(at)?)?)?;
    }
    result.finish()
}

pub fn zip_ints(call: &Call, function: &dyn Fn(i128, i128) -> Option<i128>) -> Option<Array> {
    let ((left, right, places), mut result) = (pairs(call)?, call.result()?);
    for (a, b) in places {
        result.push_int(function(left.int(a)?, right.int(b)?)?)?;
    }
    result.finish()
}

/// For a continuous function, which gives its result before rounding.
pub fn map_float(call: &Call, function: &dyn Fn(f64) -> Option<Estimate>) -> Option<Array> {
    let (operand, mut result) = (call.operand(0)?, call.result()?);
    for at in 0..operand.count() {
        result.push_float(propagate(operand.float(at)?, Estimate::default(), &|x, _| function(x))?)?;
    }
    result.finish()
}

/// [`map_float`] for two operands. An integer on the right counts as a float.
pub fn zip_floats(call: &Call, function: &dyn Fn(f64, f64) -> Option<Estimate>) -> Option<Array> {
    let ((left, right, places), mut result) = (pairs(call)?, call.result()?);
    for (a, b) in places {
        let b = right.float(b).or_else(|| Some((right.int(b)? as f64).into()))?;
        result.push_float(propagate(left.float(a)?, b, function)?)?;
    }
    result.finish()
}

/// For a function that jumps. `step` tells between which jumps its operands are, and must be monotonic in each.
/// `None` if their errors leave that open.
pub fn decide<Step: PartialEq>(a: Estimate, b: Estimate, step: impl Fn(f64, f64) -> Step) -> Option<Step> {
    let answer = step(a.value, b.value);
    corners(a, b).all(|(a, b)| step(a, b) == answer).then_some(answer)
}

/// A comparison, where `None` is the order of a NaN.
pub fn compare(call: &Call, holds: fn(Option<std::cmp::Ordering>) -> bool) -> Option<Array> {
    if !call.operand(0)?.dtype().is_float() {
        return zip_ints(call, &|a, b| Some(holds(Some(a.cmp(&b))).into()));
    }
    let ((left, right, places), mut result) = (pairs(call)?, call.result()?);
    for (a, b) in places {
        let order = decide(left.float(a)?, right.float(b)?, |a, b| a.partial_cmp(&b))?;
        result.push_int(holds(order).into())?;
    }
    result.finish()
}

/// The function's value, with an error that covers its values for all operands within theirs.
pub fn propagate(
    a: Estimate,
    b: Estimate,
    function: &dyn Fn(f64, f64) -> Option<Estimate>,
) -> Option<Estimate> {
    if a.error.max(b.error) > MAX_ERROR {
        return None;
    }
    let mut result = function(a.value, b.value)?;
    for (a, b) in corners(a, b) {
        let corner = function(a, b)?;
        let is_same = corner.value == result.value || (corner.value.is_nan() && result.value.is_nan());
        let distance = if is_same { 0.0 } else { (corner.value - result.value).abs() };
        if !distance.is_finite() {
            return None;
        }
        result.error = result.error.max(distance + corner.error);
    }
    Some(result)
}

/// The extreme values of two operands. There are none if both are exact.
fn corners(a: Estimate, b: Estimate) -> impl Iterator<Item = (f64, f64)> {
    let end = |x: Estimate, side: f64| if x.error == 0.0 { x.value } else { x.value + side * x.error };
    let count = if a.error == 0.0 && b.error == 0.0 { 0 } else { 4 };
    let sides = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)];
    sides.into_iter().take(count).map(move |(left, right)| (end(a, left), end(b, right)))
}

/// Whether no element has an error that reaches 0, where a quotient or a power has its pole.
pub fn is_clear_of_zero(operand: &Array) -> bool {
    let mut floats = (0..operand.count()).map_while(|at| operand.float(at));
    operand.is_exact() || floats.all(|x| x.error == 0.0 || x.value.abs() > 2.0 * x.error)
}
