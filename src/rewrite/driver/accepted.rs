//! Looks for input sizes at which only one of two models runs, or at which an output has another shape.

use super::{Declined, Promise, specialize::RANGE_IS_UNUSED};
use crate::{
    analysis::gate::Finding,
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Outcome, Source},
    rewrite::summary::Summary,
    symbolic::{
        Cond, Size, Symbol,
        solve::{Answer, Point, Solver},
    },
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

/// What the solver may spend on looking for sizes at which two models differ.
const FUEL: usize = 4000;
/// How often lower bounds are raised in search of ranges without a difference.
const MAX_RAISES: usize = 32;

const FAILS: &str = "fail where the original runs";
const RUNS: &str = "run where the original fails";

/// A condition that a model needs, in the original's sizes, and the node that needs it.
type Need = (Cond, NodeId);

pub fn check_sizes(
    old: &Inference,
    new: &Inference,
    promise: Promise,
    flagged: Option<&Inference>,
    summary: &mut Summary,
) -> Result<(), Declined> {
    // Sizes that meet the requirements run only if those tell all.
    if !is_exact(old) {
        return Ok(());
    }
    let renamed = old_input_sizes(old, new);
    let (old_needs, mut new_needs) = (needs(old), needs(new));
    for (cond, _) in &mut new_needs {
        *cond = cond.substitute(&|symbol| renamed.get(&symbol).copied());
    }
    let named = equal_namesakes(old);
    let given =
        [named.clone(), flagged.map(|flagged| given_sizes(old, flagged)).unwrap_or_default()].concat();
    let mut solver = Solver::new(FUEL);

    let fails = Difference::of(&old_needs, &new_needs);
    if let Some((anywhere, _)) = fails.find(&[], &mut solver) {
        if let Some((point, (_, node))) = fails.find_within(&given) {
            return Err(fails.refusal(old, original_node(old, new, node), FAILS, &point, &given));
        }
        note_excused(FAILS, &anywhere, fails.find_within(&named), summary);
    }
    let runs = Difference::of(&new_needs, &old_needs);
    let may_accept_more = !summary.widened.is_empty() || summary.may_accept_more;
    if is_exact(new)
        && !may_accept_more
        && let Some((anywhere, _)) = runs.find(&[], &mut solver)
    {
        let inputs = old.symbols.iter().filter(|info| matches!(info.source, Source::Input { .. }));
        let not_empty = inputs.map(|info| Size::from(info.symbol).at_least(1));
        let counted =
            given.iter().copied().chain(not_empty.filter(|_| promise.may_accept_empty)).collect_vec();
        if let Some((point, (_, node))) = runs.find_within(&counted) {
            return Err(runs.refusal(old, Some(node), RUNS, &point, &counted));
        }
        match runs.find_within(&given) {
            Some((point, _)) => {
                summary.notes.push(format!("with an empty input the new model may {RUNS}{}", at(&point)));
            }
            None => note_excused(RUNS, &anywhere, runs.find_within(&named), summary),
        }
    }
    let both_run =
        fails.running.iter().copied().chain(fails.further.iter().map(|&(cond, _)| cond)).collect_vec();
    check_shapes(old, new, &both_run, &renamed, &mut solver)
}

fn needs(inference: &Inference) -> Vec<Need> {
    let all = inference.requires.iter().map(|x| (x.condition, x.node));
    all.filter(|(cond, _)| is_on_inputs(cond.newest_symbol())).collect()
}

fn is_on_inputs(newest: Option<Symbol>) -> bool {
    !newest.is_some_and(Symbol::is_derived)
}

/// The sizes at which one model runs and the other does not.
struct Difference {
    /// What the first needs.
    running: Vec<Cond>,
    /// What only the second needs.
    further: Vec<Need>,
}

impl Difference {
    fn of(first: &[Need], second: &[Need]) -> Self {
        let running = first.iter().map(|&(cond, _)| cond).collect_vec();
        let shared: HashSet<_> = running.iter().collect();
        let further = second.iter().filter(|(cond, _)| !shared.contains(cond)).copied().collect();
        Self { running, further }
    }

    /// Such sizes that also meet `limits`, and the need that they break.
    fn find(&self, limits: &[Cond], solver: &mut Solver) -> Option<(Point, Need)> {
        let premises = [&self.running, limits].concat();
        self.further.iter().find_map(|&need| Some((example(&premises, !need.0, solver)?, need)))
    }

    /// With fuel of its own, so that a difference is not excused for want of it.
    fn find_within(&self, limits: &[Cond]) -> Option<(Point, Need)> {
        self.find(limits, &mut Solver::new(FUEL))
    }

    /// Lower bounds above which the search finds no difference.
    fn safe_bounds(&self, limits: &[Cond]) -> Option<Point> {
        let (mut bounds, mut solver) = (Point::new(), Solver::new(FUEL));
        for _ in 0..MAX_RAISES {
            let raised = bounds.iter().map(|(&symbol, &least)| Size::from(symbol).at_least(least));
            let limits = limits.iter().copied().chain(raised).collect_vec();
            let Some((point, (broken, _))) = self.find(&limits, &mut solver) else {
                return example(&[self.running.clone(), limits].concat(), Cond::True, &mut solver)
                    .map(|_| bounds);
            };
            let symbols = broken.symbols();
            let involved = point.into_iter().filter(|(symbol, _)| symbols.contains(symbol));
            let (symbol, value) = involved.min_by_key(|&(_, value)| value)?;
            bounds.insert(symbol, value.checked_add(1)?);
        }
        None
    }

    fn refusal(
        &self,
        old: &Inference,
        node: Option<NodeId>,
        what: &str,
        point: &Point,
        limits: &[Cond],
    ) -> Declined {
        let hint = match self.safe_bounds(limits).filter(|bounds| !bounds.is_empty()) {
            Some(bounds) => {
                let flags =
                    bounds.iter().map(|(symbol, least)| format!("--dim {symbol}={least}..")).join(" ");
                format!("if such sizes are never fed, say so with `{flags}`")
            }
            None => "if such sizes are never fed, give the others with `--dim NAME=8` or `--dim NAME=1..512`"
                .into(),
        };
        let error = Diagnostic::error(Code::Unverified, format!("the new model would {what}{}", at(point)));
        Declined::Undecided(vec![Finding { hint: Some(hint), ..Finding::of(old, &error.at(node)) }])
    }
}

/// Sizes that meet the premises and bear out the doubt.
fn example(premises: &[Cond], doubt: Cond, solver: &mut Solver) -> Option<Point> {
    if !solver.affords(premises.len() + 1) {
        return None;
    }
    if let Answer::Found(point) = solver.find(&[premises, &[doubt]].concat()) { Some(point) } else { None }
}

/// Tells of a difference that only the flags exclude, as `beyond_flags` shows, or else the names of the axes.
fn note_excused(what: &str, anywhere: &Point, beyond_flags: Option<(Point, Need)>, summary: &mut Summary) {
    let note = match beyond_flags {
        Some((point, _)) => {
            summary.notes.retain(|note| !note.starts_with(RANGE_IS_UNUSED));
            format!("outside the given sizes the new model may {what}{}", at(&point))
        }
        None => format!("if input axes of one name differ, the new model may {what}{}", at(anywhere)),
    };
    summary.notes.push(note);
}

/// What the names of the input axes say, which no runtime enforces.
fn equal_namesakes(inference: &Inference) -> Vec<Cond> {
    let mut first_of = HashMap::default();
    let named = inference.symbols.iter().filter_map(|info| match info.source {
        Source::Input { name: Some(name), .. } => Some((name, Size::from(info.symbol))),
        _ => None,
    });
    let equations = named.map(|(name, size)| size.equals(*first_of.entry(name).or_insert(size)));
    equations.filter(|&cond| cond != Cond::True).collect()
}

/// What the ranges and formulas among the flags say of the original's input sizes.
fn given_sizes(old: &Inference, flagged: &Inference) -> Vec<Cond> {
    let renamed = old_input_sizes(old, flagged);
    let in_old_terms = |symbol: Symbol| renamed.get(&symbol).copied();
    let mut given = Vec::new();
    for symbol in flagged.symbols.iter().map(|info| info.symbol) {
        let (Some(size), bounds) = (in_old_terms(symbol), symbol.bounds()) else { continue };
        given.extend(bounds.least().map(|least| size.at_least(least)));
        given.extend(bounds.greatest().map(|greatest| size.at_most(greatest)));
    }
    let narrowing =
        flagged.narrowing.iter().filter(|cond| cond.symbols().iter().all(|x| renamed.contains_key(x)));
    given.extend(narrowing.map(|cond| cond.substitute(&in_old_terms)));
    if !flagged.options.formulas.is_empty() {
        let shapes = input_shapes(old);
        for (name, formulas) in input_shapes(flagged).into_iter().sorted_by_key(|&(name, _)| name) {
            let axes = shapes.get(name).into_iter().flat_map(|sizes| sizes.iter().zip(formulas));
            given.extend(axes.map(|(size, formula)| size.equals(formula.substitute(&in_old_terms))));
        }
    }
    given.retain(|cond| !matches!(cond, Cond::True | Cond::Unknown));
    given
}

/// The original node in whose place a new one stands: the maker of the first value after it that has kept its name.
fn original_node(old: &Inference, new: &Inference, node: NodeId) -> Option<NodeId> {
    let makers: HashMap<_, _> =
        old.value_ids().filter_map(|x| Some((old.name(x), old.producer(x)?))).collect();
    let mut reached = HashSet::default();
    for later in new.node_ids().filter(|&later| later >= node) {
        if later == node || new[later].inputs.iter().flatten().any(|input| reached.contains(input)) {
            let outputs = new[later].outputs.iter().flatten().copied();
            if let Some(&maker) = outputs.clone().find_map(|output| makers.get(new.name(output))) {
                return Some(maker);
            }
            reached.extend(outputs);
        }
    }
    None
}

/// No flag excuses another shape, since nothing would tell the caller of it.
fn check_shapes(
    old: &Inference,
    new: &Inference,
    running: &[Cond],
    renamed: &HashMap<Symbol, Size>,
    solver: &mut Solver,
) -> Result<(), Declined> {
    for (before, after) in old.main().outputs.iter().zip(&new.main().outputs) {
        let Some((before, after)) = before.zip(*after) else { continue };
        let Some((a, b)) = old[before].ty.shape().zip(new[after].ty.shape()) else { continue };
        let pairs = a
            .iter()
            .zip(b)
            .filter(|(a, b)| [a, b].iter().all(|size| size.is_known() && is_on_inputs(size.newest_symbol())));
        let differences =
            pairs.map(|(&a, b)| !a.equals(b.substitute(&|symbol| renamed.get(&symbol).copied())));
        let mut doubts = differences.filter(|&cond| cond != Cond::False).collect_vec();
        doubts.extend((a.len() != b.len()).then_some(Cond::True));
        if let Some(point) = doubts.into_iter().find_map(|doubt| example(running, doubt, solver)) {
            let name = old.name(before);
            return Err(Declined::unverified(format!(
                "the new model would give `{name}` another shape{}",
                at(&point)
            )));
        }
    }
    Ok(())
}

fn input_shapes(inference: &Inference) -> HashMap<&str, &[Size]> {
    inference
        .main()
        .inputs
        .iter()
        .filter_map(|&x| Some((inference.name(x), inference[x].ty.shape()?)))
        .collect()
}

fn at(point: &Point) -> String {
    let sizes = point.iter().map(|(symbol, value)| format!("{symbol} = {value}")).join(", ");
    if sizes.is_empty() { sizes } else { format!(", as at {sizes}") }
}

/// Whether the model runs exactly where its requirements on the input sizes hold.
fn is_exact(inference: &Inference) -> bool {
    inference.nodes.iter().all(|visit| visit.outcome == Outcome::Checked)
        && inference.requirements.iter().all(|x| x.certain && is_on_inputs(x.condition.newest_symbol()))
}

/// What the original calls each input size of the new model.
fn old_input_sizes(old: &Inference, new: &Inference) -> HashMap<Symbol, Size> {
    let shapes = input_shapes(old);
    let namesake = |source: Source| {
        let Source::Input { input, axis, .. } = source else { return None };
        shapes.get(&new.model[input])?.get(axis).copied()
    };
    new.symbols.iter().filter_map(|info| Some((info.symbol, namesake(info.source)?))).collect()
}
