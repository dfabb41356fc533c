//! Elementwise operators of one operand.

use super::{
    Call,
    elementwise::{decide, is_clear_of_zero, map_float, map_int},
    epsilon, working,
};
use crate::tensor::array::{Array, Estimate};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

fn exactly(call: &Call, ints: fn(i128) -> i128, floats: fn(f64) -> f64) -> Option<Array> {
    if call.task.dtype.is_float() {
        map_float(call, &|x| Some(floats(x).into()))
    } else {
        map_int(call, &|x| Some(ints(x)))
    }
}

pub fn abs(call: &Call) -> Option<Array> {
    exactly(call, i128::abs, f64::abs)
}

pub fn neg(call: &Call) -> Option<Array> {
    exactly(call, |x| -x, |x| -x)
}

pub fn relu(call: &Call) -> Option<Array> {
    exactly(call, |x| x.max(0), |x| if x < 0.0 { 0.0 } else { x })
}

pub fn leaky_relu(call: &Call) -> Option<Array> {
    let alpha = f64::from(call.float("alpha", 0.01));
    map_float(call, &|x| Some(if x >= 0.0 { x } else { alpha * x }.into()))
}

pub fn not(call: &Call) -> Option<Array> {
    map_int(call, &|x| Some(1 - x))
}

pub fn bitwise_not(call: &Call) -> Option<Array> {
    map_int(call, &|x| Some(!x))
}

pub fn sqrt(call: &Call) -> Option<Array> {
    map_float(call, &|x| Some(x.sqrt().into()))
}

pub fn reciprocal(call: &Call) -> Option<Array> {
    if !is_clear_of_zero(call.operand(0)?) {
        return None;
    }
    map_float(call, &|x| Some(x.recip().into()))
}

/// For a function that rises in steps.
fn stepwise(call: &Call, function: fn(f64) -> f64) -> Option<Array> {
    let (operand, mut result) = (call.operand(0)?, call.result()?);
    for at in 0..operand.count() {
        let bits = decide(operand.float(at)?, Estimate::default(), |x, _| function(x).to_bits())?;
        result.push_float(f64::from_bits(bits).into())?;
    }
    result.finish()
}

pub fn floor(call: &Call) -> Option<Array> {
    stepwise(call, f64::floor)
}

pub fn ceil(call: &Call) -> Option<Array> {
    stepwise(call, f64::ceil)
}

pub fn round(call: &Call) -> Option<Array> {
    stepwise(call, f64::round_ties_even)
}

pub fn sign(call: &Call) -> Option<Array> {
    if !call.task.dtype.is_float() {
        return map_int(call, &|x| Some(x.signum()));
    }
    stepwise(call, |x| if x == 0.0 { 0.0 } else { x.signum() })
}

/// A float with an error is finite, so these tests are never in doubt.
fn test(call: &Call, holds: &dyn Fn(f64) -> bool) -> Option<Array> {
    let (operand, mut result) = (call.operand(0)?, call.result()?);
    for at in 0..operand.count() {
        result.push_int(holds(operand.float(at)?.value).into())?;
    }
    result.finish()
}

pub fn is_nan(call: &Call) -> Option<Array> {
    test(call, &f64::is_nan)
}

pub fn is_inf(call: &Call) -> Option<Array> {
    let (positive, negative) = (call.flag("detect_positive", true)?, call.flag("detect_negative", true)?);
    test(call, &|x| (positive && x == f64::INFINITY) || (negative && x == f64::NEG_INFINITY))
}

/// How close the kernels of runtimes come to a function, in units of the last place.
#[derive(Clone, Copy)]
enum Accuracy {
    /// Of the result.
    Relative(f64),
    /// Of the result or of 1, whichever is greater.
    Absolute(f64),
}

fn estimate(call: &Call, x: f64, value: f64, accuracy: Accuracy) -> Estimate {
    let dtype = call.task.dtype;
    if !value.is_finite() || (x == 0.0 && (value == 0.0 || value == 1.0)) {
        return value.into();
    }
    let error = match accuracy {
        // Kernels may flush the smallest floats to 0.
        Accuracy::Relative(units) => units * epsilon(dtype) * value.abs() + f64::from(f32::MIN_POSITIVE),
        Accuracy::Absolute(units) => units * epsilon(dtype) * value.abs().max(1.0),
    };
    Estimate { value, error }
}

/// For a function whose last bits are up to the kernel.
fn approximately(call: &Call, accuracy: Accuracy, function: &dyn Fn(f64) -> f64) -> Option<Array> {
    map_float(call, &|x| Some(estimate(call, x, function(x), accuracy)))
}

/// For a function of the C library that kernels compute in the usual way.
pub fn library(call: &Call, function: fn(f64) -> f64) -> Option<Array> {
    approximately(call, Accuracy::Relative(4.0), &function)
}

pub fn exp(call: &Call) -> Option<Array> {
    approximately(call, Accuracy::Relative(1.25), &libm::exp)
}

/// Kernels multiply a float's exponent by ln 2, so they agree on the small powers of two.
/// The buckets of relative positions have their borders there.
pub fn log(call: &Call) -> Option<Array> {
    map_float(call, &|x| {
        let (mantissa, exponent) = libm::frexp(x);
        if mantissa == 0.5 && (exponent - 1).abs() <= 12 {
            return Some(working(libm::log(x), call.task.dtype).into());
        }
        Some(estimate(call, x, libm::log(x), Accuracy::Relative(3.0)))
    })
}

pub fn sin(call: &Call) -> Option<Array> {
    approximately(call, Accuracy::Absolute(2.0), &libm::sin)
}

pub fn cos(call: &Call) -> Option<Array> {
    approximately(call, Accuracy::Absolute(2.0), &libm::cos)
}

/// An error could reach across a pole.
pub fn tan(call: &Call) -> Option<Array> {
    if call.operand(0)?.is_exact() { library(call, libm::tan) } else { None }
}

/// For an activation, which kernels approximate by a polynomial or put together from other functions.
/// Runtimes differ on infinities.
fn activation(call: &Call, function: &dyn Fn(f64) -> f64) -> Option<Array> {
    map_float(call, &|x| x.is_finite().then(|| estimate(call, x, function(x), Accuracy::Absolute(8.0))))
}

pub fn tanh(call: &Call) -> Option<Array> {
    activation(call, &libm::tanh)
}

pub fn erf(call: &Call) -> Option<Array> {
    activation(call, &libm::erf)
}

pub fn sigmoid(call: &Call) -> Option<Array> {
    activation(call, &|x| 1.0 / (1.0 + libm::exp(-x)))
}

pub fn softplus(call: &Call) -> Option<Array> {
    activation(call, &|x| x.max(0.0) + libm::log1p(libm::exp(-x.abs())))
}

pub fn softsign(call: &Call) -> Option<Array> {
    activation(call, &|x| x / (1.0 + x.abs()))
}

pub fn elu(call: &Call) -> Option<Array> {
    let alpha = f64::from(call.float("alpha", 1.0));
    activation(call, &|x| if x >= 0.0 { x } else { alpha * libm::expm1(x) })
}

pub fn hard_sigmoid(call: &Call) -> Option<Array> {
    let (alpha, beta) = (f64::from(call.float("alpha", 0.2)), f64::from(call.float("beta", 0.5)));
    activation(call, &|x| (alpha * x + beta).clamp(0.0, 1.0))
}

pub fn hard_swish(call: &Call) -> Option<Array> {
    activation(call, &|x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0))
}

pub fn gelu(call: &Call) -> Option<Array> {
    if call.text("approximate", "none") == "tanh" {
        activation(call, &|x| 0.5 * x * (1.0 + libm::tanh(FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x))))
    } else {
        activation(call, &|x| 0.5 * x * (1.0 + libm::erf(x * FRAC_1_SQRT_2)))
    }
}
