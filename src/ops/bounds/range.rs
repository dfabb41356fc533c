//! Intervals of real numbers.

use std::ops::{Add, Mul, Neg, Sub};

/// The numbers from `lo` to `hi`, both included. An infinite end is no bound.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub lo: f64,
    pub hi: f64,
}

impl Range {
    pub const ALL: Self = Self { lo: f64::NEG_INFINITY, hi: f64::INFINITY };
    pub const NOT_NEGATIVE: Self = Self { lo: 0.0, hi: f64::INFINITY };

    /// An end that is NaN, as `inf - inf` gives, is no bound.
    pub fn new(lo: f64, hi: f64) -> Self {
        Self { lo: lo.max(f64::NEG_INFINITY), hi: hi.min(f64::INFINITY) }
    }

    pub fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    pub fn within(magnitude: f64) -> Self {
        Self::new(-magnitude, magnitude)
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> f64 {
        self.lo.abs().max(self.hi.abs())
    }

    /// The least absolute value.
    pub fn distance_from_zero(self) -> f64 {
        self.lo.max(-self.hi).max(0.0)
    }

    pub fn has_one_sign(self) -> bool {
        self.lo >= 0.0 || self.hi <= 0.0
    }

    pub fn hull(self, other: Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// The range of the greater of two numbers.
    pub fn max(self, other: Self) -> Self {
        Self { lo: self.lo.max(other.lo), hi: self.hi.max(other.hi) }
    }

    pub fn with_zero(self) -> Self {
        self.hull(Self::point(0.0))
    }

    /// The nearest numbers in `other`, which is the intersection if there is one.
    pub fn clamp(self, other: Self) -> Self {
        self.map(|end| end.max(other.lo).min(other.hi))
    }

    pub fn abs(self) -> Self {
        Self { lo: self.distance_from_zero(), hi: self.magnitude() }
    }

    /// The image under a function that only rises or only falls.
    pub fn map(self, monotone: impl Fn(f64) -> f64) -> Self {
        Self::point(monotone(self.lo)).hull(Self::point(monotone(self.hi)))
    }
}

impl Add for Range {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::new(self.lo + other.lo, self.hi + other.hi)
    }
}

impl Neg for Range {
    type Output = Self;
    fn neg(self) -> Self {
        Self { lo: -self.hi, hi: -self.lo }
    }
}

impl Sub for Range {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Range {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let scaled = |factor: f64| other.map(|end| times(factor, end));
        scaled(self.lo).hull(scaled(self.hi))
    }
}

/// A product in which 0 wins over infinity, since that stands for numbers without a bound.
pub(super) fn times(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}
