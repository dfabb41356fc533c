//! Piecewise sizes: `min`, `max` and `a if c else b`.

use super::{
    atom::{AtomKind, Extremum},
    cond::Cond,
    interval::Interval,
    size::Size,
};

/// Operands are compared in pairs, so their number is capped.
const MAX_OPERANDS: usize = 16;

impl Size {
    /// `min(self, other)`. The `min` of [`Ord`] only orders forms.
    pub fn min(self, other: impl Into<Self>) -> Self {
        extreme(Extremum::Min, &[self, other.into()], &Size::bounds)
    }

    /// `max(self, other)`. The `max` of [`Ord`] only orders forms.
    pub fn max(self, other: impl Into<Self>) -> Self {
        extreme(Extremum::Max, &[self, other.into()], &Size::bounds)
    }
}

impl Extremum {
    /// What `min` or `max` becomes when it is multiplied by `factor`: a negative factor swaps the two.
    pub(super) fn scaled(self, factor: i64) -> Self {
        match (self, factor > 0) {
            (Self::Min, true) | (Self::Max, false) => Self::Min,
            _ => Self::Max,
        }
    }
}

/// `min` or `max` of the operands, without those that `bounds` show never to be the result.
pub(super) fn extreme(extremum: Extremum, operands: &[Size], bounds: &dyn Fn(Size) -> Interval) -> Size {
    if let [Size::Int(a), Size::Int(b)] = *operands {
        return Size::Int(if extremum == Extremum::Min { a.min(b) } else { a.max(b) });
    }
    if operands.contains(&Size::Unknown) {
        return Size::Unknown;
    }
    let dominates = |a: Size, b: Size| {
        let (low, high) = if extremum == Extremum::Min { (a, b) } else { (b, a) };
        low == high || low.rough_bounds().hi <= high.rough_bounds().lo || bounds(high - low).lo >= 0
    };
    let prune = |candidates: &[Size]| {
        let mut kept: Vec<Size> = Vec::new();
        for &candidate in candidates {
            if !kept.iter().any(|&other| dominates(other, candidate)) {
                kept.retain(|&other| !dominates(candidate, other));
                kept.push(candidate);
            }
        }
        kept
    };
    let kept = prune(operands);
    if let [only] = kept[..] {
        return only;
    }
    let flat: Vec<Size> = kept.iter().flat_map(|&operand| flatten(extremum, operand)).collect();
    if flat.len() > MAX_OPERANDS || flat.contains(&Size::Unknown) {
        return Size::Unknown;
    }
    let mut kept = if flat == kept { kept } else { prune(&flat) };
    kept.sort_unstable();
    if let [only] = kept[..] { only } else { AtomKind::Extreme(extremum, kept.into()).into() }
}

/// Inside a `max`, `max(a, b) + c` counts as the two operands `a + c` and `b + c`.
fn flatten(extremum: Extremum, operand: Size) -> Vec<Size> {
    let nested = operand.terms().iter().find_map(|term| match term.as_linear()?.get() {
        AtomKind::Extreme(inner, operands) if inner.scaled(term.coefficient) == extremum => {
            let rest = operand - Size::from(*term);
            let plain = rest.atoms().all(|atom| !matches!(atom.get(), AtomKind::Extreme(..)));
            plain.then(|| operands.iter().map(|&inner| inner * term.coefficient + rest).collect())
        }
        _ => None,
    });
    nested.unwrap_or_else(|| vec![operand])
}

impl Cond {
    /// `then if self else otherwise`.
    pub fn select(self, then: impl Into<Size>, otherwise: impl Into<Size>) -> Size {
        let (a, b) = (then.into(), otherwise.into());
        if self == Self::True || a == b {
            return a;
        }
        if self == Self::False {
            return b;
        }
        if self == Self::Unknown || !a.is_known() || !b.is_known() {
            return Size::Unknown;
        }
        // A branch that divides may rely on the condition to keep its divisor from 0.
        if !a.may_divide_by_zero() && !b.may_divide_by_zero() {
            let never = |cond: Self, case: Self| cond.and(case) == Self::False;
            let (less, more) = (a.less_than(b), b.less_than(a));
            // The condition may just compare the two branches, as in `a if a < b else b`.
            match [never(self, less), never(self, more), never(!self, less), never(!self, more)] {
                [true, true, _, _] => return b,
                [_, _, true, true] => return a,
                [_, true, true, _] => return a.min(b),
                [true, _, _, true] => return a.max(b),
                _ => {}
            }
        }
        AtomKind::Conditional(self, a, b).into()
    }
}

impl Size {
    pub(super) fn may_divide_by_zero(self) -> bool {
        self.atoms().any(|atom| match atom.get() {
            AtomKind::Symbol(_) | AtomKind::Conditional(..) => false,
            AtomKind::Quotient(a, b) => {
                b.bounds().covers(Interval::point(0)) || a.may_divide_by_zero() || b.may_divide_by_zero()
            }
            AtomKind::Extreme(_, operands) => operands.iter().any(|size| size.may_divide_by_zero()),
        })
    }
}
