//! Comparisons of sizes. Each becomes "this form lies in this set of integers".
//!
//! A form has no constant and no shared factor (see `Size::as_scaled_form`), so `2*n + 1 <= 9` and
//! `n < 5` are one condition. A set is open where it touches the form's own bounds.

use super::{
    atom::{Atom, AtomKind, Extremum},
    cond::Cond,
    interval::{INFINITY, Interval},
    memo::memoized,
    ranges::Ranges,
    size::Size,
};
use std::ops::Not;

/// Splitting a comparison into cases multiplies its length, so only light forms are split.
const MAX_SPLIT_WEIGHT: u32 = 28;

impl Size {
    pub fn equals(self, other: impl Into<Self>) -> Cond {
        self.compare(other.into(), Interval::point(0))
    }

    pub fn at_most(self, other: impl Into<Self>) -> Cond {
        self.compare(other.into(), Interval::at_most(0))
    }

    pub fn at_least(self, other: impl Into<Self>) -> Cond {
        self.compare(other.into(), Interval::at_least(0))
    }

    pub fn less_than(self, other: impl Into<Self>) -> Cond {
        self.compare(other.into(), Interval::at_most(-1))
    }

    pub fn is_multiple_of(self, divisor: impl Into<Self>) -> Cond {
        self.modulo(divisor).equals(0)
    }

    /// The condition that `self - other` lies in `difference`.
    fn compare(self, other: Self, difference: Interval) -> Cond {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => {
                difference.covers(Interval::point(i128::from(a) - i128::from(b))).into()
            }
            (Self::Int(_), _) => other.compare(self, difference * Interval::point(-1)),
            (Self::Formula(a), Self::Formula(b)) if a == b => difference.covers(Interval::point(0)).into(),
            _ => memoized(
                |memos| &mut memos.comparisons,
                (self, other, difference),
                || match other {
                    Self::Int(b) => self.within(&(difference + Interval::point(b)).into()),
                    _ => (self - other).within(&difference.into()),
                },
            ),
        }
    }

    /// The condition that this size is one of `values`.
    pub fn within(self, values: &Ranges) -> Cond {
        match self {
            Self::Int(value) => return values.contains(value.into()).into(),
            Self::Unknown => return Cond::Unknown,
            Self::Formula(_) => {}
        }
        let (form, scale, offset) = self.as_scaled_form();
        let shift = Interval::point(-i128::from(offset));
        let bounds = form.bounds();
        let values = values.map(|part| (part + shift).unscale(scale.into())).open_at(bounds);
        if values.is_empty() || values.is_all() {
            return values.is_all().into();
        }
        let simpler = without_division(form, &values)
            .or_else(|| factored(form, &values, bounds))
            .or_else(|| by_cases(form, &values));
        simpler.filter(|&cond| cond != Cond::Unknown).unwrap_or_else(|| Cond::leaf(form, values))
    }
}

/// `a // d` in a range is `a` in a wider one.
fn without_division(form: Size, values: &Ranges) -> Option<Cond> {
    let AtomKind::Quotient(a, Size::Int(d)) = form.as_atom()?.get() else { return None };
    let remainders = Interval::new(0, i128::from(d) - 1);
    Some(a.within(&values.map(|part| part * Interval::point(d) + remainders)))
}

/// A product is 0 when a factor is, and a product of positive factors is 1 when all are.
fn factored(form: Size, values: &Ranges, bounds: Interval) -> Option<Cond> {
    let atom = *Size::common_factor(&form.all_terms())?.product.atoms().first()?;
    let (first, second) = (Size::from(atom), form.split_on(atom).0);
    if second == Size::ONE {
        return None;
    }
    let decide = |values: &Ranges| match values.clip(bounds).as_point()? {
        0 => Some(first.equals(0).or(second.equals(0))),
        1 if first.bounds().lo >= 0 => Some(first.equals(1).and(second.equals(1))),
        _ => None,
    };
    decide(values).or_else(|| decide(&values.complement()).map(Not::not))
}

/// Takes a `min`, `max` or conditional out of a comparison.
fn by_cases(form: Size, values: &Ranges) -> Option<Cond> {
    let is_piecewise = |atom: &Atom| matches!(atom.get(), AtomKind::Extreme(..) | AtomKind::Conditional(..));
    let is_bit =
        matches!(form.as_atom().map(Atom::get), Some(AtomKind::Conditional(_, Size::Int(_), Size::Int(_))));
    if !is_bit && (form.weight() > MAX_SPLIT_WEIGHT || form.atoms().filter(is_piecewise).count() > 2) {
        return None;
    }
    let atom = form.atoms().find(is_piecewise)?;
    let (factor, rest) = form.split_on(atom);
    let case = |value: Size| (value * factor + rest).within(values);
    match atom.get() {
        AtomKind::Conditional(cond, a, b) => Some(cond.and(case(a)).or((!cond).and(case(b)))),
        AtomKind::Extreme(extremum, operands) => {
            let cases = operands.iter().map(|&operand| case(operand));
            let extremum_of_form = extremum.scaled(factor.as_int()?);
            Some(match values.parts() {
                [half] if half.lo == -INFINITY || half.hi == INFINITY => {
                    let needs_all = (extremum_of_form == Extremum::Min) == (half.hi == INFINITY);
                    if needs_all { Cond::all(cases) } else { Cond::any(cases) }
                }
                _ => Cond::any(operands.iter().zip(cases).map(|(&operand, case)| {
                    let wins = |&other: &Size| match extremum {
                        Extremum::Min => operand.at_most(other),
                        Extremum::Max => operand.at_least(other),
                    };
                    Cond::all(operands.iter().map(wins).chain([case]))
                })),
            })
        }
        _ => None,
    }
}
