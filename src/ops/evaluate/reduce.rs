//! Operators that combine the elements along axes.

use super::{
    Call,
    arithmetic::{EXACT_IN_FLOAT64, extreme, fits},
    elementwise::propagate,
    epsilon, position,
    sum::{Sum, product},
    working,
};
use crate::tensor::{
    DType,
    array::{Array, Estimate, offsets, strides},
};
use itertools::Itertools;
use std::cmp::Ordering;

/// The places of each group of elements that differ only on the chosen axes.
pub(super) fn groups(dims: &[usize], is_chosen: impl Fn(usize) -> bool) -> impl Iterator<Item = Vec<usize>> {
    let strides = strides(dims);
    let places = |chosen: bool| {
        let sizes = (0..dims.len()).map(|axis| if is_chosen(axis) == chosen { dims[axis] } else { 1 });
        offsets(&sizes.collect_vec(), |axis, at| at * strides[axis]).collect_vec()
    };
    let members = places(true);
    places(false).into_iter().map(move |start| members.iter().map(|member| start + member).collect())
}

pub(super) fn floats(operand: &Array, places: &[usize]) -> Option<Vec<Estimate>> {
    places.iter().map(|&at| operand.float(at)).collect()
}

fn reduce(
    call: &Call,
    of_ints: &dyn Fn(&[i128]) -> Option<i128>,
    of_floats: &dyn Fn(&[Estimate], DType) -> Option<Estimate>,
) -> Option<Array> {
    let (operand, dtype, mut result) = (call.operand(0)?, call.task.dtype, call.result()?);
    let axes = call.axes(if call.flag("noop_with_empty_axes", false)? { 0 } else { operand.rank() })?;
    // Runtimes differ on a reduction of no elements, and on what is left to do without axes.
    if operand.count() == 0 || (axes.is_empty() && operand.rank() > 0) {
        return None;
    }
    for group in groups(operand.dims(), |axis| axes.contains(&axis)) {
        if dtype.is_float() {
            result.push_float(of_floats(&floats(operand, &group)?, dtype)?)?;
        } else {
            let ints: Vec<_> = group.iter().map(|&at| operand.int(at)).collect::<Option<_>>()?;
            result.push_int(of_ints(&ints)?)?;
        }
    }
    result.finish()
}

/// Runtimes differ on a sum of integers that overflows, so no part of it may.
pub(super) fn int_sum(terms: impl Iterator<Item = Option<i128>>, dtype: DType) -> Option<i128> {
    let (mut total, mut magnitude) = (0, 0i128);
    for term in terms {
        magnitude = magnitude.checked_add(term?.abs()).filter(|&magnitude| magnitude <= EXACT_IN_FLOAT64)?;
        total += term?;
    }
    fits(magnitude, dtype).then_some(total)
}

pub(super) fn float_sum(terms: impl Iterator<Item = Estimate>, dtype: DType) -> Option<Estimate> {
    let mut sum = Sum::new(dtype);
    terms.for_each(|term| sum.add(term));
    sum.total()
}

/// A function of a rounded value, which kernels compute to a few units of the last place.
pub(super) fn roughly(x: Estimate, dtype: DType, function: impl Fn(f64) -> f64) -> Option<Estimate> {
    propagate(x, Estimate::default(), &|x, _| {
        let value = Some(function(x)).filter(|value| value.is_finite())?;
        Some(Estimate { value, error: 4.0 * epsilon(dtype) * value.abs() })
    })
}

pub fn sum(call: &Call) -> Option<Array> {
    let of_ints = |all: &[i128]| int_sum(all.iter().map(|&x| Some(x)), call.task.dtype);
    reduce(call, &of_ints, &signed_sum)
}

/// A sum of -0 alone is 0 or -0, by where the kernel starts.
fn signed_sum(all: &[Estimate], dtype: DType) -> Option<Estimate> {
    let is_negative_zero = all.iter().all(|x| x.value == 0.0 && x.value.is_sign_negative());
    if is_negative_zero { None } else { float_sum(all.iter().copied(), dtype) }
}

pub(super) fn average(all: &[Estimate], dtype: DType) -> Option<Estimate> {
    let (total, count) = (signed_sum(all, dtype)?, all.len() as f64);
    let value = total.value / count;
    // A kernel divides, or multiplies by a rounded reciprocal.
    let own = if all.len().is_power_of_two() { 0.0 } else { epsilon(dtype) * value.abs() };
    Some(Estimate { value, error: total.error / count + own })
}

pub fn mean(call: &Call) -> Option<Array> {
    let of_ints =
        |all: &[i128]| Some(int_sum(all.iter().map(|&x| Some(x)), call.task.dtype)? / all.len() as i128);
    reduce(call, &of_ints, &average)
}

pub fn l1(call: &Call) -> Option<Array> {
    let of_ints = |all: &[i128]| int_sum(all.iter().map(|x| Some(x.abs())), call.task.dtype);
    reduce(call, &of_ints, &|all, dtype| {
        float_sum(all.iter().map(|x| Estimate { value: x.value.abs(), ..*x }), dtype)
    })
}

pub(super) fn squares(all: &[Estimate], dtype: DType) -> Option<Estimate> {
    float_sum(all.iter().map(|&x| product(x, x)), dtype)
}

pub fn sum_square(call: &Call) -> Option<Array> {
    reduce(call, &|all| int_sum(all.iter().map(|&x| x.checked_mul(x)), call.task.dtype), &squares)
}

pub fn l2(call: &Call) -> Option<Array> {
    reduce(call, &|_| None, &|all, dtype| {
        let total = squares(all, dtype)?;
        let value = total.value.sqrt();
        Some(Estimate { value, error: if total.error == 0.0 { 0.0 } else { total.error / value } })
    })
}

pub fn log_sum(call: &Call) -> Option<Array> {
    reduce(call, &|_| None, &|all, dtype| roughly(float_sum(all.iter().copied(), dtype)?, dtype, libm::log))
}

pub fn prod(call: &Call) -> Option<Array> {
    let of_ints = |all: &[i128]| {
        let is_held = |product: &i128| product.abs() <= EXACT_IN_FLOAT64 && fits(*product, call.task.dtype);
        all.iter().try_fold(1i128, |product, &x| product.checked_mul(x).filter(is_held))
    };
    reduce(call, &of_ints, &|all, dtype| {
        let total = all.iter().copied().reduce(product)?;
        // No order of the factors may overflow or vanish.
        let span: f64 = all.iter().filter(|x| x.value != 0.0).map(|x| libm::log2(x.value.abs()).abs()).sum();
        let is_whole = span < 24.0 && all.iter().all(|x| x.value.fract() == 0.0);
        let roundings = if is_whole || all.len() <= 2 { 0.0 } else { all.len() as f64 };
        let error = total.error + roundings * epsilon(dtype) * total.value.abs();
        (span < 120.0).then_some(Estimate { error, ..total })
    })
}

pub(super) fn extreme_of(all: &[Estimate], wanted: Ordering) -> Option<Estimate> {
    // Kernels differ in whether they pass on a NaN.
    let mut values = all.iter().map(|x| Some(x.value).filter(|value| !value.is_nan()));
    let first = values.next()??;
    let value = values.try_fold(first, |best, next| extreme(best, next?, wanted))?;
    Some(Estimate { value, error: all.iter().map(|x| x.error).fold(0.0, f64::max) })
}

pub fn max(call: &Call) -> Option<Array> {
    reduce(call, &|all| all.iter().copied().max(), &|all, _| extreme_of(all, Ordering::Greater))
}

pub fn min(call: &Call) -> Option<Array> {
    reduce(call, &|all| all.iter().copied().min(), &|all, _| extreme_of(all, Ordering::Less))
}

pub(super) fn result_of(call: &Call, floats: Vec<Estimate>) -> Option<Array> {
    let mut result = call.result()?;
    floats.into_iter().try_for_each(|float| result.push_float(float))?;
    result.finish()
}

/// The terms are added in order, which leaves one way to round them.
pub fn cumulative_sum(call: &Call) -> Option<Array> {
    let (operand, dtype) = (call.operand(0)?, call.task.dtype);
    let along = position(call.operand(1)?.int(0)?, operand.rank())?;
    let (is_exclusive, is_reversed) = (call.flag("exclusive", false)?, call.flag("reverse", false)?);
    let (mut ints, mut floats) = (Vec::new(), Vec::new());
    if dtype.is_float() {
        floats.resize(operand.count(), Estimate::default());
    } else {
        ints.resize(operand.count(), 0);
    }
    for mut row in groups(operand.dims(), |axis| axis == along) {
        if is_reversed {
            row.reverse();
        }
        let (mut int_total, mut float_total) = (0, if is_exclusive { 0.0 } else { -0.0 });
        for (&from, &to) in row.iter().zip(row.iter().skip(is_exclusive.into())) {
            if dtype.is_float() {
                float_total = working(float_total + operand.exact_float(from)?, dtype);
                floats[to] = float_total.into();
            } else {
                int_total += operand.int(from)?;
                ints[to] = int_total;
            }
        }
    }
    if dtype.is_float() {
        return result_of(call, floats);
    }
    let mut result = call.result()?;
    ints.into_iter().try_for_each(|int| result.push_int(int))?;
    result.finish()
}
