//! Rewrites a list of conditions as a short one that holds at exactly the same sizes.
//!
//! Conditions meet only those that they share symbols with, so the time grows linearly with their
//! number. In each group, [`single`](super::single) solves those on one symbol. Conditions on several
//! symbols are simplified by the solutions, and dropped if later ones imply them.

use super::{Answer, Groups, Solver, groups::components, single::solve_for};
use crate::symbolic::{Cond, Facts, Symbol};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::collections::BTreeMap;

/// Solving one symbol can leave another alone in a condition. This many rounds follow that up.
const ROUNDS: usize = 4;
/// Fuel for the search for sizes that meet the conditions on several symbols, and more for each of them.
const FUEL: usize = 300;
const FUEL_PER_CONDITION: usize = 8;

/// A condition of the shortened list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Needed {
    pub condition: Cond,
    /// The index of the first original condition that makes it necessary.
    pub from: usize,
}

/// The error is the index of the first condition that no size meets together with those before it.
pub fn shorten(conds: &[Cond]) -> Result<Vec<Needed>, usize> {
    let all = conds.iter().zip(0..).flat_map(|(&cond, from)| parts(cond, from)).collect_vec();
    let mut solver = Solver::new(FUEL);
    let groups = components(&all.iter().map(|x| x.condition).collect_vec(), |_, _| {}).into_iter();
    let groups =
        groups.map(|group| shorten_group(group.into_iter().map(|at| all[at]).collect(), &mut solver));
    let (lists, failures): (Vec<_>, Vec<usize>) = groups.partition_result();
    match failures.into_iter().min() {
        Some(first) => Err(first),
        None => Ok(lists.into_iter().flatten().sorted_by_key(|x| x.from).collect()),
    }
}

fn shorten_group(mut list: Vec<Needed>, solver: &mut Solver) -> Result<Vec<Needed>, usize> {
    for round in 1.. {
        let (by_symbol, mixed) = by_sole_symbol(list.drain(..).sorted_by_key(|x| x.from))?;
        let is_about_one = by_symbol.len() <= 1;
        let mut is_solved = true;
        for (symbol, own) in by_symbol {
            let (short, is_met) = solve_for(symbol, own)?;
            list.extend(short);
            is_solved &= is_met;
        }
        let is_pinned =
            |x: &Needed| x.condition.as_range().is_some_and(|(_, values)| values.as_point().is_some());
        if mixed.is_empty()
            || (round == 1 && is_about_one && !list.iter().any(is_pinned) && are_plain_equalities(&mixed))
        {
            if !is_solved {
                check_satisfiable(&list, solver)?;
            }
            list.extend(mixed);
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
        check_satisfiable(&list, solver)?;
        break;
    }
    Ok(list)
}

/// Whether connected conditions are just equalities between symbols of the same bounds, and form a tree.
/// Then none is redundant, and there is nothing to solve.
fn are_plain_equalities(mixed: &[Needed]) -> bool {
    let pairs: Option<Vec<_>> = mixed.iter().map(|x| x.condition.as_equal_symbols()).collect();
    let Some(pairs) = pairs.filter(|pairs| pairs.iter().all(|(a, b)| a.bounds() == b.bounds())) else {
        return false;
    };
    pairs.iter().flat_map(|&(a, b)| [a, b]).sorted_unstable().dedup().count() == pairs.len() + 1
}

type BySymbol = BTreeMap<Symbol, Vec<Needed>>;

/// The conditions on one symbol each, and those on several, without repeats.
fn by_sole_symbol(all: impl IntoIterator<Item = Needed>) -> Result<(BySymbol, Vec<Needed>), usize> {
    let (mut by_symbol, mut mixed) = (BySymbol::new(), Vec::new());
    let mut seen = HashSet::default();
    for needed in all.into_iter().filter(|x| seen.insert(x.condition)) {
        match needed.condition.sole_symbol() {
            Some(symbol) => by_symbol.entry(symbol).or_default().push(needed),
            None if needed.condition == Cond::False => return Err(needed.from),
            None => mixed.push(needed),
        }
    }
    Ok((by_symbol, mixed))
}

fn parts(cond: Cond, from: usize) -> impl Iterator<Item = Needed> {
    cond.conjuncts().into_iter().map(move |condition| Needed { condition, from })
}

fn weight(conds: &[Cond]) -> u32 {
    conds.iter().map(|cond| cond.contents().weight).sum()
}

fn lighter(cond: Cond, other: Cond) -> Cond {
    if other != Cond::Unknown && weight(&[other]) <= weight(&[cond]) { other } else { cond }
}

/// Drops the conditions that later ones imply. Earlier conditions have simplified the later ones already.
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

fn check_satisfiable(list: &[Needed], solver: &mut Solver) -> Result<(), usize> {
    let from: HashMap<Cond, usize> = list.iter().rev().map(|x| (x.condition, x.from)).collect();
    solver.refuel(FUEL_PER_CONDITION * list.len());
    for group in Groups::new(&list.iter().map(|x| x.condition).collect_vec()).lists {
        if solver.find(&group) == Answer::Never {
            let last = first_prefix(group.len(), |count| solver.find(&group[..count]) == Answer::Never);
            return Err(from[&group[last]]);
        }
    }
    Ok(())
}

/// The last index of the shortest prefix whose length `is_enough`, by bisection. The whole list is enough.
pub(super) fn first_prefix(length: usize, mut is_enough: impl FnMut(usize) -> bool) -> usize {
    (1..length).collect_vec().partition_point(|&count| !is_enough(count))
}
