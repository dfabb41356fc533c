//! Finds sizes at which conditions hold, or proves that there are none.
//!
//! The search cuts the problem into cases until each is settled by bounds, has one symbol left for
//! [`Periodic`], or is small enough to try in full. "Never" thus covers every size. Trying single
//! points only ever yields "found", and every point is checked against the original conditions.

use super::{Groups, split, split::Case};
use crate::symbolic::{Cond, Facts, Interval, Periodic, Size, Symbol};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};

/// Steps that the one-symbol solver may take, and the fuel that it costs to use them up.
const PERIODIC_STEPS: usize = 20_000;
const PERIODIC_FUEL: usize = 100;
/// The most points that are tried one by one, and how many of them cost one unit of fuel.
const MAX_POINTS: i128 = 2048;
const POINTS_PER_FUEL: usize = 64;
/// Fuel that each question adds, so that easy ones are answered after hard ones used up the rest.
const FUEL_PER_QUESTION: usize = 40;
const MAX_DEPTH: usize = 160;
/// With more symbols, halving their ranges one by one gets nowhere, so large sizes are tried at once.
const MANY_SYMBOLS: usize = 16;
/// The size that is tried for an open end.
const LARGE: i64 = 1 << 31;

/// A value for each of some symbols.
pub type Point = BTreeMap<Symbol, i64>;

#[derive(Debug, PartialEq)]
pub enum Answer {
    Found(Point),
    Never,
    Unknown,
}

/// A search with limited fuel. One unit is one condition in one case. Fuel is counted and not timed, so
/// answers are the same on every machine.
pub struct Solver {
    fuel: usize,
    /// Whether cases are remainders, which suits divisibility, or halves, which suit limits.
    by_remainders: bool,
}

/// The least value of a symbol.
pub fn lowest(symbol: Symbol) -> i64 {
    let bounds = symbol.bounds();
    bounds.least().unwrap_or(bounds.greatest().unwrap_or(0).min(0))
}

/// Whether all conditions hold at the point. `None` if none is false and one cannot be evaluated.
fn truth(conds: &[Cond], point: &Point) -> Option<bool> {
    let mut result = Some(true);
    for cond in conds {
        match cond.evaluate(&|symbol| point.get(&symbol).copied()) {
            Some(false) => return Some(false),
            Some(true) => {}
            None => result = None,
        }
    }
    result
}

/// The point at which every symbol is large, if there are many symbols and it is a solution.
fn far_corner(conds: &[Cond], symbols: &BTreeSet<Symbol>) -> Option<Point> {
    if symbols.len() <= MANY_SYMBOLS {
        return None;
    }
    let large = |&symbol: &Symbol| (symbol, symbol.bounds().greatest().unwrap_or(LARGE.max(lowest(symbol))));
    let corner = symbols.iter().map(large).collect();
    (truth(conds, &corner) == Some(true)).then_some(corner)
}

/// Lowers each symbol of a solution in turn by bisection, with the other symbols fixed.
fn descend(conds: &[Cond], symbols: &BTreeSet<Symbol>, point: &mut Point) {
    let users =
        conds.iter().flat_map(|&cond| cond.symbols().into_iter().map(move |x| (x, cond))).into_group_map();
    for &symbol in symbols {
        let mut floor = lowest(symbol);
        let mut best = point.get(&symbol).copied().unwrap_or(floor);
        let mut tried = floor;
        while floor < best {
            point.insert(symbol, tried);
            if truth(&users[&symbol], point) == Some(true) {
                best = tried
            } else {
                floor = tried + 1
            }
            tried = floor.midpoint(best - 1);
        }
        point.insert(symbol, best);
    }
}

fn symbols_of(conds: &[Cond]) -> BTreeSet<Symbol> {
    conds.iter().flat_map(|cond| cond.symbols()).collect()
}

impl Solver {
    pub fn new(fuel: usize) -> Self {
        Self { fuel, by_remainders: false }
    }

    pub(super) fn refuel(&mut self, fuel: usize) {
        self.fuel += fuel;
    }

    /// A value for each symbol, within its bounds, such that all conditions hold.
    pub fn find(&mut self, conds: &[Cond]) -> Answer {
        self.fuel += FUEL_PER_QUESTION;
        for by_remainders in [false, true] {
            let reserve = self.fuel - self.fuel / 3;
            self.fuel /= 3;
            self.by_remainders = by_remainders;
            let answer = self.search(conds, 0);
            self.fuel += reserve;
            match answer {
                Answer::Found(mut point) => {
                    for symbol in symbols_of(conds) {
                        point.entry(symbol).or_insert(lowest(symbol));
                    }
                    if truth(conds, &point) == Some(true) {
                        return Answer::Found(point);
                    }
                }
                Answer::Never => return Answer::Never,
                Answer::Unknown => {}
            }
        }
        Answer::Unknown
    }

    /// Minimizes a point that [`Self::find`] gave, first symbol first. Also returns whether it is proved the least.
    pub fn lower(&mut self, conds: &[Cond], mut point: Point) -> (Point, bool) {
        let mut conds = conds.to_vec();
        let mut is_least = true;
        let symbols = symbols_of(&conds);
        let has_descended = symbols.len() > MANY_SYMBOLS;
        if has_descended {
            descend(&conds, &symbols, &mut point);
        }
        for symbol in symbols {
            let mut is_likely_least = has_descended;
            let value = |point: &Point| point.get(&symbol).copied().unwrap_or(lowest(symbol));
            let mut floor = lowest(symbol);
            while floor < value(&point) {
                let below = value(&point) - 1;
                let middle = if std::mem::take(&mut is_likely_least) { below } else { floor.midpoint(below) };
                match self.find(&[&conds[..], &[Size::from(symbol).at_most(middle)]].concat()) {
                    Answer::Found(lower) => point = lower,
                    Answer::Never => floor = middle + 1,
                    Answer::Unknown if self.fuel < conds.len() => return (point, false),
                    Answer::Unknown => {
                        floor = middle + 1;
                        is_least = false;
                    }
                }
            }
            conds.push(Size::from(symbol).equals(value(&point)));
        }
        (point, is_least)
    }

    /// Whether there is fuel for looking at this many conditions.
    pub fn affords(&self, conds: usize) -> bool {
        conds <= self.fuel + FUEL_PER_QUESTION
    }

    fn spend(&mut self, fuel: usize) -> bool {
        let enough = self.fuel >= fuel;
        self.fuel = self.fuel.saturating_sub(fuel);
        enough
    }

    /// Solves one case. A symbol that a found point leaves out may have any value.
    fn search(&mut self, conds: &[Cond], depth: usize) -> Answer {
        let mut open = conds.iter().flat_map(|cond| cond.conjuncts()).unique().collect_vec();
        if open.contains(&Cond::False) {
            return Answer::Never;
        }
        let has_unknown = open.contains(&Cond::Unknown);
        open.retain(|&cond| cond != Cond::Unknown);
        let symbols = symbols_of(&open);
        let corner: Point = symbols.iter().map(|&symbol| (symbol, lowest(symbol))).collect();
        let has_fuel = self.spend(open.len());
        let answer = if truth(&open, &corner) == Some(true) {
            Answer::Found(corner)
        } else if !has_fuel || depth > MAX_DEPTH {
            Answer::Unknown
        } else if let Some(point) = far_corner(&open, &symbols) {
            Answer::Found(point)
        } else {
            self.split_into_cases(&open, &symbols, depth + 1)
        };
        if has_unknown && answer != Answer::Never { Answer::Unknown } else { answer }
    }

    fn split_into_cases(&mut self, conds: &[Cond], symbols: &BTreeSet<Symbol>, depth: usize) -> Answer {
        if let Ok(&symbol) = symbols.iter().exactly_one() {
            match Periodic::solve(conds, &symbol.bounds().into(), PERIODIC_STEPS).map(|set| set.hull()) {
                Some(None) => return Answer::Never,
                Some(Some(hull)) => {
                    return hull.least().map_or(Answer::Unknown, |at| Answer::Found([(symbol, at)].into()));
                }
                None => {
                    self.spend(PERIODIC_FUEL);
                }
            }
        }
        let groups = Groups::new(conds);
        if groups.lists.len() > 1 {
            return self.all_groups(&groups, depth);
        }
        if let Some(case) =
            split::merged(conds).or_else(|| split::narrowed(conds)).or_else(|| split::eliminated(conds))
        {
            return self.any_case(conds, vec![case], depth);
        }
        if let Some(answer) = self.try_every_point(conds, symbols) {
            return answer;
        }
        let mut facts = Facts::default();
        if conds.len() > 1 && conds.iter().any(|&cond| facts.learn(cond).is_err()) {
            return Answer::Never;
        }
        let cases = split::alternatives(conds)
            .or_else(|| split::pieces(conds))
            .or_else(|| if self.by_remainders { split::remainders(conds) } else { None })
            .or_else(|| split::halves(symbols));
        cases.map_or(Answer::Unknown, |cases| self.any_case(conds, cases, depth))
    }

    /// Solves independent groups one by one, and joins their points.
    fn all_groups(&mut self, groups: &Groups, depth: usize) -> Answer {
        let mut whole = Point::new();
        let mut is_complete = true;
        for group in &groups.lists {
            match self.search(group, depth) {
                Answer::Never => return Answer::Never,
                Answer::Unknown => is_complete = false,
                Answer::Found(point) => whole.extend(point),
            }
        }
        if is_complete { Answer::Found(whole) } else { Answer::Unknown }
    }

    fn any_case(&mut self, conds: &[Cond], cases: Vec<Case>, depth: usize) -> Answer {
        let mut answer = Answer::Never;
        for case in cases {
            match self.search(&case.apply(conds), depth) {
                Answer::Found(point) => return case.restore(point).map_or(Answer::Unknown, Answer::Found),
                Answer::Unknown => answer = Answer::Unknown,
                Answer::Never => {}
            }
        }
        answer
    }

    fn try_every_point(&mut self, conds: &[Cond], symbols: &BTreeSet<Symbol>) -> Option<Answer> {
        let width = |bounds: Interval| bounds.hi - bounds.lo + 1;
        let count = symbols.iter().try_fold(1, |count: i128, symbol| {
            count.checked_mul(width(symbol.bounds())).filter(|&count| count <= MAX_POINTS)
        })?;
        self.spend(conds.len() * count as usize / POINTS_PER_FUEL);
        let values = |symbol: &Symbol| Some(symbol.bounds().least()?..=symbol.bounds().greatest()?);
        let axes: Vec<_> = symbols.iter().map(values).collect::<Option<_>>()?;
        let mut answer = Answer::Never;
        for values in axes.into_iter().multi_cartesian_product() {
            let point = symbols.iter().copied().zip(values).collect();
            match truth(conds, &point) {
                Some(true) => return Some(Answer::Found(point)),
                Some(false) => {}
                None => answer = Answer::Unknown,
            }
        }
        Some(answer)
    }
}
