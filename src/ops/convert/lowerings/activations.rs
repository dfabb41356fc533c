//! Activations and other functions of one element. Floats of 16 bits are computed in float32.

use crate::ops::convert::prelude::*;
use std::f64::consts::{FRAC_2_PI, SQRT_2};

pub const RELU: Forms = lowered(|draft| one(draft.input(0)?.max(0))).widened(Widening::Values);
pub const GELU: Forms = lowered(|draft| in_float32(&draft, |x| gelu(&draft, x)));
pub const GE_GLU: Forms = lowered(|draft| gated(&draft, |x| gelu(&draft, x)));
pub const SWISH: Forms = lowered(|draft| in_float32(&draft, |x| swish(&draft, x)));
pub const SWI_GLU: Forms = lowered(|draft| gated(&draft, |x| swish(&draft, x)));
pub const MISH: Forms = lowered(|draft| in_float32(&draft, |x| x * x.apply(Op::Softplus).apply(Op::Tanh)));
pub const HARD_SWISH: Forms = lowered(|draft| in_float32(&draft, hard_swish));
pub const CELU: Forms = lowered(|draft| in_float32(&draft, |x| celu(&draft, x)));
pub const THRESHOLDED_RELU: Forms = Forms::steps(&[step(10)]).lowered(thresholded_relu);
pub const SHRINK: Forms = lowered(shrink);
pub const LOG1P: Forms = lowered(|draft| in_float32(&draft, log1p));
pub const EXPM1: Forms = lowered(|draft| in_float32(&draft, expm1));

fn in_float32<'b>(draft: &Draft<'b>, function: impl FnOnce(Value<'b>) -> Value<'b>) -> Converted<'b> {
    let x = draft.input(0)?;
    one(function(x.widened()?).cast(x.dtype()?))
}

fn gated<'b>(draft: &Draft<'b>, activation: impl FnOnce(Value<'b>) -> Value<'b>) -> Converted<'b> {
    let value = draft.input(1)?.widened()?;
    in_float32(draft, |gate| activation(gate) * value)
}

/// In an order that toolchains recognize and fuse again. Halving first keeps the largest floats finite.
fn gelu<'b>(draft: &Draft<'b>, x: Value<'b>) -> Value<'b> {
    let curve = if draft.text("approximate") == Some("tanh") {
        ((x + x * (x * x) * 0.044_715) * FRAC_2_PI.sqrt()).apply(Op::Tanh)
    } else {
        (x / SQRT_2).apply(Op::Erf)
    };
    x * 0.5 * (curve + 1)
}

fn swish<'b>(draft: &Draft<'b>, x: Value<'b>) -> Value<'b> {
    let scaled = draft.float("alpha").filter(|&alpha| alpha != 1.0).map_or(x, |alpha| x * alpha);
    x * scaled.apply(Op::Sigmoid)
}

fn hard_swish(x: Value) -> Value {
    x * x.node(Op::HardSigmoid, &[]).with("alpha", 1.0 / 6.0).with("beta", 0.5).make()
}

fn celu<'b>(draft: &Draft<'b>, x: Value<'b>) -> Value<'b> {
    let alpha = draft.float("alpha").unwrap_or(1.0);
    x.max(0) + (((x / alpha).apply(Op::Exp) - 1) * alpha).min(0)
}

fn thresholded_relu(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    one(x.scalar(0.0).replaced_where(x.greater(draft.float("alpha").unwrap_or(1.0)), x))
}

fn shrink(draft: Draft) -> Converted {
    let (x, bias, limit) =
        (draft.input(0)?, draft.float("bias").unwrap_or(0.0), draft.float("lambd").unwrap_or(0.5));
    if !x.dtype()?.is_float() {
        return refuse("came with opset 9");
    }
    one(x.scalar(0.0).replaced_where(x.greater(limit), x - bias).replaced_where(x.less(-limit), x + bias))
}

/// The quotient makes up for the rounding of `1 + x`.
pub(super) fn log1p(x: Value) -> Value {
    let sum = x + 1;
    let corrected = sum.apply(Op::Log) * (x / (sum - 1));
    corrected.replaced_where(sum.equals(1) | sum.equals(f64::INFINITY), x)
}

/// The quotient makes up for the rounding of `exp(x)`. Far from 0 there is nothing to make up for.
fn expm1(x: Value) -> Value {
    let power = x.apply(Op::Exp);
    let plain = power - 1;
    let corrected = (plain * (x / power.apply(Op::Log))).replaced_where(power.equals(1), x);
    plain.replaced_where(x.apply(Op::Abs).less(1), corrected)
}
