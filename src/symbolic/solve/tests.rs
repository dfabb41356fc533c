//! Holds the solver against trying every size.

use super::{Answer, Point, Solver, shorten};
use crate::symbolic::{Cond, Interval, Size, Symbol, parse_cond};
use itertools::Itertools;

fn symbols(bounds: Interval) -> [Symbol; 3] {
    [0, 1, 2].map(|order| Symbol::free(["a", "b", "c"][order], order, bounds))
}

fn parse(texts: &str, bounds: Interval) -> Vec<Cond> {
    let mut named = |name: &str| symbols(bounds).into_iter().find(|x| x.name() == name).map(Size::from);
    texts.split("; ").map(|text| parse_cond(text, &mut named).unwrap()).collect()
}

fn short(texts: &str) -> String {
    match shorten(&parse(texts, Interval::at_least(1))) {
        Ok(list) => list.iter().map(|x| format!("{} @{}", x.condition, x.from)).join("; "),
        Err(from) => format!("never @{from}"),
    }
}

fn random_size(random: &mut fastrand::Rng, symbols: &[Symbol], depth: u32) -> Size {
    if depth == 0 {
        return symbols[random.usize(..symbols.len())].into();
    }
    let [a, b] = [depth - 1, random.u32(..depth)].map(|depth| random_size(random, symbols, depth));
    match random.u8(..9) {
        0 => a + b,
        1 => a - b,
        2 => a * b,
        3 => a * random.i64(2..5) + random.i64(-9..9),
        4 => a.floor_div(random.i64(2..9)),
        5 => a.modulo(random.i64(2..9)),
        6 => a.min(b + random.i64(-9..9)),
        7 => a.max(random.i64(1..40)),
        _ => a.equals(1).select(b, a),
    }
}

fn random_cond(random: &mut fastrand::Rng, symbols: &[Symbol]) -> Cond {
    let [a, b] = [random.u32(..3), random.u32(..2)].map(|depth| random_size(random, symbols, depth));
    match random.u8(..7) {
        0 => a.equals(b),
        1 => a.is_multiple_of(random.i64(2..7)),
        2 => a.at_most(random.i64(0..90)),
        3 => a.at_least(random.i64(0..60)),
        4 => !a.equals(b),
        5 => a.less_than(b),
        _ => random_cond(random, symbols).or(a.equals(random.i64(1..5))),
    }
}

fn holds(conds: &[Cond], point: &Point) -> bool {
    conds.iter().all(|cond| cond.evaluate(&|symbol| point.get(&symbol).copied()) == Some(true))
}

fn points(symbols: &[Symbol], last: i64) -> impl Iterator<Item = Point> {
    let all = symbols.iter().map(|_| 1..=last).multi_cartesian_product();
    all.map(|values| symbols.iter().copied().zip(values).collect())
}

#[test]
fn one_symbol_becomes_a_range_and_a_remainder() {
    assert_eq!(short("a % 2 == 0; a // 2 % 2 == 0; a // 4 % 4 == 0; a >= 3"), "a % 16 == 0 @2");
    assert_eq!(short("a <= 900; a >= 5; a <= 512; a >= 400"), "a <= 512 @2; a >= 400 @3");
    assert_eq!(short("a % 4 == 0; 5 <= a <= 9"), "a == 8 @1");
    assert_eq!(short("a == 1 or a == 4"), "a == 1 or a == 4 @0");
    assert_eq!(short("a % 2 == 0 or a == 1; a % 4 == 0 or a <= 2"), "a <= 2 or a % 4 == 0 @1");
    assert_eq!(short("a % 6 == 0; b >= 2; a % 4 == 1"), "never @2");
}

#[test]
fn later_conditions_simplify_earlier_ones() {
    assert_eq!(short("a == b or a == 1 or b == 1; a == b"), "a == b @1");
    assert_eq!(short("a + b <= 10; b == 4"), "a <= 6 @0; b == 4 @1");
    assert_eq!(short("a*b == 7; a >= 2; b >= 2; c >= 2"), "never @2");
}

#[test]
fn a_short_list_holds_at_the_same_sizes() {
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..600 {
        let used = &symbols(Interval::at_least(1))[..if round % 4 == 0 { 2 } else { 1 }];
        let conds = (0..random.usize(1..5)).map(|_| random_cond(&mut random, used)).collect_vec();
        let list =
            shorten(&conds).map_or(vec![Cond::False], |list| list.iter().map(|x| x.condition).collect());
        for point in points(used, if used.len() == 1 { 300 } else { 24 }) {
            assert_eq!(holds(&conds, &point), holds(&list, &point), "{conds:?} as {list:?} at {point:?}");
        }
    }
}

#[test]
fn the_search_agrees_with_trying_every_size() {
    let (mut random, mut undecided) = (fastrand::Rng::with_seed(5), 0);
    for round in 0..300 {
        let is_open = round % 3 == 0;
        let used = &symbols(if is_open { Interval::at_least(1) } else { Interval::new(1, 60) })[..2];
        let conds = (0..random.usize(1..4)).map(|_| random_cond(&mut random, used)).collect_vec();
        let first = points(used, 60).find(|point| holds(&conds, point));
        let mut solver = Solver::new(3000);
        match solver.find(&conds) {
            Answer::Never => assert_eq!(first, None, "{conds:?}"),
            Answer::Unknown => undecided += 1,
            Answer::Found(point) => {
                let (mut point, is_least) = solver.lower(&conds, point);
                used.iter().for_each(|&symbol| _ = point.entry(symbol).or_insert(1));
                assert!(holds(&conds, &point), "{conds:?} at {point:?}");
                if is_least && point.values().all(|&value| value <= 60) {
                    assert_eq!(first, Some(point), "{conds:?}");
                }
            }
        }
    }
    assert!(undecided <= 6, "{undecided} undecided");
}

#[test]
fn endless_ranges_in_several_symbols_are_decided() {
    let answer = |texts| Solver::new(3000).find(&parse(texts, Interval::at_least(1)));
    assert_eq!(answer("a % 4 == 0; b % 2 == 0; a*b % 8 != 0"), Answer::Never);
    assert_eq!(answer("c == a + b; a <= 100; b <= 28; c > 128"), Answer::Never);
    assert_eq!(answer("a*a == 1000001"), Answer::Never);
    assert!(matches!(answer("a*b == 101*103; a > 1; b > 1"), Answer::Found(_)));
}
