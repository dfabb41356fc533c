//! Rewrites a list of conditions as a short one that holds at exactly the same sizes.
//!
//! All conditions on one symbol become a range and a remainder where they are one. Conditions on
//! several symbols are simplified by those, and dropped if later ones imply them.

use super::{Answer, Groups, Solver};
use crate::symbolic::{Cond, Facts, Interval, Periodic, Ranges, Size, Symbol};
use foldhash::HashMap;
use itertools::Itertools;
use std::collections::BTreeMap;

/// Nobody reads a longer list, and shortening it would take longer than the inference.
const MAX_SHORTENED: usize = 1000;
/// Steps for one run of the one-symbol solver.
const STEPS: usize = 5000;
/// Conditions on one symbol, plain ranges aside, that are solved together. Further ones stay as they are.
const MAX_SOLVED: usize = 24;
/// Solving one symbol can leave another alone in a condition. This many rounds follow that up.
const ROUNDS: usize = 4;
/// The most separate ranges that a solution is spelled out as, and how far they are looked for.
const MAX_LISTED: usize = 4;
const MAX_LISTED_SPAN: i128 = 4096;
/// Fuel for the search for sizes that meet the conditions on several symbols.
const FUEL: usize = 300;

/// A condition, and the place in the original list from which on it is needed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Needed {
    pub condition: Cond,
    pub from: usize,
}

/// The error is the place of the first condition that no size meets together with those before it.
pub fn shorten(conds: &[Cond]) -> Result<Vec<Needed>, usize> {
    let mut list = conds.iter().zip(0..).flat_map(|(&cond, from)| parts(cond, from)).collect_vec();
    if list.len() > MAX_SHORTENED {
        return merged_by_symbol(list);
    }
    for round in 1.. {
        let (by_symbol, mixed) = by_sole_symbol(list.drain(..).sorted_by_key(|x| x.from))?;
        for (symbol, own) in by_symbol {
            list.extend(solve_for(symbol, own)?);
        }
        if mixed.is_empty() {
            break;
        }
        let mut facts = Facts::default();
        list.iter().try_for_each(|x| facts.learn(x.condition).map_err(|_| x.from))?;
        let simpler = |x: &Needed| parts(lighter(x.condition, facts.simplify_cond(x.condition)), x.from);
        let mixed = mixed.iter().flat_map(simpler).collect_vec();
        if round < ROUNDS && mixed.iter().any(|x| x.condition.symbols().len() < 2) {
            list.extend(mixed);
            continue;
        }
        list.extend(without_implied(mixed, facts));
        list.sort_by_key(|x| x.from);
        check_satisfiable(&list)?;
        break;
    }
    list.sort_by_key(|x| x.from);
    Ok(list)
}

type BySymbol = BTreeMap<Symbol, Vec<Needed>>;

/// The conditions on one symbol each, and those on several, without repeats.
fn by_sole_symbol(all: impl IntoIterator<Item = Needed>) -> Result<(BySymbol, Vec<Needed>), usize> {
    let (mut by_symbol, mut mixed) = (BySymbol::new(), Vec::new());
    for needed in all.into_iter().unique_by(|x| x.condition) {
        match needed.condition.sole_symbol() {
            Some(symbol) => by_symbol.entry(symbol).or_default().push(needed),
            None if needed.condition == Cond::False => return Err(needed.from),
            None => mixed.push(needed),
        }
    }
    Ok((by_symbol, mixed))
}

/// Only merges conditions that have the same one symbol.
fn merged_by_symbol(all: Vec<Needed>) -> Result<Vec<Needed>, usize> {
    let (by_symbol, mut list) = by_sole_symbol(all)?;
    for (symbol, own) in by_symbol {
        list.extend(if own.len() == 1 { own } else { solve_for(symbol, own)? });
    }
    list.sort_by_key(|x| x.from);
    Ok(list)
}

fn parts(cond: Cond, from: usize) -> impl Iterator<Item = Needed> {
    cond.conjuncts().into_iter().map(move |condition| Needed { condition, from })
}

fn weight(conds: &[Cond]) -> u32 {
    conds.iter().map(|cond| cond.summary().weight).sum()
}

fn lighter(cond: Cond, other: Cond) -> Cond {
    if other != Cond::Unknown && weight(&[other]) <= weight(&[cond]) { other } else { cond }
}

/// Earlier conditions have simplified the later ones already, so this looks the other way.
fn without_implied(mixed: Vec<Needed>, mut facts: Facts) -> Vec<Needed> {
    let mut kept = Vec::new();
    for needed in mixed.into_iter().rev() {
        if !facts.implies(needed.condition) {
            facts.try_learn(needed.condition);
            kept.push(needed);
        }
    }
    kept.reverse();
    kept
}

fn check_satisfiable(list: &[Needed]) -> Result<(), usize> {
    let from: HashMap<Cond, usize> = list.iter().rev().map(|x| (x.condition, x.from)).collect();
    let mut solver = Solver::new(FUEL);
    for group in Groups::new(&list.iter().map(|x| x.condition).collect_vec()).lists {
        if solver.find(&group) == Answer::Never {
            let last = first_prefix(group.len(), |count| solver.find(&group[..count]) == Answer::Never);
            return Err(from[&group[last]]);
        }
    }
    Ok(())
}

/// The last place of the shortest prefix that is enough. The whole list is.
fn first_prefix(length: usize, mut is_enough: impl FnMut(usize) -> bool) -> usize {
    (1..length).collect_vec().partition_point(|&count| !is_enough(count))
}

fn solutions(symbol: Symbol, conds: impl IntoIterator<Item = Cond>) -> Option<Periodic> {
    let (mut excluded, mut others) = (Vec::new(), Vec::new());
    for cond in conds {
        match cond.as_range() {
            Some((_, values)) => excluded.extend(values.complement().parts()),
            None if cond == Cond::False => excluded.push(Interval::ALL),
            None => others.extend((cond != Cond::True).then_some(cond)),
        }
    }
    Periodic::solve(&others, &Ranges::from_iter(excluded).complement().clip(symbol.bounds()), STEPS)
}

fn implies(symbol: Symbol, known: &[Cond], cond: Cond) -> bool {
    solutions(symbol, known.iter().copied().chain([!cond])).is_some_and(|set| set.hull().is_none())
}

fn solve_for(symbol: Symbol, all: Vec<Needed>) -> Result<Vec<Needed>, usize> {
    let mut count = 0;
    let (own, unsolved): (Vec<Needed>, Vec<Needed>) = all.iter().partition(|x| {
        count += usize::from(x.condition.as_range().is_none());
        count <= MAX_SOLVED || x.condition.as_range().is_some()
    });
    let conds = own.iter().map(|x| x.condition).collect_vec();
    let needed_from =
        |cond| own[first_prefix(own.len(), |count| implies(symbol, &conds[..count], cond))].from;
    let Some(set) = solutions(symbol, conds.iter().copied()) else { return Ok(all) };
    // No size is past 64 bits.
    let Some(hull) = set.hull().filter(|hull| hull.lo <= i64::MAX.into()) else {
        return Err(needed_from(Cond::False));
    };
    let Some(short) = describe(symbol, &set, hull, &conds) else { return Ok(all) };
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
    Ok([solved, unsolved].concat())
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
        _ => vec![floor, ceiling, on_grid(size, period, set.runs())?],
    };
    let rest = conds.iter().copied().filter(|&cond| !implies(symbol, &short, cond)).collect_vec();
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

/// Says that the size has the remainder of one of these runs, by the least modulus that can.
fn on_grid(size: Size, period: i128, runs: impl Iterator<Item = Interval>) -> Option<Cond> {
    let remainders = runs.map(|run| run.lo.rem_euclid(period)).unique().collect_vec();
    let count_by = |modulus: i128| remainders.iter().map(|r| r % modulus).unique().count() as i128;
    let mut divisors = (1..=period).filter(|modulus| period % modulus == 0);
    let modulus = divisors.find(|&m| count_by(m) * (period / m) == remainders.len() as i128)?;
    let values: Ranges = remainders.iter().map(|r| Interval::point(r % modulus)).collect();
    let is_short = values.parts().len() <= MAX_LISTED;
    Some(if is_short { size.modulo(i64::try_from(modulus).ok()?).within(&values) } else { Cond::True })
}

/// A set that is regular from some size on, with a few smaller members, as broadcasting 1 gives.
fn with_exceptions(size: Size, set: &Periodic, hull: Interval) -> Option<Cond> {
    let period = set.period();
    let lasts = |run: &Interval| run.hi > hull.hi - period;
    let grid = on_grid(size, period, set.runs().filter(lasts)).filter(|&grid| grid != Cond::True)?;
    // The grid is wrong at each run that ends early, and just before each run that starts late.
    let last_wrong = set.runs().map(|run| if lasts(&run) { run.lo - period } else { run.hi }).max()?;
    let has_gaps = set.runs().filter(lasts).any(|run| run.lo - period >= size.bounds().lo);
    let regular =
        if has_gaps { grid.and(size.within(&Interval::at_least(last_wrong + 1).into())) } else { grid };
    let early = members(set, Interval::new(hull.lo, last_wrong))?;
    (early.parts().len() <= MAX_LISTED).then(|| size.within(&early).or(regular))
}
