//! Holds the solver against trying every size.

use super::{Answer, Point, Premises, Solver, shorten};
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
    let (mut random, mut met) = (fastrand::Rng::with_seed(4), 0);
    for round in 0..600 {
        let used = &symbols(Interval::at_least(1))[..if round % 4 == 0 { 2 } else { 1 }];
        let conds = (0..random.usize(1..5)).map(|_| random_cond(&mut random, used)).collect_vec();
        let list =
            shorten(&conds).map_or(vec![Cond::False], |list| list.iter().map(|x| x.condition).collect());
        for point in points(used, if used.len() == 1 { 300 } else { 24 }) {
            assert_eq!(holds(&conds, &point), holds(&list, &point), "{conds:?} as {list:?} at {point:?}");
            met += usize::from(holds(&conds, &point));
        }
    }
    assert!(met > 20_000, "{met}");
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

fn many(count: usize) -> Vec<Size> {
    (0..count).map(|at| Symbol::free(&format!("n{at}"), at, Interval::at_least(1)).into()).collect()
}

#[test]
fn a_contradiction_is_found_among_any_number_of_conditions() {
    let sizes = many(3000);
    let mut conds = sizes[2..].iter().map(|size| size.is_multiple_of(2)).collect_vec();
    conds.extend((3..1500).map(|least| (sizes[2] + sizes[3]).at_least(least)));
    assert_eq!(shorten(&conds).map(|short| short.len()), Ok(2999));
    conds.extend([(sizes[0] * sizes[1]).equals(7), (sizes[0] + sizes[1]).equals(6)]);
    assert_eq!(shorten(&conds), Err(conds.len() - 1));
}

#[test]
fn equal_sizes_take_no_fuel() {
    let sizes = many(2000);
    let mut conds = sizes.windows(2).map(|pair| pair[0].equals(pair[1])).collect_vec();
    conds.push(sizes[7].is_multiple_of(4));
    let (premises, mut solver) = (Premises::new(&conds), Solver::new(0));
    let mut follows = |cond| premises.denial(cond, &mut solver) == Some(vec![Cond::False]);
    assert!(sizes.iter().all(|&size| follows(size.equals(sizes[0])) && follows(size.is_multiple_of(2))));
    assert!(!follows(sizes[1999].is_multiple_of(8)));
    let Answer::Found(point) = Solver::new(12_000).find(&conds) else { panic!("no sizes are found") };
    assert!(point.len() == 2000 && holds(&conds, &point));
}

#[test]
fn the_least_point_of_a_long_sum_is_found() {
    let sizes = (0..100).map(|at| Size::from(Symbol::free(&format!("n{at}"), at, Interval::new(2, 1000))));
    let (conds, mut solver) = ([sizes.sum::<Size>().at_least(2500)], Solver::new(12_000));
    let Answer::Found(point) = solver.find(&conds) else { panic!("no sizes are found") };
    let (point, is_least) = solver.lower(&conds, point);
    assert!(is_least);
    assert_eq!(point.into_values().collect_vec(), [&[2; 97][..], &[306, 1000, 1000]].concat());
}
