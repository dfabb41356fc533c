//! Bounds of elementwise arithmetic on several operands.

use super::{
    Bounds, Call, Range, Scale,
    value::{Envelope, Work},
};

/// The least elements of a steady tensor, such as a mean of squares, are within this factor of the usual ones.
const STEADY_RATIO: f64 = 16.0;

impl Bounds {
    pub(super) fn plus(self, other: Self) -> Self {
        let (a, b) = (self.typical, other.typical);
        let rms = a.rms.hypot(b.rms);
        let can_cancel = !self.range.hull(other.range).has_one_sign();
        let margin = (a.least - 2.0 * b.rms).max(b.least - 2.0 * a.rms);
        let least = if can_cancel { Scale::normal(rms).least.max(margin) } else { a.least + b.least };
        let offset = match (self.varies, other.varies) {
            (true, false) if a.rms > 0.0 => b.rms / a.rms,
            (false, true) if b.rms > 0.0 => a.rms / b.rms,
            _ => 0.0,
        };
        Self {
            is_integer: self.is_integer && other.is_integer,
            varies: self.varies || other.varies,
            envelope: self.raised_by(other).or(other.raised_by(self)),
            work: Work { offset, ..Work::default() },
            ..Self::new(self.range + other.range, Scale { least, rms, peak: a.peak + b.peak })
                .likely_within(self.likely + other.likely)
        }
    }

    pub(super) fn times(self, other: Self) -> Self {
        Self {
            is_integer: self.is_integer && other.is_integer,
            varies: self.varies || other.varies,
            envelope: self.scaled_by(other).or(other.scaled_by(self)),
            ..Self::new(self.range * other.range, self.typical.times(other.typical))
                .likely_within(self.likely * other.likely)
        }
    }

    pub(super) fn negated(self) -> Self {
        Self { range: -self.range, likely: -self.likely, ..self.shuffled() }
    }

    pub(super) fn powf(self, power: f64) -> Self {
        let magnitudes = self.range.abs().map(|x| x.powf(power));
        // A fractional power of a negative number is NaN. That of -0 is odd too.
        let is_odd = power.rem_euclid(2.0) == 1.0;
        let can_be_negative = is_odd && (self.range.lo < 0.0 || (self.range.lo == 0.0 && power < 0.0));
        let range = if can_be_negative { Range::within(magnitudes.hi) } else { magnitudes };
        let raise = |x: Envelope| Envelope { power: x.power * power, factor: x.factor.powf(power), ..x };
        Self {
            is_integer: self.is_integer && power >= 0.0 && power.fract() == 0.0,
            varies: self.varies,
            envelope: self.envelope.map(raise),
            ..Self::new(range, self.typical.powf(power))
        }
    }

    /// The envelope, if it is one from below: a greater tensor then has it too.
    pub(super) fn lower_envelope(self) -> Option<Envelope> {
        self.envelope.filter(|envelope| envelope.power > 0.0)
    }

    fn raised_by(self, term: Self) -> Option<Envelope> {
        self.lower_envelope().filter(|_| term.range.lo >= 0.0)
    }

    fn scaled_by(self, factor: Self) -> Option<Envelope> {
        let (envelope, factor) = (self.envelope?, factor.as_constant().filter(|&x| x > 0.0)?);
        Some(Envelope { factor: envelope.factor * factor, ..envelope })
    }

    pub(super) fn max(self, other: Self) -> Self {
        let greater =
            self.either(other, self.range.max(other.range)).likely_within(self.likely.max(other.likely));
        Self { envelope: self.lower_envelope().or(other.lower_envelope()), ..greater }
    }

    pub(super) fn min(self, other: Self) -> Self {
        self.negated().max(other.negated()).negated()
    }

    /// The greater elements, within `range`. The estimate overlooks a limit that is far out, as the lowest float is,
    /// and one that only guards a steady tensor, as an epsilon under a variance does.
    fn either(self, other: Self, range: Range) -> Self {
        let is_idle = |limit: Self, x: Self| {
            let is_far_out = limit.range.hi < 0.0 && limit.typical.least > x.typical.peak;
            let is_steady = x.typical.least * STEADY_RATIO >= x.typical.rms && x.likely.hi > 0.0;
            is_far_out || (is_steady && range.lo >= 0.0 && limit.typical.peak < x.typical.least)
        };
        let typical = if is_idle(other, self) {
            self.typical
        } else if is_idle(self, other) {
            other.typical
        } else {
            self.typical.join(other.typical)
        };
        Self::new(range, typical).integer_if(self.is_integer && other.is_integer)
    }
}

fn fold(call: &Call, step: fn(Bounds, Bounds) -> Bounds) -> Bounds {
    (0..call.operands.len()).map(|at| call.enveloped(at)).reduce(step).unwrap_or(call.bounds(0))
}

pub fn add(call: &Call) -> Bounds {
    fold(call, Bounds::plus)
}

pub fn sub(call: &Call) -> Bounds {
    call.bounds(0).plus(call.bounds(1).negated())
}

pub fn mul(call: &Call) -> Bounds {
    if call.id(0) == call.id(1) {
        return power(call, 2.0);
    }
    let (a, b) = (call.bounds(0), call.bounds(1));
    normalized(call, 0, b).or(normalized(call, 1, a)).unwrap_or(a.times(b))
}

pub fn div(call: &Call) -> Bounds {
    let inverse = call.bounds(1).powf(-1.0);
    normalized(call, 0, inverse).unwrap_or(call.bounds(0).times(inverse))
}

/// The product of an operand with the inverse of its own norm.
fn normalized(call: &Call, at: usize, inverse: Bounds) -> Option<Bounds> {
    let envelope = inverse.envelope.filter(|x| Some(x.of) == call.id(at) && x.power == -1.0)?;
    let x = call.bounds(at);
    let range = (x.range * inverse.range.abs()).clamp(Range::within(envelope.factor));
    Some(Bounds::new(range, Scale::normal(x.typical.times(inverse.typical).rms)))
}

pub fn pow(call: &Call) -> Bounds {
    let (base, exponent) = (call.bounds(0), call.bounds(1));
    if let Some(exponent) = exponent.as_constant() {
        return power(call, exponent);
    }
    let magnitudes = (base.range.abs().map(f64::ln) * exponent.range).map(f64::exp);
    let range = if base.range.lo > 0.0 { magnitudes } else { Range::within(magnitudes.hi) };
    let [lo, hi] = [exponent.range.lo, exponent.range.hi]
        .map(|end| base.typical.powf(end.max(-exponent.typical.peak).min(exponent.typical.peak)));
    Bounds::new(range, lo.join(hi))
}

pub(super) fn power(call: &Call, exponent: f64) -> Bounds {
    let result = call.bounds(0).powf(exponent);
    let is_even = exponent > 0.0 && exponent % 2.0 == 0.0;
    Bounds { envelope: result.envelope.or(call.envelope_of(0, exponent).filter(|_| is_even)), ..result }
}

pub fn modulo(call: &Call) -> Bounds {
    let (a, b) = (call.bounds(0), call.bounds(1));
    let is_positive = a.range.lo >= 0.0 && b.range.lo >= 0.0;
    let range = if is_positive { b.range.with_zero() } else { Range::within(b.range.magnitude()) };
    Bounds::new(range, Scale { least: 0.0, ..b.typical }).integer_if(a.is_integer && b.is_integer)
}

pub fn max(call: &Call) -> Bounds {
    fold(call, Bounds::max)
}

pub fn min(call: &Call) -> Bounds {
    fold(call, Bounds::min)
}

pub fn clip(call: &Call) -> Bounds {
    let limit = |at: usize, name: &str| {
        call.optional(at).or(call.has_attribute(name).then(|| Bounds::constant(call.float(name, 0.0))))
    };
    let x = call.enveloped(0);
    let raised = limit(1, "min").map_or(x.shuffled(), |least| x.max(least));
    limit(2, "max").map_or(raised, |most| raised.min(most))
}

pub fn prelu(call: &Call) -> Bounds {
    let x = call.bounds(0);
    x.join(x.times(call.bounds(1)))
}

/// Each pair of elements is turned by an angle whose cosine and sine are operands.
pub fn rotary(call: &Call, cosines: usize) -> Bounds {
    let (x, turn) = (call.bounds(0), call.bounds(cosines).join(call.bounds(cosines + 1)));
    let gain = (2.0 * turn.range.magnitude()).max(1.0);
    Bounds::new(x.range * Range::within(gain), x.typical)
}

/// `(x - zero point) * scale`
pub fn dequantize(call: &Call) -> Bounds {
    let (x, scale) = (call.bounds(0), call.bounds(1));
    Bounds::new((x.range - call.or_zero(2).range) * scale.range, x.typical.times(scale.typical))
}

/// The second result is the scale, which spreads the operand over 255 steps.
pub fn dynamic_quantize(call: &Call) -> Bounds {
    if call.result != 1 {
        return Bounds::unbounded(Scale::normal(32.0));
    }
    Bounds::new(Range::NOT_NEGATIVE, Scale::exactly(call.bounds(0).typical.peak / 128.0))
}
