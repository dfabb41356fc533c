//! Conditions on one symbol in their shortest form: a range and a remainder, where they are that.

use super::shorten::{Needed, first_prefix};
use crate::symbolic::{Cond, Interval, Periodic, Ranges, Size, Symbol};
use itertools::Itertools;

/// Steps for one run of the one-symbol solver.
const STEPS: usize = 5000;
/// Conditions on one symbol, plain ranges aside, that are solved together. Further ones stay as they are.
const MAX_SOLVED: usize = 24;
/// The most separate ranges that a solution is spelled out as, and how far they are looked for.
const MAX_LISTED: usize = 4;
const MAX_LISTED_SPAN: i128 = 4096;

/// The values of `symbol` at which all conditions hold, unless the solver runs out of steps.
fn solutions(symbol: Symbol, conds: impl IntoIterator<Item = Cond>) -> Option<Periodic> {
    let (mut span, mut excluded, mut others) = (symbol.bounds(), Vec::new(), Vec::new());
    for cond in conds {
        match cond.as_range() {
            Some((_, values)) if values.parts().len() == 1 => span = span.intersect(values.parts()[0]),
            Some((_, values)) => excluded.extend(values.complement().parts()),
            None if cond == Cond::False => excluded.push(Interval::ALL),
            None if cond == Cond::True => {}
            None => others.push(cond),
        }
    }
    Periodic::solve(&others, &Ranges::from_iter(excluded).complement().clip(span), STEPS)
}

fn implies(symbol: Symbol, known: &[Cond], cond: Cond) -> bool {
    solutions(symbol, known.iter().copied().chain([!cond])).is_some_and(|set| set.hull().is_none())
}

/// Whether the condition is already a plain range or divisibility, and is surely satisfiable.
fn is_shortest(symbol: Symbol, cond: Cond) -> bool {
    let is_open = symbol.bounds().greatest().is_none() && symbol.bounds().lo <= i32::MAX.into();
    match cond.as_range() {
        Some((_, values)) => matches!(values.parts(), [only] if only.least().is_some()),
        None => is_open && cond.is_divisibility_of(symbol),
    }
}

/// Shortens the conditions on one symbol. Also returns whether some size is known to meet them.
/// The error is as for [`shorten`](super::shorten).
pub fn solve_for(symbol: Symbol, all: Vec<Needed>) -> Result<(Vec<Needed>, bool), usize> {
    if matches!(all[..], [only] if is_shortest(symbol, only.condition)) {
        return Ok((all, true));
    }
    let mut count = 0;
    let (own, unsolved): (Vec<Needed>, Vec<Needed>) = all.iter().partition(|x| {
        count += usize::from(x.condition.as_range().is_none());
        count <= MAX_SOLVED || x.condition.as_range().is_some()
    });
    let conds = own.iter().map(|x| x.condition).collect_vec();
    let needed_from =
        |cond| own[first_prefix(own.len(), |count| implies(symbol, &conds[..count], cond))].from;
    let Some(set) = solutions(symbol, conds.iter().copied()) else { return Ok((all, false)) };
    // No size is past 64 bits.
    let Some(hull) = set.hull().filter(|hull| hull.lo <= i64::MAX.into()) else {
        return Err(needed_from(Cond::False));
    };
    let Some(short) = describe(symbol, &set, hull, &conds) else { return Ok((all, unsolved.is_empty())) };
    let mut solved: Vec<Needed> = Vec::new();
    for condition in short {
        let from = needed_from(condition);
        match solved.last_mut() {
            Some(last) if last.from == from && last.condition.and(condition).as_range().is_some() => {
                last.condition = last.condition.and(condition);
            }
            _ => solved.push(Needed { condition, from }),
        }
    }
    let is_met = unsolved.is_empty();
    Ok(([solved, unsolved].concat(), is_met))
}

/// Short conditions that hold on `set`, the solutions of `conds`, and nowhere else.
fn describe(symbol: Symbol, set: &Periodic, hull: Interval, conds: &[Cond]) -> Option<Vec<Cond>> {
    let (size, period) = (Size::from(symbol), set.period());
    let [floor, ceiling] =
        [Interval::at_least(hull.lo), Interval::at_most(hull.hi)].map(|half| size.within(&half.into()));
    let listed = members(set, hull);
    let mut short = match &listed {
        Some(values) if values.parts().len() == 1 && hull.lo != hull.hi => vec![floor, ceiling],
        Some(values) if values.parts().len() <= 2 => vec![size.within(values)],
        _ => vec![floor, ceiling, congruence(size, period, set.runs())?],
    };
    let covers =
        |cond: Cond| cond.as_range().is_some_and(|(_, values)| Ranges::from(hull).is_subset(&values));
    let rest =
        conds.iter().copied().filter(|&cond| !covers(cond) && !implies(symbol, &short, cond)).collect_vec();
    if !rest.is_empty() {
        let listed = listed.filter(|values| values.parts().len() <= MAX_LISTED);
        let exact = listed.map(|values| vec![size.within(&values)]);
        short = match exact.or_else(|| Some(vec![with_exceptions(size, set, hull)?, ceiling])) {
            Some(exact) => exact,
            None if rest.len() > MAX_SOLVED => return None,
            None => [short, rest].concat(),
        };
    }
    for at in (0..short.len()).rev() {
        let cond = short.remove(at);
        if cond != Cond::True && !implies(symbol, &short, cond) {
            short.insert(at, cond);
        }
    }
    Some(short).filter(|short| !short.contains(&Cond::Unknown))
}

/// The members of a set that lie in `span`, unless that means going through too many.
fn members(set: &Periodic, span: Interval) -> Option<Ranges> {
    if set.period() == 1 {
        return Some(set.runs().map(|run| run.intersect(span)).collect());
    }
    let step = usize::try_from(set.period()).ok().filter(|_| span.hi - span.lo <= MAX_LISTED_SPAN)?;
    Some(
        set.runs()
            .flat_map(|run| (run.lo..=run.hi.min(span.hi)).step_by(step).map(Interval::point))
            .collect(),
    )
}

/// The condition that the size has the remainder of one of these runs, with the least modulus that works.
fn congruence(size: Size, period: i128, runs: impl Iterator<Item = Interval>) -> Option<Cond> {
    let remainders = runs.map(|run| run.lo.rem_euclid(period)).unique().collect_vec();
    let count_by = |modulus: i128| remainders.iter().map(|r| r % modulus).unique().count() as i128;
    let mut divisors = (1..=period).filter(|modulus| period % modulus == 0);
    let modulus = divisors.find(|&m| count_by(m) * (period / m) == remainders.len() as i128)?;
    let values: Ranges = remainders.iter().map(|r| Interval::point(r % modulus)).collect();
    let is_short = values.parts().len() <= MAX_LISTED;
    Some(if is_short { size.modulo(i64::try_from(modulus).ok()?).within(&values) } else { Cond::True })
}

/// Describes a set that is periodic from some size on and has a few smaller members, as broadcasting 1 gives.
fn with_exceptions(size: Size, set: &Periodic, hull: Interval) -> Option<Cond> {
    let period = set.period();
    let lasts = |run: &Interval| run.hi > hull.hi - period;
    let periodic_part = congruence(size, period, set.runs().filter(lasts))
        .filter(|&periodic_part| periodic_part != Cond::True)?;
    // The congruence is wrong at each run that ends early, and just before each run that starts late.
    let last_wrong = set.runs().map(|run| if lasts(&run) { run.lo - period } else { run.hi }).max()?;
    let has_gaps = set.runs().filter(lasts).any(|run| run.lo - period >= size.bounds().lo);
    let regular = if has_gaps {
        periodic_part.and(size.within(&Interval::at_least(last_wrong + 1).into()))
    } else {
        periodic_part
    };
    let early = members(set, Interval::new(hull.lo, last_wrong))?;
    (early.parts().len() <= MAX_LISTED).then(|| size.within(&early).or(regular))
}
