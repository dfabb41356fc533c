//! What the elements in one region of a tensor hold.

use crate::{
    symbolic::Size,
    tensor::{DType, Element},
};

/// Softmax drops a score that has this added, or less.
pub const LOW: f64 = -1000.0;
/// A lowered score that is scaled afterwards, as by the root of the head size, stays dropped down to this.
pub const SCALED_LOW: f64 = -100.0;
/// A number of this magnitude may be meant as a mask, so it neither proves nor refutes.
pub const LARGE: f64 = 10.0;

/// From the most that can be known to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Positive,
    NonNegative,
    Any,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Exact(f64),
    /// Whole numbers within these bounds, in which the padded size stands for its real part.
    Between(Size, Size),
    /// Finite numbers from the data or the weights, which nothing has made neutral.
    Free(Sign),
    /// Finite numbers, which may be 0.
    Unsure(Sign),
    /// A score with this low number added.
    Low(f64),
    /// Some are scores, and some may have this added.
    MaybeLow(f64),
    /// Perhaps NaN or infinite.
    Wild,
}

impl Fill {
    pub const ZERO: Self = Self::Exact(0.0);
    pub const ONE: Self = Self::Exact(1.0);
    pub const FREE: Self = Self::Free(Sign::Any);
    pub const UNSURE: Self = Self::Unsure(Sign::Any);
    pub const BOOL: Self = Self::Between(Size::ZERO, Size::ONE);

    pub fn exact(value: f64) -> Self {
        if value.is_nan() { Self::Wild } else { Self::Exact(value) }
    }

    pub fn between(least: Size, greatest: Size) -> Self {
        match least.as_int() {
            Some(value) if least == greatest && value.unsigned_abs() < 1 << 53 => Self::Exact(value as f64),
            _ if least.is_known() && greatest.is_known() => Self::Between(least, greatest),
            _ => Self::UNSURE,
        }
    }

    /// The fill of a constant, if its elements are floats.
    pub fn of_floats(elements: &[Element]) -> Option<Self> {
        let floats: Vec<f64> = elements.iter().map(|x| x.as_float()).collect::<Option<_>>()?;
        Some(match floats.into_iter().map(Self::exact).reduce(Self::or)? {
            mixed @ (Self::Unsure(_) | Self::Between(..)) => Self::Free(mixed.sign()),
            other => other,
        })
    }

    pub fn bounds(self) -> Option<(Size, Size)> {
        match self {
            Self::Between(least, greatest) => Some((least, greatest)),
            Self::Exact(value) if value.fract() == 0.0 && value.abs() < 1e15 => {
                Some((Size::Int(value as i64), Size::Int(value as i64)))
            }
            _ => None,
        }
    }

    pub fn sign(self) -> Sign {
        let least = match self {
            Self::Free(sign) | Self::Unsure(sign) => return sign,
            Self::Exact(value) => value,
            Self::Between(least, _) => least.bounds().lo as f64,
            _ => return Sign::Any,
        };
        if least > 0.0 {
            Sign::Positive
        } else if least == 0.0 {
            Sign::NonNegative
        } else {
            Sign::Any
        }
    }

    /// The low number that all elements have.
    pub fn low(self) -> Option<f64> {
        match self {
            Self::Exact(value) if value <= LOW => Some(value),
            Self::Low(value) => Some(value),
            _ => None,
        }
    }

    /// The low number that some elements may have.
    pub fn lowest(self) -> Option<f64> {
        if let Self::MaybeLow(value) = self { Some(value) } else { self.low() }
    }

    pub fn is_finite(self) -> bool {
        match self {
            Self::Exact(value) | Self::Low(value) | Self::MaybeLow(value) => value.is_finite(),
            other => other != Self::Wild,
        }
    }

    /// Perhaps NaN, or infinite without being low.
    pub fn is_wild(self) -> bool {
        !self.is_finite() && self.lowest().is_none()
    }

    /// Finite, and not low.
    pub fn is_ordinary(self) -> bool {
        self.is_finite() && self.lowest().is_none()
    }

    pub fn is_free(self) -> bool {
        matches!(self, Self::Free(_))
    }

    pub fn truth(self) -> Option<bool> {
        if self == Self::ZERO {
            return Some(false);
        }
        let is_set = matches!(self, Self::Exact(_) | Self::Low(_))
            || matches!(self, Self::Between(..)) && self.sign() == Sign::Positive;
        is_set.then_some(true)
    }

    pub fn of_truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::BOOL, |truth| Self::Exact(f64::from(u8::from(truth))))
    }

    /// The result of a function that gives finite numbers of this sign for ordinary ones.
    pub fn mapped(self, sign: Sign) -> Self {
        if !self.is_ordinary() {
            Self::Wild
        } else if self.is_free() {
            Self::Free(sign)
        } else {
            Self::Unsure(sign)
        }
    }

    /// What holds of elements that have either fill.
    pub fn or(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        if self.is_wild() || other.is_wild() {
            return Self::Wild;
        }
        if let (Some(a), Some(b)) = (self.low(), other.low())
            && a.is_finite() == b.is_finite()
        {
            return Self::Low(a.max(b));
        }
        if let Some(lowest) = self.lowest().into_iter().chain(other.lowest()).reduce(f64::min) {
            return Self::MaybeLow(lowest);
        }
        if let (Some(a), Some(b)) = (self.bounds(), other.bounds()) {
            return Self::between(a.0.min(b.0), a.1.max(b.1));
        }
        let sign = self.sign().max(other.sign());
        if self.is_free() && other.is_free() { Self::Free(sign) } else { Self::Unsure(sign) }
    }

    /// The fill after a conversion to this dtype.
    pub fn stored_as(self, dtype: Option<DType>) -> Self {
        let Some(dtype) = dtype else { return Self::Wild };
        if dtype == DType::Bool {
            return Self::of_truth(self.truth());
        }
        if dtype.is_float() {
            let rounded = |value| dtype.round(value).unwrap_or(f64::NAN);
            return match self {
                Self::Exact(value) => Self::exact(rounded(value)),
                Self::Low(value) | Self::MaybeLow(value) if rounded(value).is_nan() => Self::Wild,
                Self::Low(value) => Self::Low(rounded(value)),
                Self::MaybeLow(value) => Self::MaybeLow(rounded(value)),
                // Narrow floats round neighbouring positions to one number.
                Self::Between(..) if dtype.bits() < Some(32) && self != Self::BOOL => {
                    Self::Unsure(self.sign())
                }
                other => other,
            };
        }
        let whole = if let Self::Exact(value) = self { Self::Exact(value.trunc()) } else { self };
        let is_wide = matches!(dtype, DType::Int32 | DType::Int64);
        let fits = |size: Size| {
            (is_wide && size.as_int().is_none()) || dtype.range().is_some_and(|all| all.covers(size.bounds()))
        };
        // Narrow integers wrap around.
        let sign = if is_wide && self.is_finite() { self.sign().max(Sign::NonNegative) } else { Sign::Any };
        match whole.bounds() {
            Some((least, greatest)) if fits(least) && fits(greatest) => whole,
            Some(_) => Self::UNSURE,
            _ if self.is_free() => Self::Free(sign),
            _ => Self::Unsure(sign),
        }
    }
}
