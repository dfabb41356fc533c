//! Solves a condition on one symbol exactly, also over an unbounded range.
//!
//! Take `x = period*k + r` for a period that every divisor divides. For each `r`, a formula is
//! then a straight line in `k` between a few corners, so the solver steps from corner to corner.
//! Where a formula is not straight (`x*x`), the steps have length 1 and the budget soon ends.

use super::{
    atom::{Atom, AtomKind, Extremum},
    cond::{Cond, CondKind, Connective},
    interval::{INFINITY, Interval},
    ranges::Ranges,
    size::Size,
};
use num_integer::Integer;

/// After this many steps of length 1 in a row, a range that is longer than the budget is given up.
const MAX_UNIT_STEPS: usize = 1024;

/// A set of integers, given for each remainder `r` by the `k` for which it has `period*k + r`.
#[derive(Clone, Debug)]
pub struct Periodic {
    classes: Vec<Ranges>,
}

impl Periodic {
    /// The values in `domain` at which all `conds` hold, unless that takes over `budget` steps.
    /// The conditions have one and the same symbol.
    pub fn solve(conds: &[Cond], domain: &Ranges, mut budget: usize) -> Option<Self> {
        let period = conds.iter().try_fold(1, |period, &cond| lcm(period, cond_period(cond)?))?;
        if period > budget as i128 {
            return None;
        }
        let mut solve_class = |remainder: i128| {
            let mut accepted = Vec::new();
            for part in domain.map(|part| (part + Interval::point(-remainder)).unscale(period)).parts() {
                if part.lo == -INFINITY {
                    return None;
                }
                let mut k = part.lo;
                let mut unit_steps = 0;
                while k <= part.hi {
                    budget = budget.checked_sub(1)?;
                    let x = Line { value: k.checked_mul(period)? + remainder, slope: period };
                    let mut piece = LinearPiece { x, reach: INFINITY };
                    let holds = piece.joined(Connective::And, conds)?;
                    unit_steps = if piece.reach == 0 { unit_steps + 1 } else { 0 };
                    if unit_steps > MAX_UNIT_STEPS && part.hi - k > budget as i128 {
                        return None;
                    }
                    let last = Interval::point(k) + Interval::new(0, piece.reach);
                    if holds {
                        accepted.push(last.intersect(*part));
                    }
                    k = last.hi + 1;
                }
            }
            Some(accepted.into_iter().collect())
        };
        Some(Self { classes: (0..period).map(&mut solve_class).collect::<Option<_>>()? })
    }

    pub fn period(&self) -> i128 {
        self.classes.len() as i128
    }

    /// Runs of members: each has the values from its `lo` to its `hi`, one period apart.
    pub fn runs(&self) -> impl Iterator<Item = Interval> {
        let period = Interval::point(self.period());
        self.classes.iter().zip(0i64..).flat_map(move |(class, remainder)| {
            class.parts().iter().map(move |&part| part * period + Interval::point(remainder))
        })
    }

    /// The interval from the least member to the greatest. `None` for the empty set.
    pub fn hull(&self) -> Option<Interval> {
        self.runs().reduce(Interval::hull)
    }

    /// The greatest step such that all members are a multiple of it apart. 0 for one member.
    pub fn step(&self) -> i128 {
        let first = self.hull().map_or(0, |hull| hull.lo);
        self.runs().fold(0, |step, run| {
            let inside = if run.lo == run.hi { 0 } else { self.period() };
            step.gcd(&inside).gcd(&(run.lo - first))
        })
    }
}

impl Size {
    /// A period of the formula: at its multiples, every division by a constant is exact.
    pub fn period(self) -> Option<i64> {
        period(self)?.try_into().ok()
    }
}

fn lcm(a: i128, b: i128) -> Option<i128> {
    (a / a.gcd(&b)).checked_mul(b)
}

fn cond_period(cond: Cond) -> Option<i128> {
    match cond.kind()? {
        CondKind::Within(form, _) => period(form),
        CondKind::Joined(_, parts) => parts.iter().try_fold(1, |all, &part| lcm(all, cond_period(part)?)),
    }
}

fn period(size: Size) -> Option<i128> {
    size.atoms().try_fold(1, |all, atom| {
        let own = match atom.get() {
            AtomKind::Symbol(_) => 1,
            AtomKind::Quotient(a, Size::Int(d)) => period(a)?.checked_mul(d.into())?,
            AtomKind::Quotient(a, b) => lcm(period(a)?, period(b)?)?,
            AtomKind::Extreme(_, operands) => operands.iter().try_fold(1, |all, &x| lcm(all, period(x)?))?,
            AtomKind::Conditional(cond, a, b) => lcm(cond_period(cond)?, lcm(period(a)?, period(b)?)?)?,
        };
        lcm(all, own)
    })
}

/// `value + slope*t`, where `t` counts periods from the start of a piece.
#[derive(Clone, Copy)]
struct Line {
    value: i128,
    slope: i128,
}

/// Evaluates formulas as lines, and shortens `reach` to the last `t` up to which they are right.
struct LinearPiece {
    x: Line,
    reach: i128,
}

impl LinearPiece {
    fn joined(&mut self, connective: Connective, parts: &[Cond]) -> Option<bool> {
        let absorbing = connective == Connective::Or;
        for &part in parts {
            if self.truth(part)? == absorbing {
                return Some(absorbing);
            }
        }
        Some(!absorbing)
    }

    fn truth(&mut self, cond: Cond) -> Option<bool> {
        match cond.kind()? {
            CondKind::Joined(connective, parts) => self.joined(connective, &parts),
            CondKind::Within(form, values) => {
                let line = self.line(form)?;
                for part in values.parts() {
                    self.stop_before_crossing(line, part.lo)?;
                    self.stop_before_crossing(line, part.hi + 1)?;
                }
                Some(values.contains(line.value))
            }
        }
    }

    /// Ends the piece where `line >= level` would change its truth.
    fn stop_before_crossing(&mut self, line: Line, level: i128) -> Option<()> {
        let above = line.value.checked_sub(level)?;
        let steps = match (above >= 0, line.slope) {
            _ if level.abs() >= INFINITY => INFINITY,
            (true, ..0) => above / line.slope.checked_neg()?,
            (false, 1..) => -(above + 1) / line.slope,
            _ => INFINITY,
        };
        self.reach = self.reach.min(steps);
        Some(())
    }

    fn line(&mut self, size: Size) -> Option<Line> {
        let mut total = Line { value: size.constant().into(), slope: 0 };
        for term in &size.terms() {
            let mut product = Line { value: term.coefficient.into(), slope: 0 };
            for &atom in &term.product.atoms() {
                let factor = self.atom(atom)?;
                if product.slope != 0 && factor.slope != 0 {
                    self.reach = 0;
                }
                let slope = product.slope.checked_mul(factor.value)?;
                product.slope = slope.checked_add(product.value.checked_mul(factor.slope)?)?;
                product.value = product.value.checked_mul(factor.value)?;
            }
            total.value = total.value.checked_add(product.value)?;
            total.slope = total.slope.checked_add(product.slope)?;
        }
        Some(total)
    }

    fn atom(&mut self, atom: Atom) -> Option<Line> {
        match atom.get() {
            AtomKind::Symbol(_) => Some(self.x),
            AtomKind::Conditional(cond, a, b) => {
                let taken = if self.truth(cond)? { a } else { b };
                self.line(taken)
            }
            AtomKind::Quotient(a, b) => {
                let (a, b) = (self.line(a)?, self.line(b)?);
                if a.slope.checked_rem(b.value)? != 0 || b.slope != 0 {
                    self.reach = 0;
                }
                a.value.checked_div(b.value)?;
                Some(Line { value: Integer::div_floor(&a.value, &b.value), slope: a.slope / b.value })
            }
            AtomKind::Extreme(extremum, operands) => {
                let mut best = self.line(*operands.first()?)?;
                for &operand in &operands[1..] {
                    let other = self.line(operand)?;
                    let lead = Line {
                        value: other.value.checked_sub(best.value)?,
                        slope: other.slope.checked_sub(best.slope)?,
                    };
                    self.stop_before_crossing(lead, 0)?;
                    if (lead.value >= 0) == (extremum == Extremum::Max) {
                        best = other;
                    }
                }
                Some(best)
            }
        }
    }
}
