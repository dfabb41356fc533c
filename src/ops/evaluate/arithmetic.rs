//! Elementwise operators of several operands. Integers wrap around.
//!
//! Floats are computed in float64 and rounded once more. For `+ - * /` that gives the very float32 of IEEE 754.

use super::{
    Call, Task,
    elementwise::{compare, is_clear_of_zero, map_float, map_int, stretched, zip_floats, zip_ints},
    epsilon,
};
use crate::tensor::{
    DType,
    array::{Array, Estimate},
};
use itertools::izip;
use num_integer::Integer;
use std::cmp::Ordering;

/// ONNX Runtime takes some integers through a float64, which holds them up to here.
pub(super) const EXACT_IN_FLOAT64: i128 = 1 << 53;

fn on_numbers(
    call: &Call,
    ints: &dyn Fn(i128, i128) -> Option<i128>,
    floats: fn(f64, f64) -> f64,
) -> Option<Array> {
    if call.task.dtype.is_float() {
        zip_floats(call, &|a, b| Some(floats(a, b).into()))
    } else {
        zip_ints(call, ints)
    }
}

pub fn add(call: &Call) -> Option<Array> {
    on_numbers(call, &|a, b| Some(a + b), |a, b| a + b)
}

pub fn sub(call: &Call) -> Option<Array> {
    on_numbers(call, &|a, b| Some(a - b), |a, b| a - b)
}

pub fn mul(call: &Call) -> Option<Array> {
    on_numbers(call, &|a, b| Some(a.wrapping_mul(b)), |a, b| a * b)
}

pub fn div(call: &Call) -> Option<Array> {
    if !is_clear_of_zero(call.operand(1)?) {
        return None;
    }
    on_numbers(call, &|a, b| quotient(a, b, call.task.dtype), |a, b| a / b)
}

/// A processor traps on a divisor of 0, and on the least integer divided by -1.
fn quotient(a: i128, b: i128, dtype: DType) -> Option<i128> {
    a.checked_div(b).filter(|&quotient| fits(quotient, dtype))
}

pub(super) fn fits(value: i128, dtype: DType) -> bool {
    dtype.range().is_some_and(|range| (range.lo..=range.hi).contains(&value))
}

pub fn modulo(call: &Call) -> Option<Array> {
    let (dtype, is_truncated) = (call.task.dtype, call.flag("fmod", false)?);
    if dtype.is_float() && !(is_truncated && call.operands().all(Array::is_exact)) {
        return None;
    }
    let remainder = |a: i128, b: i128| {
        quotient(a, b, dtype)?;
        if !is_truncated {
            return Some(a.mod_floor(&b));
        }
        (a.abs().max(b.abs()) <= EXACT_IN_FLOAT64).then(|| a % b)
    };
    on_numbers(call, &remainder, |a, b| a % b)
}

pub fn pow(call: &Call) -> Option<Array> {
    let (dtype, exponents) = (call.task.dtype, call.operand(1)?);
    if !dtype.is_float() {
        return zip_ints(call, &|base, exponent| {
            let power = base.checked_pow(exponent.try_into().ok()?)?;
            (power.abs() <= EXACT_IN_FLOAT64 && fits(power, dtype)).then_some(power)
        });
    }
    if !is_clear_of_zero(call.operand(0)?) {
        return None;
    }
    zip_floats(call, &|base, exponent| {
        if exponent == 2.0 && exponents.count() == 1 {
            return Some((base * base).into());
        }
        let value = libm::pow(base, exponent);
        if !value.is_finite() || exponent == 0.0 || exponent == 1.0 {
            return Some(value.into());
        }
        // A runtime multiplies for a square or a cube. A C library's float32 power is all but correctly rounded.
        let is_product = exponent == 2.0 || exponent == 3.0;
        let is_moderate = dtype != DType::Float64 && (1e-9..1e9).contains(&value.abs());
        let units = if is_moderate && !is_product { 1.0 / 128.0 } else { 2.0 };
        let is_whole = base.fract() == 0.0 && exponent.fract() == 0.0 && (1.0..=16e6).contains(&value.abs());
        Some(Estimate { value, error: if is_whole { 0.0 } else { units * epsilon(dtype) * value.abs() } })
    })
}

pub fn equal(call: &Call) -> Option<Array> {
    compare(call, |order| order.is_some_and(Ordering::is_eq))
}

pub fn less(call: &Call) -> Option<Array> {
    compare(call, |order| order.is_some_and(Ordering::is_lt))
}

pub fn less_or_equal(call: &Call) -> Option<Array> {
    compare(call, |order| order.is_some_and(Ordering::is_le))
}

pub fn greater(call: &Call) -> Option<Array> {
    compare(call, |order| order.is_some_and(Ordering::is_gt))
}

pub fn greater_or_equal(call: &Call) -> Option<Array> {
    compare(call, |order| order.is_some_and(Ordering::is_ge))
}

pub fn and(call: &Call) -> Option<Array> {
    zip_ints(call, &|a, b| Some(a & b))
}

pub fn or(call: &Call) -> Option<Array> {
    zip_ints(call, &|a, b| Some(a | b))
}

pub fn xor(call: &Call) -> Option<Array> {
    zip_ints(call, &|a, b| Some(a ^ b))
}

pub fn bit_shift(call: &Call) -> Option<Array> {
    let (bits, is_left) = (call.task.dtype.bits()?, call.text("direction", "") == "LEFT");
    zip_ints(call, &|value, places| {
        let places = u8::try_from(places).ok().filter(|&places| places < bits)?;
        Some(if is_left { value << places } else { value >> places })
    })
}

/// The lesser or the greater of two floats. A NaN wins. Runtimes differ in which of 0 and -0 they take.
pub(super) fn extreme(a: f64, b: f64, wanted: Ordering) -> Option<f64> {
    match a.partial_cmp(&b) {
        None => Some(if a.is_nan() { a } else { b }),
        Some(Ordering::Equal) => (a.to_bits() == b.to_bits()).then_some(a),
        Some(order) => Some(if order == wanted { a } else { b }),
    }
}

fn pick(call: &Call, wanted: Ordering) -> Option<Array> {
    if call.task.dtype.is_float() {
        zip_floats(call, &|a, b| Some(extreme(a, b, wanted)?.into()))
    } else {
        zip_ints(call, &|a, b| Some(if a.cmp(&b) == wanted { a } else { b }))
    }
}

/// Combines any number of operands from left to right.
fn chain(call: &Call, combine: fn(&Call) -> Option<Array>) -> Option<Array> {
    let mut result = call.operand(0)?.clone();
    for operand in call.operands().skip(1) {
        result = combine(&Call { task: call.task, operands: &[Some(result), Some(operand.clone())] })?;
    }
    Some(result)
}

pub fn min(call: &Call) -> Option<Array> {
    chain(call, |pair| pick(pair, Ordering::Less))
}

pub fn max(call: &Call) -> Option<Array> {
    chain(call, |pair| pick(pair, Ordering::Greater))
}

/// The sum of all operands. A runtime does not round it to float16 on the way.
fn running_sum(call: &Call) -> Option<Array> {
    let task = Task { may_stay_unrounded: true, ..call.task.clone() };
    chain(&Call { task: &task, operands: call.operands }, add)
}

pub fn sum(call: &Call) -> Option<Array> {
    if call.operands.len() > 2 { running_sum(call) } else { chain(call, add) }
}

/// ONNX Runtime multiplies by the rounded reciprocal of the count.
pub fn mean(call: &Call) -> Option<Array> {
    let share = super::working(1.0 / call.operands.len() as f64, call.task.dtype);
    map_float(&Call { task: call.task, operands: &[running_sum(call)] }, &|total| {
        Some((total * share).into())
    })
}

/// A bound that is left out is the last finite number, so it clips infinities.
pub fn clip(call: &Call) -> Option<Array> {
    let dtype = call.task.dtype;
    if !dtype.is_float() {
        let bound = |at, default| call.operand(at).map_or(Some(default), |bound| bound.int(0));
        let (least, greatest) = (bound(1, i128::MIN)?, bound(2, i128::MAX)?);
        return map_int(call, &|x| Some(x.max(least).min(greatest)));
    }
    let bound = |at, name, sign: f32| match call.operand(at) {
        Some(bound) => bound.exact_float(0).filter(|bound| !bound.is_nan()),
        None if dtype == DType::Float64 && call.attribute(name).is_none() => Some(f64::from(sign) * f64::MAX),
        None => Some(call.float(name, sign * f32::MAX).into()),
    };
    let (least, greatest) = (bound(1, "min", -1.0)?, bound(2, "max", 1.0)?);
    map_float(call, &|x| {
        // The last finite number is that of the dtype in which the runtime computes.
        if x.is_infinite() && dtype.bits() == Some(16) {
            return None;
        }
        let raised = if x < least { least } else { x };
        Some(if raised > greatest { greatest } else { raised }.into())
    })
}

pub fn prelu(call: &Call) -> Option<Array> {
    on_numbers(call, &|x, slope| Some(if x > 0 { x } else { x.wrapping_mul(slope) }), |x, slope| {
        if x >= 0.0 { x } else { x * slope }
    })
}

pub fn choose(call: &Call) -> Option<Array> {
    let (conditions, yes, no, dims) = (call.operand(0)?, call.operand(1)?, call.operand(2)?, call.dims()?);
    let is_negative_zero = |x: Estimate| x.value == 0.0 && x.value.is_sign_negative();
    let repeats = |operand: &Array| {
        let innermost = dims.iter().rev().position(|&size| size > 1);
        innermost.is_some_and(|axis| operand.dims().iter().rev().nth(axis).is_none_or(|&size| size == 1))
    };
    // ONNX Runtime turns a -0 into 0 on one side, which is the first unless it alone varies along a row.
    let loses_sign = !(repeats(conditions) && repeats(no) && !repeats(yes));
    let mut result = call.result()?;
    for (at, a, b) in izip!(stretched(conditions, dims)?, stretched(yes, dims)?, stretched(no, dims)?) {
        let holds = conditions.int(at)? != 0;
        let (chosen, at) = if holds { (yes, a) } else { (no, b) };
        if holds == loses_sign && chosen.float(at).is_some_and(is_negative_zero) {
            result.push_float(Estimate { value: 0.0, ..chosen.float(at)? })?;
        } else {
            result.push_from(chosen, at)?;
        }
    }
    result.finish()
}
