//! Bounds of functions of one operand.

use super::{Bounds, Call, Range, Scale, arithmetic::power};
use itertools::Itertools;

/// The logarithm of the least float32, without its sign.
const DEEPEST_LOG: f64 = 104.0;

/// The estimate of `function(x)`, from its values where the elements of `x` typically are.
fn estimate(x: Bounds, function: impl Fn(f64) -> f64) -> Scale {
    let signs = [(-1.0, x.likely.lo < 0.0), (1.0, x.likely.hi > 0.0 || x.likely.lo >= 0.0)];
    let signs = signs.into_iter().filter(|&(_, occurs)| occurs).map(|(sign, _)| sign).collect_vec();
    let at = |magnitude: f64| {
        signs.iter().map(move |sign| (sign * magnitude).max(x.likely.lo).min(x.likely.hi)).map(&function)
    };
    let ends = at(x.typical.least).chain(at(x.typical.peak)).map(f64::abs).collect_vec();
    Scale {
        least: ends.iter().copied().fold(f64::INFINITY, f64::min),
        rms: (at(x.typical.rms).map(|y| y * y).sum::<f64>() / signs.len() as f64).sqrt(),
        peak: ends.iter().copied().fold(0.0, f64::max),
    }
}

/// For a function that only rises or only falls.
pub fn monotone(call: &Call, function: impl Fn(f64) -> f64) -> Bounds {
    let x = call.bounds(0);
    Bounds::new(x.range.map(&function), estimate(x, function))
}

/// For a function that rises from a least value at 0 in both directions.
pub fn even(call: &Call, function: impl Fn(f64) -> f64) -> Bounds {
    let x = call.bounds(0);
    Bounds::new(x.range.abs().map(&function), estimate(x, function))
}

/// For a function that rounds to a neighbouring integer.
pub fn round(call: &Call) -> Bounds {
    let x = call.bounds(0);
    let typical = Scale { least: 0.0, rms: x.typical.rms.ceil(), peak: x.typical.peak.ceil() };
    Bounds::new(Range::new(x.range.lo.floor(), x.range.hi.ceil()), typical).integer_if(true)
}

/// For a function whose results are at most `magnitude`, and typically near it.
pub fn within(magnitude: f64) -> Bounds {
    Bounds::new(Range::within(magnitude), Scale::normal(magnitude / 2.0))
}

/// For a function whose results are 0, 1 or -1.
pub fn signs(_: &Call) -> Bounds {
    within(1.0).integer_if(true)
}

/// For `x * gate(x)` with a gate from 0 to 1, as Gelu is. A second operand is added to `x` first.
pub fn gated(call: &Call) -> Bounds {
    let x = call.bounds(0).plus(call.or_zero(1));
    Bounds::new(x.range.with_zero(), Scale { peak: x.typical.peak, ..estimate(x, |x| x.max(x / 8.0)) })
}

pub fn abs(call: &Call) -> Bounds {
    let x = call.bounds(0);
    Bounds {
        range: x.range.abs(),
        likely: x.likely.abs(),
        envelope: call.envelope_of(0, 1.0),
        ..x.shuffled()
    }
}

pub fn neg(call: &Call) -> Bounds {
    call.bounds(0).negated()
}

pub fn sqrt(call: &Call) -> Bounds {
    power(call, 0.5)
}

pub fn reciprocal(call: &Call) -> Bounds {
    power(call, -1.0)
}

pub fn relu(call: &Call) -> Bounds {
    let (x, function) = (call.bounds(0), |x: f64| x.max(0.0));
    monotone(call, function).likely_within(x.likely.map(function)).integer_if(x.is_integer)
}

pub fn leaky_relu(call: &Call) -> Bounds {
    let (x, slope) = (call.bounds(0), call.float("alpha", 0.01));
    let function = |x: f64| if x < 0.0 { slope * x } else { x };
    Bounds::new(x.range.map(function).with_zero(), estimate(x, function))
}

/// Elu and Selu, with the defaults of their attributes.
pub fn elu(call: &Call, alpha: f64, gamma: f64) -> Bounds {
    let (x, alpha, gamma) = (call.bounds(0), call.float("alpha", alpha), call.float("gamma", gamma));
    let function = |x: f64| gamma * if x < 0.0 { alpha * x.exp_m1() } else { x };
    Bounds::new(x.range.map(function).with_zero(), estimate(x, function))
}

pub fn sigmoid(call: &Call) -> Bounds {
    monotone(call, |x| 1.0 / (1.0 + (-x).exp()))
}

pub fn hard_sigmoid(call: &Call) -> Bounds {
    let (alpha, beta) = (call.float("alpha", 0.2), call.float("beta", 0.5));
    monotone(call, |x| (alpha * x + beta).clamp(0.0, 1.0))
}

pub fn softplus(call: &Call) -> Bounds {
    monotone(call, |x| x.max(0.0) + (-x.abs()).exp().ln_1p())
}

/// For an odd function that stays within 1, and within `1.13 * x`, as Erf and Softsign do.
pub fn squashed(call: &Call) -> Bounds {
    let steeper = monotone(call, |x| (1.13 * x).clamp(-1.0, 1.0));
    Bounds::new(steeper.range.with_zero(), steeper.typical)
}

pub fn sin(call: &Call) -> Bounds {
    let x = call.bounds(0);
    Bounds::new(Range::within(x.range.magnitude().min(1.0)), Scale { least: 0.0, ..x.typical })
}

pub fn log(call: &Call) -> Bounds {
    let x = call.bounds(0);
    let range = x.range.clamp(Range::NOT_NEGATIVE).map(f64::ln);
    let depth = |x: f64| x.ln().abs().min(DEEPEST_LOG);
    let peak = depth(x.typical.least).max(depth(x.typical.peak));
    Bounds::new(range, Scale { peak, ..Scale::normal(depth(x.typical.rms).max(peak / 8.0)) })
}
