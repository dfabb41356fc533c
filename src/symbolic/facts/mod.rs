//! What is known to hold at some point of a model, and what it says of other formulas.
//!
//! This file adds facts, and [`simplify`] rewrites formulas by them. Every lookup is by key and every
//! list is capped, so the cost of a question does not grow with the number of facts. Dropping a
//! fact is always sound: it only leaves a formula longer.

mod simplify;

use super::{
    bounds::KnownRanges,
    cond::{Cond, CondKind, Conds, Connective},
    equal::EqualSymbols,
    interval::Interval,
    memo::invalidate,
    periodic::Periodic,
    ranges::Ranges,
    size::Size,
    symbol::Symbol,
    trail::{RecentItems, TrailMap},
};
use foldhash::HashMap;
use std::cell::RefCell;

/// Steps that the one-symbol solver may take for one question.
const SOLVER_BUDGET: usize = 600;
/// How many conditions on one symbol the solver is given.
const MAX_CONDS_PER_SYMBOL: usize = 12;
/// How deep formulas are simplified, through the definitions of their symbols too.
const MAX_DEPTH: u32 = 24;
/// A set of values in more pieces than this is memoized by its hull.
const MAX_PIECES: usize = 16;
/// A cache with more sizes than this starts over.
const MAX_CACHED_SIZES: usize = 7_000;

/// The facts cannot all hold.
#[derive(Debug)]
pub struct Contradiction;

/// A set of conditions that hold. A clone is cheap and learns on its own; see [`trail`](super::trail) for how.
#[derive(Clone, Default)]
pub struct Facts {
    ranges: KnownRanges,
    /// Symbols that equal a formula in others.
    definitions: EqualSymbols,
    /// What is known of single symbols beyond their ranges.
    solved: TrailMap<Symbol, SymbolFacts>,
    /// All known disjunctions.
    disjunctions: TrailMap<Cond, ()>,
    /// The most recent disjunctions under each of their symbols.
    disjunctions_of: RecentItems<Symbol, Cond>,
    cache: Cache,
}

#[derive(Clone, Default)]
struct SymbolFacts {
    conds: Conds,
    /// `(step, remainder)` with `symbol % step == remainder`.
    congruence: Option<(i64, i64)>,
}

/// Results that were computed since the last new fact.
#[derive(Default)]
struct Cache {
    sizes: RefCell<HashMap<Size, Size>>,
    conds: RefCell<HashMap<Cond, Cond>>,
    /// Conditions that trying the cases did not prove.
    unproved: RefCell<HashMap<Cond, ()>>,
}

impl Clone for Cache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Facts {
    pub fn bounds(&self, size: Size) -> Interval {
        self.ranges.bounds(self.simplify(size))
    }

    /// A size with the same value wherever the facts hold.
    #[inline]
    pub fn simplify(&self, size: Size) -> Size {
        if !matches!(size, Size::Formula(_)) {
            return size;
        }
        if self.cache.sizes.borrow().len() > MAX_CACHED_SIZES {
            self.cache.sizes.take();
        }
        self.size_at(size, 0)
    }

    /// A condition with the same truth wherever the facts hold.
    pub fn simplify_cond(&self, cond: Cond) -> Cond {
        self.cond_at(cond, 0)
    }

    /// Whether the condition follows from the facts, trying the cases of known disjunctions too.
    pub fn implies(&self, cond: Cond) -> bool {
        let cond = self.simplify_cond(cond);
        if let Some(truth) = cond.as_bool() {
            return truth;
        }
        if self.cache.unproved.borrow().contains_key(&cond) {
            return false;
        }
        let in_case =
            |case: Cond| self.assuming(case).is_none_or(|facts| facts.simplify_cond(cond) == Cond::True);
        let known: Conds =
            cond.newest_symbol().into_iter().flat_map(|x| self.disjunctions_of.get(x)).collect();
        let implied = known.iter().any(|any| any.parts(Connective::Or).into_iter().all(in_case));
        if implied {
            self.cache.conds.borrow_mut().insert(cond, Cond::True);
        } else if !known.is_empty() {
            self.cache.unproved.borrow_mut().insert(cond, ());
        }
        implied
    }

    /// These facts and one more, unless it contradicts them.
    pub fn assuming(&self, cond: Cond) -> Option<Self> {
        let (mut facts, cond) = (self.clone(), self.simplify_cond(cond));
        facts.learn_simplified(cond, 0).ok().map(|()| facts)
    }

    /// Adds a fact, unless it contradicts the others. Returns whether it was added.
    pub fn try_learn(&mut self, cond: Cond) -> bool {
        let (before, cond) = (self.clone(), self.simplify_cond(cond));
        self.invalidate_cache();
        let is_consistent = self.learn_simplified(cond, 0).is_ok();
        if !is_consistent {
            *self = before;
        }
        is_consistent
    }

    /// Adds a fact. After a contradiction, these facts are no longer of use.
    pub fn learn(&mut self, cond: Cond) -> Result<(), Contradiction> {
        self.learn_at(cond, 0)
    }

    fn learn_at(&mut self, cond: Cond, depth: u32) -> Result<(), Contradiction> {
        self.learn_simplified(self.cond_at(cond, depth), depth)
    }

    fn learn_simplified(&mut self, cond: Cond, depth: u32) -> Result<(), Contradiction> {
        let Some(kind) = cond.kind().filter(|_| depth < MAX_DEPTH) else {
            return if cond == Cond::False { Err(Contradiction) } else { Ok(()) };
        };
        match kind {
            CondKind::Joined(Connective::And, parts) => {
                return parts.iter().try_for_each(|&part| self.learn_at(part, depth + 1));
            }
            CondKind::Joined(Connective::Or, _) => {
                self.disjunctions.insert(cond, ());
                for symbol in cond.symbols() {
                    self.disjunctions_of.add(symbol, cond);
                }
            }
            CondKind::Within(form, values) => self.narrow(form, &values, depth)?,
        }
        self.invalidate_cache();
        match cond.sole_symbol() {
            Some(symbol) => self.solve_for(symbol, cond, depth),
            None => Ok(()),
        }
    }

    fn conds_on(&self, symbol: Symbol) -> Conds {
        self.solved.read(symbol, |solved| Conds::from_slice(&solved.conds)).unwrap_or_default()
    }

    fn invalidate_cache(&mut self) {
        invalidate(&mut self.cache.sizes);
        invalidate(&mut self.cache.conds);
        invalidate(&mut self.cache.unproved);
    }

    /// Learns that `form` has one of `values`. If one value is left, that equation may define a symbol.
    fn narrow(&mut self, form: Size, values: &Ranges, depth: u32) -> Result<(), Contradiction> {
        let values = self.ranges.values(form).intersect(values);
        let hull = values.hull().ok_or(Contradiction)?;
        self.ranges.set(form, if values.parts().len() > MAX_PIECES { hull.into() } else { values });
        self.invalidate_cache();
        let Some((symbol, value)) = hull.as_point().and_then(|value| definition_in(form - value)) else {
            return Ok(());
        };
        // What was known of the symbol now holds of its definition.
        let mut carried = vec![value.within(&self.ranges.values(symbol.into()))];
        carried.extend(self.conds_on(symbol));
        carried.extend(self.disjunctions_of.get(symbol));
        self.definitions.define(symbol, value);
        let replaced = |cond: Cond| cond.substitute(&|other| (other == symbol).then_some(value));
        carried.into_iter().try_for_each(|cond| self.learn_at(replaced(cond), depth + 1))
    }

    /// Derives a range and a congruence from all conditions on one symbol.
    fn solve_for(&mut self, symbol: Symbol, cond: Cond, depth: u32) -> Result<(), Contradiction> {
        let mut solved = self.solved.get(symbol).unwrap_or_default();
        if !is_range(cond) && solved.conds.len() < MAX_CONDS_PER_SYMBOL {
            solved.conds.push(cond);
        }
        if solved.conds.is_empty() || self.definitions.definition(symbol).is_some() {
            return Ok(());
        }
        let domain = self.ranges.values(symbol.into());
        let Some(set) = Periodic::solve(&solved.conds, &domain, SOLVER_BUDGET) else { return Ok(()) };
        let hull = set.hull().ok_or(Contradiction)?;
        let step = i64::try_from(set.step()).ok().filter(|&step| step > 1);
        solved.congruence = step.zip(hull.least()).map(|(step, least)| (step, least.rem_euclid(step)));
        self.solved.insert(symbol, solved);
        self.narrow(symbol.into(), &hull.into(), depth)
    }
}

fn is_range(cond: Cond) -> bool {
    cond.as_leaf().is_some_and(|(form, _)| form.as_symbol().is_some())
}

/// Which symbol `zero == 0` defines, and as what. A derived symbol only ever gets a definition in older
/// ones, and a free one in free ones. Among those, `total = a + b` is preferred to `a = total - b`.
fn definition_in(zero: Size) -> Option<(Symbol, Size)> {
    let newest = zero.newest_symbol()?;
    let solutions = zero.solutions().filter(|&(symbol, _)| symbol == newest || !newest.is_derived());
    let is_sum = |value: Size| value.terms().iter().all(|term| term.coefficient > 0);
    solutions.max_by_key(|&(symbol, value)| (is_sum(value), symbol))
}
