//! Conditions on sizes, and how they combine under `and`, `or` and `not`.
//!
//! A leaf says that a form lies in a set of integers; [`compare`](super::compare) makes those. Leaves
//! on one form merge under `and` and `or`, and `not` is a complement.

use super::{
    arena,
    interval::{INFINITY, Interval},
    ranges::Ranges,
    size::{MAX_WEIGHT, Size},
    summary::{Extent, Summary},
    symbol::Symbol,
};
use smallvec::SmallVec;
use std::{cmp::Ordering, ops::Not, sync::Arc};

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
            logic.read(|_, &extent| extent.into())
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

    pub(super) fn leaf(form: Size, values: Ranges) -> Self {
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
        Self(arena::intern(|tables| &mut tables.conds, logic, |logic| logic.summarize().into()).0)
    }

    #[inline]
    fn read<T>(self, look: impl FnOnce(&Logic, &Extent) -> T) -> T {
        arena::read(|tables| {
            let (logic, extent) = arena::entry(&tables.conds, self.0);
            look(logic, extent)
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
