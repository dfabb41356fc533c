//! Examples, and seeded properties checked against plain integer arithmetic.

use super::{periodic::Periodic, *};
use fastrand::Rng;
use num_integer::Integer;

const NAMES: [(&str, i64); 3] = [("n", 1), ("m", 1), ("z", 0)];
type Point = [i64; 3];

fn named(name: &str) -> Option<Size> {
    let order = NAMES.iter().position(|(known, _)| *known == name)?;
    Some(Symbol::free(name, order, Interval::at_least(NAMES[order].1)).into())
}

fn size(text: &str) -> Size {
    parse_size(text, &mut named).unwrap()
}

fn cond(text: &str) -> Cond {
    parse_cond(text, &mut named).unwrap()
}

fn knowing(texts: &[&str]) -> Facts {
    texts.iter().fold(Facts::default(), |facts, text| facts.assuming(cond(text)).unwrap())
}

#[test]
fn sizes_print_in_their_simplest_form() {
    for (written, simplest) in [
        ("(((((n+1)//2+1)//2+1)//2+1)//2+1)//2", "(n + 31) // 32"),
        ("(n - 3) // 2 + 1", "(n - 1) // 2"),
        ("n + (7 - n % 7) % 7", "7*((n + 6) // 7)"),
        ("n*m*384 // (n*12)", "32*m"),
        ("(n - 1)*(m - 1)*6 // (m - 1)", "6*n - 6"),
        ("(n - 1)*(2*m + 3)*z*4", "4*z*(n - 1)*(2*m + 3)"),
        ("max(max(z - 1, 0) - 1, 0)", "max(z - 2, 0)"),
        ("min(n, n*m)", "n"),
        ("min(n // 2, n)", "n // 2"),
        ("0 if z == 0 else z", "z"),
        ("n if n < m else m", "min(n, m)"),
        ("(n + 5) % 4 + m", "(n + 1) % 4 + m"),
        ("-(n // 2)", "-(n // 2)"),
    ] {
        assert_eq!(size(written).to_string(), simplest, "{written}");
    }
}

#[test]
fn conditions_print_in_their_simplest_form() {
    for (written, simplest) in [
        ("min(n, 512) == n or min(n, 512) == 1 or n == 1", "n <= 512"),
        ("2*(n // 2) == n", "n % 2 == 0"),
        ("(n - 400) // 320 + 1 >= 1", "n >= 400"),
        ("n*m == n*z", "m == z"),
        ("n*m == 1", "n == 1 and m == 1"),
        ("n == 4 or n == 1", "n == 1 or n == 4"),
        ("n + 1 == n", "False"),
        ("not z == 3", "z != 3"),
        ("z == 0 or n // z == 2", "z == 0 or n // z == 2"),
    ] {
        assert_eq!(cond(written).to_string(), simplest, "{written}");
    }
}

#[test]
fn facts_simplify_later_sizes() {
    for (facts, written, simplest) in [
        (&["n <= 512"][..], "min(n, 512)", "n"),
        (&["n % 16 == 0"], "16*((n + 15) // 16)", "n"),
        (&["n // 2 == 2*(n // 4)", "n % 2 == 0"], "4*(n // 4)", "n"),
        (&["m == n + z"], "m - z", "n"),
        (&["z <= n", "n <= m"], "min(z, m)", "z"),
        (&["n*m % 3 == 0"], "3*(n*m // 3)", "n*m"),
    ] {
        assert_eq!(knowing(facts).simplify(size(written)).to_string(), simplest, "{written}");
    }
}

#[test]
fn contradictions_are_found() {
    assert!(knowing(&["n % 4 == 0"]).assuming(cond("n % 6 == 3")).is_none());
    assert!(knowing(&["n == m", "m >= 5"]).assuming(cond("n == 1 or n == 4")).is_none());
}

#[test]
fn a_disjunction_implies_what_each_case_does() {
    let facts = knowing(&["n == m or n == 1 or m == 1"]);
    assert!(facts.implies(cond("max(n, m) == n or n == 1")));
    assert!(!facts.implies(cond("max(n, m) == n")));
}

#[test]
fn a_long_chain_of_equal_symbols_is_one_size() {
    let sizes: Vec<Size> =
        (0..500).map(|at| Symbol::free(&format!("n{at}"), at, Interval::at_least(1)).into()).collect();
    let mut facts = Facts::default();
    // From the last on, so that each equation renames all that came before.
    sizes.windows(2).rev().for_each(|pair| facts.learn(pair[0].equals(pair[1])).unwrap());
    assert!(sizes.iter().all(|&size| facts.simplify(size) == sizes[0]));
    assert!(facts.assuming(sizes[499].equals(7)).unwrap().implies(sizes[250].equals(7)));
    assert!(!facts.implies(sizes[250].equals(7)));
}

#[test]
fn an_arena_keeps_its_own_formulas() {
    let (outer, arena) = (size("n + m"), Arena::default());
    let inner = arena.enter(|| size("z*z // 3"));
    assert_eq!(outer.to_string(), "n + m");
    let (fork, ours) = (arena.fork(), Arena::fork_current());
    let texts = std::thread::spawn(move || {
        (fork.enter(|| (inner + 1).to_string()), ours.enter(|| outer.to_string()))
    });
    assert_eq!(texts.join().unwrap(), ("z*z // 3 + 1".into(), "n + m".into()));
}

/// Both arenas have an entry at the formula's index, so only the stamp tells them apart.
#[test]
#[cfg(debug_assertions)]
#[should_panic(expected = "outside its arena")]
fn a_size_from_another_arena_is_caught() {
    let foreign = Arena::default().enter(|| size("n + m"));
    Arena::default().enter(|| {
        size("n + m");
        foreign.to_string()
    });
}

#[test]
#[cfg(debug_assertions)]
#[should_panic(expected = "outside its arena")]
fn a_condition_made_after_a_fork_is_caught_in_the_fork() {
    let (n, arena) = (size("n"), Arena::fork_current());
    let later = n.at_most(5);
    arena.enter(|| {
        n.at_most(7);
        later.to_string()
    });
}

#[test]
fn overflow_is_unknown() {
    assert_eq!(Size::Int(i64::MAX) + 1, Size::Unknown);
    assert_eq!(size("n") * i64::MAX * 2, Size::Unknown);
    assert_eq!(Size::Int(i64::MIN).floor_div(-1), Size::Unknown);
    assert_eq!(Size::Unknown.equals(Size::Unknown), Cond::Unknown);
}

#[test]
fn parse_errors_name_the_place() {
    let error = |text| parse_size(text, &mut named).unwrap_err().to_string();
    assert_eq!(error("n + q"), "unknown name `q` at column 5");
    assert_eq!(error("n / 2"), "write `//` to divide, not `/`, at column 3");
    assert!(error(&"(".repeat(1000)).contains("nested"));
}

#[test]
fn identifiers_are_valid_python() {
    let names = ["p2o.Dynamic.0", "past + 1", "3d", "max", "?"].map(identifier);
    assert_eq!(names, ["p2o_Dynamic_0", "past_1", "_3d", "max_", "size"]);
}

/// Builds random formulas together with their true values at fixed points.
struct Generator {
    rng: Rng,
    points: Vec<Point>,
    symbols: usize,
}

impl Generator {
    fn new(seed: u64, symbols: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let points = (0..40).map(|i| NAMES.map(|(_, least)| rng.i64(least..=2 + i))).collect();
        Self { rng, points, symbols }
    }

    fn size(&mut self, depth: u32) -> (Size, Vec<Option<i64>>) {
        if depth == 0 || self.rng.u8(..8) == 0 {
            let (at, number) = (self.rng.usize(..self.symbols), self.rng.i64(-3..9));
            return if self.rng.bool() {
                (named(NAMES[at].0).unwrap(), self.points.iter().map(|p| Some(p[at])).collect())
            } else {
                (number.into(), vec![Some(number); self.points.len()])
            };
        }
        let ((a, xs), (b, ys)) = (self.size(depth - 1), self.size(depth - 1));
        type Plain = fn(i64, i64) -> Option<i64>;
        let (built, plain): (Size, Plain) = match self.rng.u8(..12) {
            0 | 1 => (a + b, i64::checked_add),
            2 => (a - b, i64::checked_sub),
            3 => (a * b, i64::checked_mul),
            4 | 5 => (a.floor_div(b), |x, y| (y != 0).then(|| Integer::div_floor(&x, &y))),
            6 => (a.modulo(b), |x, y| (y != 0).then(|| x.mod_floor(&y))),
            7 => (a.truncating_div(b), i64::checked_div),
            8 => (a.ceil_div(b), |x, y| (y != 0).then(|| Integer::div_ceil(&x, &y))),
            9 => (a.min(b), |x, y| Some(x.min(y))),
            10 => (a.max(b), |x, y| Some(x.max(y))),
            _ => {
                let (when, truths) = self.cond(depth - 1);
                let values = itertools::izip!(truths, xs, ys).map(|(t, x, y)| if t? { x } else { y });
                return (when.select(a, b), values.collect());
            }
        };
        (built, xs.into_iter().zip(ys).map(|(x, y)| plain(x?, y?)).collect())
    }

    fn cond(&mut self, depth: u32) -> (Cond, Vec<Option<bool>>) {
        if depth > 0 && self.rng.u8(..3) == 0 {
            let ((a, xs), (b, ys), both) = (self.cond(depth - 1), self.cond(depth - 1), self.rng.bool());
            let truths = xs.into_iter().zip(ys).map(|(x, y)| Some(if both { x? & y? } else { x? | y? }));
            return (if both { a.and(b) } else { a.or(b) }, truths.collect());
        }
        let ((a, xs), (b, ys)) = (self.size(depth), self.size(depth));
        let (built, plain): (Cond, fn(&i64, &i64) -> bool) = match self.rng.u8(..5) {
            0 | 1 => (a.equals(b), i64::eq),
            2 => (!a.equals(b), i64::ne),
            3 => (a.at_most(b), i64::le),
            _ => (a.less_than(b), i64::lt),
        };
        (built, xs.into_iter().zip(ys).map(|(x, y)| Some(plain(&x?, &y?))).collect())
    }
}

fn at(point: Point) -> impl Fn(Symbol) -> Option<i64> {
    move |symbol| Some(point[symbol.order()])
}

/// `PROPERTY_CASES` asks for a longer run.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("PROPERTY_CASES").map_or(1500, |count| count.parse().unwrap())
}

#[test]
fn building_printing_and_parsing_keep_the_value_within_the_bounds() {
    let mut checked = 0;
    for seed in seeds() {
        let mut generator = Generator::new(seed, 3);
        let (built, values) = generator.size(3);
        if !built.is_known() {
            continue;
        }
        let reread = size(&built.to_string());
        for (&point, value) in generator.points.iter().zip(values) {
            let Some(value) = value else { continue };
            assert_eq!(built.evaluate(&at(point)), Some(value), "seed {seed}: {built} at {point:?}");
            assert_eq!(reread.evaluate(&at(point)), Some(value), "seed {seed}: {built} reread as {reread}");
            assert!(built.bounds().covers(Interval::point(value)), "seed {seed}: bounds of {built}");
            checked += 1;
        }
    }
    assert!(checked > 30_000, "{checked}");
}

#[test]
fn conditions_keep_their_truth() {
    let mut checked = 0;
    for seed in seeds() {
        let mut generator = Generator::new(seed, 3);
        let (built, truths) = generator.cond(2);
        if built == Cond::Unknown {
            continue;
        }
        let reread = cond(&built.to_string());
        for (&point, truth) in generator.points.iter().zip(truths).filter(|(_, truth)| truth.is_some()) {
            assert_eq!(built.evaluate(&at(point)), truth, "seed {seed}: {built} at {point:?}");
            assert_eq!(reread.evaluate(&at(point)), truth, "seed {seed}: {built} reread as {reread}");
            checked += usize::from(built.as_bool().is_none());
        }
    }
    assert!(checked > 20_000, "{checked}");
}

#[test]
fn simplifying_keeps_the_value_where_the_facts_hold() {
    let (mut sizes, mut conds) = (0, 0);
    for seed in seeds() {
        let mut generator = Generator::new(seed, 1 + seed as usize % 3);
        let ((first, firsts), (second, seconds)) = (generator.cond(1), generator.cond(2));
        let ((built, values), (asked, truths)) = (generator.size(3), generator.cond(2));
        let facts = Facts::default().assuming(first).and_then(|facts| facts.assuming(second));
        for (i, &point) in generator.points.iter().enumerate() {
            if firsts[i] != Some(true) || seconds[i] != Some(true) {
                continue;
            }
            let context = format!("seed {seed}: given {first}, {second} at {point:?}");
            let facts = facts.as_ref().unwrap_or_else(|| panic!("{context}: false contradiction"));
            if let (Some(value), true) = (values[i], built.is_known()) {
                assert_eq!(facts.simplify(built).evaluate(&at(point)), Some(value), "{context}: {built}");
                assert!(facts.bounds(built).covers(Interval::point(value)), "{context}: {built}");
                sizes += usize::from(built.as_int().is_none());
            }
            if let (Some(truth), true) = (truths[i], asked != Cond::Unknown) {
                assert_eq!(
                    facts.simplify_cond(asked).evaluate(&at(point)),
                    Some(truth),
                    "{context}: {asked}"
                );
                assert!(truth || !facts.implies(asked), "{context}: {asked}");
                conds += usize::from(asked.as_bool().is_none());
            }
        }
    }
    assert!(sizes > 4000 && conds > 4000, "{sizes} sizes, {conds} conditions");
}

#[test]
fn the_solver_finds_exactly_the_solutions() {
    let mut solved = 0;
    for seed in seeds() {
        let (asked, _) = Generator::new(seed, 1).cond(3);
        let Some(set) = Periodic::solve(&[asked], &Interval::at_least(1).into(), 2000) else { continue };
        for n in (1..100).chain(10_000..10_020) {
            let on_run = |run: Interval| {
                run.covers(Interval::point(n)) && (i128::from(n) - run.lo) % set.period() == 0
            };
            assert_eq!(
                Some(set.runs().any(on_run)),
                asked.evaluate(&at([n; 3])),
                "seed {seed}: {asked} at {n}"
            );
        }
        solved += 1;
    }
    assert!(solved > 100, "{solved}");
}
