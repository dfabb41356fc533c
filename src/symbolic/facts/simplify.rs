//! Rewrites a formula as a shorter one that has the same value wherever the facts hold.

use super::{Facts, MAX_DEPTH, SOLVER_BUDGET, is_range};
use crate::symbolic::{
    Cond, Interval, Periodic, Ranges, Size,
    atom::{Atom, AtomKind},
    cond::CondKind,
    interval::INFINITY,
    piecewise::extreme,
    term::Term,
};

impl Facts {
    pub(super) fn size_at(&self, size: Size, depth: u32) -> Size {
        if !matches!(size, Size::Formula(_)) || depth > MAX_DEPTH {
            return size;
        }
        if let Some(&answer) = self.cache.sizes.borrow().get(&size) {
            return answer;
        }
        let mut simpler = size.map_atoms(&|atom| self.atom_at(atom, depth + 1));
        if self.ranges.may_concern(simpler) {
            simpler = self.without_exact_quotients(simpler);
            simpler = self.ranges.bounds(simpler).as_point().map_or(simpler, Size::Int);
        }
        let simpler = if simpler.is_known() { simpler } else { size };
        self.cache.sizes.borrow_mut().insert(size, simpler);
        simpler
    }

    fn atom_at(&self, atom: Atom, depth: u32) -> Size {
        let simplify = |size: Size| self.size_at(size, depth);
        match atom.get() {
            AtomKind::Symbol(symbol) => {
                self.definitions.definition(symbol).map_or_else(|| atom.into(), simplify)
            }
            AtomKind::Quotient(a, b) => {
                let (a, b) = (simplify(a), simplify(b));
                // Where `h % 32 == 0`, `(h + 31) // 32` is plain `h // 32`.
                let offset = a.constant();
                match self.remainder(a - offset, b) {
                    Some(left) => (a - offset).floor_div(b) + (Size::Int(left) + offset).floor_div(b),
                    None => a.floor_div(b),
                }
            }
            AtomKind::Extreme(extremum, operands) => {
                let operands: Vec<Size> = operands.iter().copied().map(simplify).collect();
                extreme(extremum, &operands, &|size| self.ranges.bounds(size))
            }
            AtomKind::Conditional(cond, a, b) => {
                let cond = self.cond_at(cond, depth);
                let under = |case: Cond, size: Size| {
                    let simpler = simplify(size);
                    if !simpler.has_cases() {
                        return simpler;
                    }
                    let mut facts = self.clone();
                    facts.learn_at(case, depth + 4).map_or(simpler, |()| facts.size_at(simpler, depth + 4))
                };
                match cond.as_bool() {
                    Some(truth) => simplify(if truth { a } else { b }),
                    None => cond.select(under(cond, a), under(!cond, b)),
                }
            }
        }
    }

    /// `size % divisor`, if the facts fix it.
    fn remainder(&self, size: Size, divisor: Size) -> Option<i64> {
        if !self.ranges.may_concern(size) && !self.ranges.may_concern(divisor) {
            return None;
        }
        let by_congruence = || {
            let (step, remainder) = self.solved.read(size.as_symbol()?, |solved| solved.congruence)??;
            let divisor = divisor.as_int().filter(|&divisor| divisor > 0 && step % divisor == 0)?;
            Some(remainder % divisor)
        };
        let by_bounds = || self.ranges.bounds(size.modulo(divisor)).as_point();
        by_congruence().or_else(|| if self.leaves_remainder_open(size, divisor) { None } else { by_bounds() })
    }

    /// Whether the remainder is surely open, so that no search is needed: the size is an unbounded symbol,
    /// and no fact mentions its quotient.
    fn leaves_remainder_open(&self, size: Size, divisor: Size) -> bool {
        size.as_symbol().is_some()
            && divisor.as_int().is_some()
            && size.floor_div(divisor).as_atom().is_some_and(|quotient| !self.ranges.has_term(quotient))
            && self.ranges.bounds(size).hi == INFINITY
    }

    /// Turns `16*(h // 16)` into `h` where the division is known to be exact.
    fn without_exact_quotients(&self, size: Size) -> Size {
        let exact = |term: &Term| {
            term.product.atoms().iter().find_map(|&atom| {
                let AtomKind::Quotient(a, b) = atom.get() else { return None };
                let times =
                    Size::from(Term { product: term.product.over(atom.into())?, ..*term }).exact_div(b)?;
                Some(times * (a - self.remainder(a, b)?) - Size::from(*term))
            })
        };
        size + size.terms().iter().filter_map(exact).sum::<Size>()
    }

    pub(super) fn cond_at(&self, cond: Cond, depth: u32) -> Cond {
        let Some(kind) = cond.kind().filter(|_| depth <= MAX_DEPTH) else { return cond };
        if let Some(&answer) = self.cache.conds.borrow().get(&cond) {
            return answer;
        }
        let simpler = match kind {
            CondKind::Joined(connective, parts) => {
                Cond::join(connective, parts.iter().map(|&part| self.cond_at(part, depth + 1)))
            }
            CondKind::Within(form, values) => match self.size_at(form, depth + 1) {
                same if same == form => self.among_possible(same, &values),
                other => self.cond_at(other.within(&values), depth + 2),
            },
        };
        let simpler = if simpler == Cond::Unknown { cond } else { simpler };
        let answer = self.decide(simpler).map_or(simpler, Cond::from);
        self.cache.conds.borrow_mut().insert(cond, answer);
        answer
    }

    /// `form in values`, without the ranges that the facts rule out.
    fn among_possible(&self, form: Size, values: &Ranges) -> Cond {
        let possible = self.ranges.values(form);
        if possible.is_subset(values) {
            return Cond::True;
        }
        let overlap = |part: &Interval| !possible.clip(*part).is_empty();
        form.within(&values.parts().iter().copied().filter(overlap).collect())
    }

    /// The truth of a condition that is a known disjunction, or that the solver can decide.
    fn decide(&self, cond: Cond) -> Option<bool> {
        if self.disjunctions.contains(cond) {
            return Some(true);
        }
        let symbol = cond.sole_symbol()?;
        let known = self.conds_on(symbol);
        if known.is_empty() && is_range(cond) {
            return None;
        }
        let domain = self.ranges.values(symbol.into());
        // An unbounded range has both multiples and other numbers.
        let is_unbounded = domain.hull().is_some_and(|hull| hull.hi == INFINITY);
        if known.is_empty() && is_unbounded && cond.is_divisibility_of(symbol) {
            return None;
        }
        let never = |case: Cond| {
            Some(Periodic::solve(&[&known[..], &[case]].concat(), &domain, SOLVER_BUDGET)?.hull().is_none())
        };
        if never(!cond)? { Some(true) } else { never(cond)?.then_some(false) }
    }
}

impl Size {
    /// Whether the size has a `min`, `max` or conditional as a factor.
    fn has_cases(self) -> bool {
        self.atoms().any(|atom| matches!(atom.get(), AtomKind::Conditional(..) | AtomKind::Extreme(..)))
    }
}
