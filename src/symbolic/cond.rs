//! Conditions on sizes.
//!
//! Every comparison becomes "this form lies in this set of integers" (see
//! `Size::as_scaled_form`). Comparisons of one form thus merge under `and` and `or`, and `not` is
//! a complement. A set is open where it touches the form's own bounds.

use super::{
    arena,
    atom::{Atom, AtomKind, Side},
    interval::{INFINITY, Interval},
    memo::remembered,
    ranges::Ranges,
    size::{MAX_WEIGHT, Size},
    summary::Summary,
    symbol::Symbol,
};
use smallvec::SmallVec;
use std::{cmp::Ordering, ops::Not, sync::Arc};

/// Splitting a comparison into cases multiplies its length, so only light forms are split.
const MAX_SPLIT_WEIGHT: u32 = 28;

/// True, false, a formula in symbols, or unknown.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cond {
    True,
    False,
    Formula(Stored),
    Unknown,
}

/// Stands for a [`Logic`] in the arena, and is ordered like it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stored(u32);

pub(super) type Conds = SmallVec<[Cond; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Logic {
    Within(Size, Ranges),
    /// Two or more parts, lightest first, so that a guard precedes the division that it guards.
    Joined(Joint, Arc<[Cond]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Joint {
    And,
    Or,
}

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

    fn compare(self, other: Self, difference: Interval) -> Cond {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => {
                difference.covers(Interval::point(i128::from(a) - i128::from(b))).into()
            }
            (Self::Int(_), _) => other.compare(self, difference * Interval::point(-1)),
            (Self::Formula(a), Self::Formula(b)) if a == b => difference.covers(Interval::point(0)).into(),
            _ => remembered(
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
        let simpler = undivided(form, &values)
            .or_else(|| factored(form, &values, bounds))
            .or_else(|| by_cases(form, &values));
        simpler.filter(|&cond| cond != Cond::Unknown).unwrap_or_else(|| Cond::leaf(form, values))
    }
}

/// `a // d` in a range is `a` in a wider one.
fn undivided(form: Size, values: &Ranges) -> Option<Cond> {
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
    let is_piecewise = |atom: &Atom| matches!(atom.get(), AtomKind::Extreme(..) | AtomKind::Choice(..));
    let is_bit =
        matches!(form.as_atom().map(Atom::get), Some(AtomKind::Choice(_, Size::Int(_), Size::Int(_))));
    if !is_bit && (form.weight() > MAX_SPLIT_WEIGHT || form.atoms().filter(is_piecewise).count() > 2) {
        return None;
    }
    let atom = form.atoms().find(is_piecewise)?;
    let (factor, rest) = form.split_on(atom);
    let case = |value: Size| (value * factor + rest).within(values);
    match atom.get() {
        AtomKind::Choice(cond, a, b) => Some(cond.and(case(a)).or((!cond).and(case(b)))),
        AtomKind::Extreme(side, operands) => {
            let cases = operands.iter().map(|&operand| case(operand));
            let side_of_form = side.scaled(factor.as_int()?);
            Some(match values.parts() {
                [half] if half.lo == -INFINITY || half.hi == INFINITY => {
                    let needs_all = (side_of_form == Side::Min) == (half.hi == INFINITY);
                    if needs_all { Cond::all(cases) } else { Cond::any(cases) }
                }
                _ => Cond::any(operands.iter().zip(cases).map(|(&operand, case)| {
                    let wins = |&other: &Size| match side {
                        Side::Min => operand.at_most(other),
                        Side::Max => operand.at_least(other),
                    };
                    Cond::all(operands.iter().map(wins).chain([case]))
                })),
            })
        }
        _ => None,
    }
}

impl Cond {
    pub fn and(self, other: Self) -> Self {
        Self::join(Joint::And, [self, other])
    }

    pub fn or(self, other: Self) -> Self {
        Self::join(Joint::Or, [self, other])
    }

    pub fn all(conds: impl IntoIterator<Item = Self>) -> Self {
        Self::join(Joint::And, conds)
    }

    pub fn any(conds: impl IntoIterator<Item = Self>) -> Self {
        Self::join(Joint::Or, conds)
    }

    pub fn as_bool(self) -> Option<bool> {
        matches!(self, Self::True | Self::False).then_some(self == Self::True)
    }

    /// The conditions that must all hold for this one to.
    pub fn conjuncts(self) -> Vec<Self> {
        if self == Self::True { Vec::new() } else { self.parts(Joint::And).into_vec() }
    }

    /// The symbol with the highest order. It is derived if any symbol in the condition is.
    pub fn newest_symbol(self) -> Option<Symbol> {
        self.summary().newest_symbol()
    }

    /// The symbol, if the condition has exactly one.
    pub fn sole_symbol(self) -> Option<Symbol> {
        self.summary().sole_symbol()
    }

    /// Counting `counter` up from 0, its first value at which the condition fails, or `cap` if that
    /// is less. It is found if each conjunct ignores the counter or is a linear limit on it.
    pub fn first_failure(self, counter: Symbol, cap: Option<Size>) -> Option<Size> {
        let atom = Size::from(counter).as_atom()?;
        let (limits, others): (Vec<Self>, Vec<Self>) =
            self.conjuncts().into_iter().partition(|part| part.symbols().contains(&counter));
        let failure = |limit: Self| {
            let (form, values) = limit.as_leaf()?;
            let (factor, rest) = form.split_on(atom);
            let factor = factor.as_int().filter(|_| !rest.symbols().contains(&counter))?;
            let end = match *values.parts() {
                [half] if half.lo == -INFINITY && factor > 0 => half.greatest()?,
                [half] if half.hi == INFINITY && factor < 0 => half.least()?,
                _ => return None,
            };
            Some(((Size::Int(end) - rest).floor_div(factor) + 1).max(0))
        };
        let failures = limits.into_iter().map(failure).chain(cap.map(Some)).collect::<Option<Vec<_>>>()?;
        Some(Self::all(others).select(failures.into_iter().reduce(Size::min).unwrap_or(Size::Unknown), 0))
    }

    pub(super) fn logic(self) -> Option<Logic> {
        if let Self::Formula(logic) = self { Some(logic.read(|logic, _| logic.clone())) } else { None }
    }

    pub(super) fn as_leaf(self) -> Option<(Size, Ranges)> {
        if let Logic::Within(form, values) = self.logic()? { Some((form, values)) } else { None }
    }

    pub(super) fn summary(self) -> Summary {
        if let Self::Formula(logic) = self {
            logic.read(|_, summary| *summary)
        } else {
            Summary::of(Interval::ALL, [])
        }
    }

    pub(super) fn parts(self, joint: Joint) -> Conds {
        match self.logic() {
            Some(Logic::Joined(own, parts)) if own == joint => Conds::from_slice(&parts),
            _ => Conds::from_slice(&[self]),
        }
    }

    fn leaf(form: Size, values: Ranges) -> Self {
        if values.is_empty() || values.is_all() {
            return values.is_all().into();
        }
        Self::Formula(Stored::new(Logic::Within(form, values)))
    }

    pub(super) fn join(joint: Joint, conds: impl IntoIterator<Item = Self>) -> Self {
        let (neutral, decisive) = (Self::from(joint == Joint::And), Self::from(joint == Joint::Or));
        let mut parts = Conds::new();
        let mut unknown = false;
        for cond in conds {
            if cond == decisive {
                return decisive;
            }
            unknown |= cond == Self::Unknown || parts.len() > MAX_WEIGHT as usize;
            if cond != neutral && !unknown {
                cond.parts(joint).into_iter().for_each(|part| joint.add(&mut parts, part));
            }
        }
        if parts.contains(&decisive) {
            return decisive;
        }
        match parts[..] {
            _ if unknown => return Self::Unknown,
            [] => return neutral,
            [only] => return only,
            _ => {}
        }
        let trimmed: Conds = parts.iter().map(|&part| joint.trim(part, &parts)).collect();
        if trimmed != parts {
            return Self::join(joint, trimmed);
        }
        parts.sort_unstable_by_key(|&part| (part.summary().weight, part));
        let logic = Self::Formula(Stored::new(Logic::Joined(joint, parts[..].into())));
        if logic.summary().weight > MAX_WEIGHT { Self::Unknown } else { logic }
    }
}

impl Joint {
    fn dual(self) -> Self {
        if self == Self::And { Self::Or } else { Self::And }
    }

    /// Adds a part, merging it with one on the same form.
    fn add(self, parts: &mut Conds, new: Cond) {
        for part in parts.iter_mut() {
            if *part == new {
                return;
            }
            if let (Some((form, a)), Some((other, b))) = (part.as_leaf(), new.as_leaf())
                && form == other
            {
                *part = Cond::leaf(form, if self == Self::And { a.intersect(&b) } else { a.union(&b) });
                return;
            }
        }
        parts.push(new);
    }

    /// Simplifies a compound part, given that it only matters where its siblings do not decide.
    fn trim(self, part: Cond, siblings: &[Cond]) -> Cond {
        let Some(Logic::Joined(_, inner)) = part.logic() else { return part };
        let settle = |cond: Cond| {
            let (form, values) = cond.as_leaf()?;
            let (_, sibling) = siblings.iter().filter_map(|s| s.as_leaf()).find(|s| s.0 == form)?;
            let open = if self == Self::And { sibling } else { sibling.complement() };
            let possible = open.intersect(&values);
            (possible.is_empty() || possible == open).then(|| Cond::from(possible == open))
        };
        if inner.iter().all(|&cond| settle(cond).is_none()) {
            return part;
        }
        Cond::join(self.dual(), inner.iter().map(|&cond| settle(cond).unwrap_or(cond)))
    }
}

impl Not for Cond {
    type Output = Self;
    fn not(self) -> Self {
        match self.logic() {
            Some(Logic::Within(form, values)) => Self::leaf(form, values.complement()),
            Some(Logic::Joined(joint, parts)) => Self::join(joint.dual(), parts.iter().map(|&p| !p)),
            None => self.as_bool().map_or(self, |truth| (!truth).into()),
        }
    }
}

impl From<bool> for Cond {
    fn from(truth: bool) -> Self {
        if truth { Self::True } else { Self::False }
    }
}

impl Stored {
    fn new(logic: Logic) -> Self {
        Self(arena::intern(|tables| &mut tables.conds, logic, Logic::summarize).0)
    }

    #[inline]
    fn read<T>(self, look: impl FnOnce(&Logic, &Summary) -> T) -> T {
        arena::read(|tables| {
            let (logic, summary) = arena::entry(&tables.conds, self.0);
            look(logic, summary)
        })
    }
}

impl Ord for Stored {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other {
            Ordering::Equal
        } else {
            self.read(|ours, _| other.read(|theirs, _| ours.cmp(theirs)))
        }
    }
}

impl PartialOrd for Stored {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Logic {
    fn summarize(&self) -> Summary {
        match self {
            Self::Within(form, values) => {
                let parts = values.parts().iter().map(|&part| Summary::of(part, []));
                Summary::of(Interval::ALL, parts.chain([form.summary()]))
            }
            Self::Joined(_, parts) => Summary::of(Interval::ALL, parts.iter().map(|p| p.summary())),
        }
    }
}
