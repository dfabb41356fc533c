//! Conditions on sizes, and how they combine under `and`, `or` and `not`.
//!
//! A leaf says that a form lies in a set of integers; [`compare`](super::compare) makes those. Leaves
//! on one form merge under `and` and `or`, and `not` is a complement.

use super::{
    arena,
    interval::{INFINITY, Interval},
    ranges::Ranges,
    size::{MAX_WEIGHT, Size},
    summary::{Contents, Summary},
    symbol::Symbol,
    table::Id,
};
use smallvec::SmallVec;
use std::{cmp::Ordering, ops::Not, sync::Arc};

/// True, false, a formula in symbols, or unknown.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cond {
    True,
    False,
    Formula(CondId),
    Unknown,
}

/// An interned [`CondKind`], and ordered like it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CondId(Id);

pub(super) type Conds = SmallVec<[Cond; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CondKind {
    /// A leaf: the form has one of these values.
    Within(Size, Ranges),
    /// Two or more parts, lightest first, so that a guard precedes the division that it guards.
    Joined(Connective, Arc<[Cond]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Connective {
    And,
    Or,
}

impl Cond {
    pub fn and(self, other: Self) -> Self {
        Self::join(Connective::And, [self, other])
    }

    pub fn or(self, other: Self) -> Self {
        Self::join(Connective::Or, [self, other])
    }

    pub fn all(conds: impl IntoIterator<Item = Self>) -> Self {
        Self::join(Connective::And, conds)
    }

    pub fn any(conds: impl IntoIterator<Item = Self>) -> Self {
        Self::join(Connective::Or, conds)
    }

    pub fn as_bool(self) -> Option<bool> {
        match self {
            Self::True => Some(true),
            Self::False => Some(false),
            Self::Formula(_) | Self::Unknown => None,
        }
    }

    /// The conditions that must all hold for this one to.
    pub fn conjuncts(self) -> Vec<Self> {
        if self == Self::True { Vec::new() } else { self.parts(Connective::And).into_vec() }
    }

    /// The symbol with the highest order. Derived symbols sort last, so this is one if the condition has any.
    pub fn newest_symbol(self) -> Option<Symbol> {
        self.contents().newest_symbol()
    }

    /// The symbol, if the condition has exactly one.
    pub fn sole_symbol(self) -> Option<Symbol> {
        self.contents().sole_symbol()
    }

    /// The first value of `counter`, counting up from 0, at which the condition fails, or `cap` if that
    /// is less. `None` unless each conjunct ignores the counter or is a linear limit on it.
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

    pub(super) fn kind(self) -> Option<CondKind> {
        if let Self::Formula(id) = self { Some(id.read(|kind, _| kind.clone())) } else { None }
    }

    pub(super) fn as_leaf(self) -> Option<(Size, Ranges)> {
        if let CondKind::Within(form, values) = self.kind()? { Some((form, values)) } else { None }
    }

    pub(super) fn summary(self) -> Summary {
        self.contents().with_bounds(Interval::ALL)
    }

    pub(super) fn contents(self) -> Contents {
        if let Self::Formula(id) = self { id.read(|_, &contents| contents) } else { Contents::CONSTANT }
    }

    /// The operands of `connective`, if that is the outermost one, and else the condition alone.
    pub(super) fn parts(self, connective: Connective) -> Conds {
        match self.kind() {
            Some(CondKind::Joined(own, parts)) if own == connective => Conds::from_slice(&parts),
            _ => Conds::from_slice(&[self]),
        }
    }

    pub(super) fn leaf(form: Size, values: Ranges) -> Self {
        if values.is_empty() || values.is_all() {
            return values.is_all().into();
        }
        Self::Formula(CondId::new(CondKind::Within(form, values)))
    }

    pub(super) fn join(connective: Connective, conds: impl IntoIterator<Item = Self>) -> Self {
        Self::join_all(connective, &mut conds.into_iter())
    }

    /// The body of [`Self::join`], which is compiled once and not for each of its many iterator types.
    fn join_all(connective: Connective, conds: &mut dyn Iterator<Item = Self>) -> Self {
        let (identity, absorbing) =
            (Self::from(connective == Connective::And), Self::from(connective == Connective::Or));
        let mut parts = Conds::new();
        let mut unknown = false;
        for cond in conds {
            if cond == absorbing {
                return absorbing;
            }
            unknown |= cond == Self::Unknown || parts.len() > MAX_WEIGHT as usize;
            if cond != identity && !unknown {
                for part in cond.parts(connective) {
                    connective.add(&mut parts, part);
                }
            }
        }
        if parts.contains(&absorbing) {
            return absorbing;
        }
        if unknown {
            return Self::Unknown;
        }
        match parts[..] {
            [] => return identity,
            [only] => return only,
            _ => {}
        }
        let trimmed: Conds = parts.iter().map(|&part| connective.trim(part, &parts)).collect();
        if trimmed != parts {
            return Self::join(connective, trimmed);
        }
        parts.sort_unstable_by_key(|&part| (part.contents().weight, part));
        let joined = Self::Formula(CondId::new(CondKind::Joined(connective, parts[..].into())));
        if joined.contents().weight > MAX_WEIGHT { Self::Unknown } else { joined }
    }
}

impl Connective {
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
        let Some(CondKind::Joined(_, inner)) = part.kind() else { return part };
        let decide = |cond: Cond| {
            let (form, values) = cond.as_leaf()?;
            let (_, sibling) = siblings.iter().filter_map(|s| s.as_leaf()).find(|s| s.0 == form)?;
            let open = if self == Self::And { sibling } else { sibling.complement() };
            let possible = open.intersect(&values);
            (possible.is_empty() || possible == open).then(|| Cond::from(possible == open))
        };
        if inner.iter().all(|&cond| decide(cond).is_none()) {
            return part;
        }
        Cond::join(self.dual(), inner.iter().map(|&cond| decide(cond).unwrap_or(cond)))
    }
}

impl Not for Cond {
    type Output = Self;
    fn not(self) -> Self {
        match self.kind() {
            Some(CondKind::Within(form, values)) => Self::leaf(form, values.complement()),
            Some(CondKind::Joined(connective, parts)) => {
                Self::join(connective.dual(), parts.iter().map(|&p| !p))
            }
            None => self.as_bool().map_or(self, |truth| (!truth).into()),
        }
    }
}

impl From<bool> for Cond {
    fn from(truth: bool) -> Self {
        if truth { Self::True } else { Self::False }
    }
}

impl CondId {
    fn new(kind: CondKind) -> Self {
        Self(arena::intern(|tables| &mut tables.conds, kind, |kind| kind.summarize().contents()).0)
    }

    #[inline]
    fn read<T>(self, look: impl FnOnce(&CondKind, &Contents) -> T) -> T {
        arena::read(|tables| {
            let (kind, summary) = tables.conds.get(self.0);
            look(kind, summary)
        })
    }
}

impl Ord for CondId {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other {
            Ordering::Equal
        } else {
            self.read(|ours, _| other.read(|theirs, _| ours.cmp(theirs)))
        }
    }
}

impl PartialOrd for CondId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl CondKind {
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
