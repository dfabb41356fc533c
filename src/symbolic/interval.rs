//! Integer intervals whose ends may be infinite.

use num_integer::Integer;
use std::ops::{Add, Mul};

/// The end of an unbounded interval. It is far enough above [`FINITE`] to stay there through one addition.
pub const INFINITY: i128 = 1 << 120;
/// Ends past this are weakened, so that interval arithmetic cannot overflow.
const FINITE: i128 = 1 << 100;

/// The integers from `lo` to `hi`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Interval {
    pub lo: i128,
    pub hi: i128,
}

impl Interval {
    pub const ALL: Self = Self { lo: -INFINITY, hi: INFINITY };

    #[inline]
    pub fn new(lo: i128, hi: i128) -> Self {
        Self {
            lo: if lo <= -FINITE { -INFINITY } else { lo.min(FINITE) },
            hi: if hi >= FINITE { INFINITY } else { hi.max(-FINITE) },
        }
    }

    pub fn point(value: impl Into<i128>) -> Self {
        let value = value.into();
        Self::new(value, value)
    }

    pub fn at_least(lo: impl Into<i128>) -> Self {
        Self::new(lo.into(), INFINITY)
    }

    pub fn at_most(hi: impl Into<i128>) -> Self {
        Self::new(-INFINITY, hi.into())
    }

    /// The lower end, unless it is infinite or does not fit.
    pub fn least(self) -> Option<i64> {
        self.lo.try_into().ok()
    }

    /// The upper end, unless it is infinite or does not fit.
    pub fn greatest(self) -> Option<i64> {
        self.hi.try_into().ok()
    }

    pub fn as_point(self) -> Option<i64> {
        self.least().filter(|_| self.lo == self.hi)
    }

    pub fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    pub fn covers(self, other: Self) -> bool {
        self.lo <= other.lo && other.hi <= self.hi
    }

    pub fn intersect(self, other: Self) -> Self {
        Self { lo: self.lo.max(other.lo), hi: self.hi.min(other.hi) }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// The values of `x // divisor`, for a positive divisor.
    pub fn floor_div(self, divisor: i128) -> Self {
        self.map_finite(|lo| lo.div_euclid(divisor), |hi| hi.div_euclid(divisor))
    }

    /// The integers `x` for which `factor * x` is in the interval. The factor is not 0.
    pub fn unscale(self, factor: i128) -> Self {
        let (signed, factor) = (Self::point(factor.signum()) * self, factor.abs());
        if factor == 1 {
            return signed;
        }
        signed.map_finite(|lo| Integer::div_ceil(&lo, &factor), |hi| hi.div_euclid(factor))
    }

    fn map_finite(self, lo: impl Fn(i128) -> i128, hi: impl Fn(i128) -> i128) -> Self {
        Self {
            lo: if self.lo == -INFINITY { self.lo } else { lo(self.lo) },
            hi: if self.hi == INFINITY { self.hi } else { hi(self.hi) },
        }
    }
}

impl Add for Interval {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::new(self.lo + other.lo, self.hi + other.hi)
    }
}

impl Mul for Interval {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        // A wide product that may overflow is slow, and a coefficient needs two at most.
        if self.lo == self.hi && !other.is_empty() {
            match self.lo {
                1 => return other,
                -1 => return Self::new(-other.hi, -other.lo),
                factor => {
                    let [a, b] = [other.lo, other.hi].map(|end| factor.saturating_mul(end));
                    return Self::new(a.min(b), a.max(b));
                }
            }
        }
        let [a, b] = [other.lo, other.hi].map(|end| self.lo.saturating_mul(end));
        let [c, d] = [other.lo, other.hi].map(|end| self.hi.saturating_mul(end));
        Self::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }
}

/// Prints the interval as a flag gives it: `128`, `1..512` or `1..`.
impl std::fmt::Display for Interval {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let text = |end: Option<i64>| end.map(|end| end.to_string()).unwrap_or_default();
        match self.as_point() {
            Some(value) => value.fmt(f),
            None => write!(f, "{}..{}", text(self.least()), text(self.greatest())),
        }
    }
}
