//! What is known of the size of one tensor's elements.

use super::{Range, range::times};

/// How far above their root mean square the greatest of many normal numbers lie.
pub(super) const PEAK_RATIO: f64 = 4.0;
/// How far below it the least of them lie.
const LEAST_RATIO: f64 = 4096.0;

/// A proved range, and an estimate for where that says too little, as it does after a few layers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// Holds for each element but a NaN on every run, apart from rounding errors.
    pub range: Range,
    /// An estimate, for inputs of about 1. It may warn of an overflow, but never rules one out.
    pub typical: Scale,
    /// An estimate of the range. It tells the sign where an offset decides that.
    pub likely: Range,
    pub is_integer: bool,
    /// Whether the elements depend on the inputs or their sizes.
    pub varies: bool,
    /// Of a stored tensor: the greatest norms of its slices along the first axis, and along the last.
    pub slices: Option<[Norms; 2]>,
    /// Of a stored tensor: the least root mean square of a slice along its first, second or last axis, but for zeros.
    pub faintest_slice: f64,
    /// The least estimate of the root mean square on any trip of the loops around the tensor, but for zeros.
    pub faintest_trip: f64,
    /// Whether no element is negative, and those along the last axis add up to at most 1.
    pub is_distribution: bool,
    pub envelope: Option<Envelope>,
    pub work: Work,
}

/// Absolute values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub least: f64,
    /// The root mean square.
    pub rms: f64,
    pub peak: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Norms {
    pub l1: f64,
    pub l2: f64,
}

/// Ties a tensor to another tensor `x`, which is how a quotient by a norm gets its bound.
///
/// Each element is at least `factor * |x|^power` for each element of `x` that it broadcasts against.
/// With a negative power it is at most that, and not negative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Envelope {
    /// The [`Operand::id`](super::Operand::id) of `x`.
    pub of: usize,
    pub power: f64,
    pub factor: f64,
}

/// What happens inside the node that makes the tensor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// How many terms it adds up for one element, if it does and that is a fixed number.
    pub terms: Option<f64>,
    /// An estimate of its greatest intermediate result.
    pub peak: f64,
    /// An estimate of how many times larger than the rest a constant term is.
    pub offset: f64,
    /// Of a normalization: the greatest factor by which it enlarges a first operand that is tiny.
    pub gain: Option<f64>,
}

impl Scale {
    /// That of normal numbers.
    pub fn normal(rms: f64) -> Self {
        Self { least: rms / LEAST_RATIO, rms, peak: rms * PEAK_RATIO }
    }

    pub fn exactly(value: f64) -> Self {
        Self { least: value.abs(), rms: value.abs(), peak: value.abs() }
    }

    pub fn join(self, other: Self) -> Self {
        let least = self.least.min(other.least);
        Self { least, rms: self.rms.max(other.rms), peak: self.peak.max(other.peak) }
    }

    pub(super) fn times(self, other: Self) -> Self {
        let least = times(self.least, other.least);
        Self { least, rms: times(self.rms, other.rms), peak: times(self.peak, other.peak) }
    }

    pub(super) fn powf(self, power: f64) -> Self {
        let [least, rms, peak] = [self.least, self.rms, self.peak].map(|x| x.powf(power));
        Self { least: least.min(peak), rms, peak: least.max(peak) }
    }
}

impl Bounds {
    /// The estimate is moved into the range.
    pub fn new(range: Range, typical: Scale) -> Self {
        // `min` goes first, so that a NaN counts as too large.
        let inside = |x: f64| x.min(range.magnitude()).max(range.distance_from_zero());
        let peak = inside(typical.peak);
        let rms = inside(typical.rms).min(peak);
        Self {
            range,
            typical: Scale { least: inside(typical.least).min(rms), rms, peak },
            likely: Range::within(peak).clamp(range),
            is_integer: false,
            varies: false,
            slices: None,
            faintest_slice: f64::INFINITY,
            faintest_trip: f64::INFINITY,
            is_distribution: false,
            envelope: None,
            work: Work::default(),
        }
    }

    pub fn unbounded(typical: Scale) -> Self {
        Self::new(Range::ALL, typical)
    }

    pub fn constant(value: f64) -> Self {
        Self::new(Range::point(value), Scale::exactly(value)).integer_if(value.fract() == 0.0)
    }

    /// Moves the estimates into this range.
    pub(super) fn likely_within(self, likely: Range) -> Self {
        let likely = likely.clamp(self.likely);
        Self { likely, typical: Self::new(likely, self.typical).typical, ..self }
    }

    pub fn integer_if(self, is_integer: bool) -> Self {
        Self { is_integer, ..self }
    }

    /// What stays known when the elements are moved around, repeated or left out.
    pub fn shuffled(self) -> Self {
        Self { slices: None, is_distribution: false, envelope: None, work: Work::default(), ..self }
    }

    /// Each element is one of either.
    pub fn join(self, other: Self) -> Self {
        let joined = Self::new(self.range.hull(other.range), self.typical.join(other.typical));
        Self { varies: self.varies || other.varies, ..joined.integer_if(self.is_integer && other.is_integer) }
    }

    /// The one number that all elements are.
    pub(super) fn as_constant(self) -> Option<f64> {
        (self.range.lo == self.range.hi).then_some(self.range.lo)
    }
}
