//! Holds the conditions of one inference against the claim that the model runs at a set of sizes.
//!
//! A size that has no range is not claimed. The conditions on such sizes alone are taken as given,
//! and so is an equation that determines one. All other conditions must hold wherever those do,
//! and some sizes must be found at which they do: else the claim would be true for saying nothing.

use super::{
    accepted::{as_declared, is_on_inputs},
    obstacle::{self, Kind, Obstacle},
};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Source},
    model::Name,
    ops::{Assumption, Requirement},
    symbolic::{
        Cond, Size, Symbol,
        solve::{Answer, Groups, Point, Premises, Solver, lowest, shorten},
    },
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::{cmp::Reverse, collections::BTreeSet};

/// What the solver may spend on one claim. Using it up takes a fraction of a second.
pub(super) const FUEL: usize = 12_000;
/// How long a chain of equations between sizes without a range is followed.
const TIE_ROUNDS: usize = 8;

/// The model runs at all values that the `ranged` symbols' bounds and the `narrowing` allow.
#[derive(Default)]
pub(super) struct Claim {
    pub ranged: BTreeSet<Symbol>,
    pub narrowing: Vec<Cond>,
    /// Whether the claim also says that the formulas are right at all those sizes.
    pub covers_formulas: bool,
    /// The claim also says that these outputs are as the file declares.
    pub declared_outputs: HashSet<Name>,
}

/// Sizes within the claim at which a requirement is false.
pub(super) struct Violation {
    pub requirement: Requirement,
    pub point: Point,
    pub is_least: bool,
}

#[derive(Default)]
pub(super) struct Assessment {
    /// The smallest that was found.
    pub violation: Option<Violation>,
    pub obstacles: Vec<Obstacle>,
    /// The requirements that are left to the caller.
    pub given: Vec<Cond>,
    /// The assumptions that a pass rests on.
    pub assumed: Vec<Assumption>,
}

struct Assessor<'a> {
    claim: &'a Claim,
    /// Sizes without a range, as the formulas that the model makes them equal to.
    ties: HashMap<Symbol, Size>,
    known: Premises,
    solver: Solver,
    out: Assessment,
}

impl Claim {
    pub fn assess(&self, inference: &Inference) -> Assessment {
        let (ties, tying) = self.ties(inference);
        let (known, out) = Default::default();
        let mut assessor = Assessor { claim: self, ties, known, solver: Solver::new(FUEL), out };
        let (mut left, mut duties) = (Vec::new(), Vec::new());
        for (at, &requirement) in inference.requirements.iter().enumerate() {
            let cond = assessor.tied(requirement.condition);
            if let Some(&symbol) = tying.get(&at) {
                let value = assessor.ties[&symbol];
                assessor.out.given.push(value.equals(symbol));
                duties.push((requirement, value.within(&symbol.bounds().into())));
            } else {
                if self.leaves_to_caller(cond) { &mut left } else { &mut duties }.push((requirement, cond));
            }
        }
        let narrowing = self.narrowing.iter().map(|&cond| assessor.tied(cond)).collect_vec();
        // What one branch needs is left to the caller too, unless another needs the opposite.
        if left.iter().any(|(x, _)| !x.certain) && unmet(&narrowing, &left).is_some() {
            duties.extend(left.extract_if(.., |(x, _)| !x.certain));
        }
        assessor.out.obstacles.extend(unmet(&narrowing, &left));
        assessor.out.given.extend(left.iter().map(|(requirement, _)| requirement.condition));
        let limits = data_limits(inference).map(|cond| assessor.tied(cond));
        let mut known = itertools::chain!(narrowing, left.iter().map(|x| x.1), limits).collect_vec();
        known.retain(|&cond| cond != Cond::Unknown);
        assessor.known = Premises::new(&known);
        duties.extend(self.declarations(inference, &mut assessor.out.obstacles));
        for (requirement, cond) in duties {
            assessor.requirement(requirement, cond);
        }
        inference.assumptions.iter().for_each(|assumption| assessor.assumption(assumption));
        assessor
            .out
            .obstacles
            .extend(obstacle::unchecked_nodes(inference).chain(obstacle::limits(inference)));
        assessor.out
    }

    /// Whether the diagnostic shows that the claim is false.
    pub fn is_refuted_by(&self, inference: &Inference, diagnostic: &Diagnostic) -> bool {
        let is_held =
            || diagnostic.node.map_or(!self.declared_outputs.is_empty(), |x| self.holds(inference, x));
        match diagnostic.code {
            Code::KernelRefuses => is_refused_in_main_graph(inference, diagnostic),
            Code::DeclaredMismatch => diagnostic.is_error() && is_held(),
            _ => diagnostic.is_error(),
        }
    }

    /// Whether the node makes an output that must be as declared.
    fn holds(&self, inference: &Inference, node: NodeId) -> bool {
        inference[node].outputs.iter().flatten().any(|&x| self.declared_outputs.contains(&inference[x].name))
    }

    /// A declaration is an error at the claimed sizes for which no others make it true. Where no
    /// condition says which those are, it is an obstacle.
    fn declarations(&self, inference: &Inference, obstacles: &mut Vec<Obstacle>) -> Vec<(Requirement, Cond)> {
        let (is_ranged, mut duties) = (|symbol| self.ranged.contains(&symbol), Vec::new());
        for (node, cond) in as_declared(inference).filter(|&(node, _)| self.holds(inference, node)) {
            if !cond.conjuncts().into_iter().all(|part| part.projects_exactly(is_ranged)) {
                obstacles.push(Obstacle { node: Some(node), kind: Kind::Unsolved(cond), lead: None });
            }
            let condition = cond.projected(is_ranged);
            duties.push((Requirement { condition, node, certain: true }, condition));
        }
        duties
    }

    /// The least sizes that it claims, unless the solver finds none.
    pub fn least_point(&self) -> Option<Point> {
        let mut solver = Solver::new(FUEL);
        let Answer::Found(found) = solver.find(&self.narrowing) else { return None };
        let lowest = self.ranged.iter().map(|&symbol| (symbol, lowest(symbol)));
        Some(lowest.chain(solver.lower(&self.narrowing, found).0).collect())
    }

    fn is_unranged(&self, symbol: Symbol) -> bool {
        !symbol.is_derived() && !self.ranged.contains(&symbol)
    }

    fn leaves_to_caller(&self, cond: Cond) -> bool {
        matches!(cond, Cond::Formula(_)) && cond.symbols().into_iter().all(|symbol| self.is_unranged(symbol))
    }

    /// The ties, and the symbol that each tying requirement determines, by its place.
    fn ties(&self, inference: &Inference) -> (HashMap<Symbol, Size>, HashMap<usize, Symbol>) {
        let (mut ties, mut tying) = (HashMap::<Symbol, Size>::default(), HashMap::default());
        // No tied symbol is in another's formula, so one substitution is enough.
        let mut in_formulas = HashSet::default();
        let labelled = inference.unbelieved_labels();
        for _ in 0..TIE_ROUNDS {
            let before = ties.len();
            for (at, requirement) in inference.requirements.iter().enumerate().filter(|(_, x)| x.certain) {
                let cond = requirement.condition.substitute(&|symbol| ties.get(&symbol).copied());
                let is_open = |x| self.is_unranged(x) && !in_formulas.contains(&x);
                // An axis that is named as a formula is meant to follow the others, and not to broadcast.
                let solved = cond.solved_for(is_open).or_else(|| {
                    (!labelled.is_empty())
                        .then(|| cond.formula_for(|x| is_open(x) && labelled.contains_key(&x)))?
                });
                if let Some((symbol, value)) =
                    solved.filter(|_| is_on_inputs(cond) && !self.leaves_to_caller(cond))
                {
                    in_formulas.extend(value.symbols());
                    ties.insert(symbol, value);
                    tying.insert(at, symbol);
                }
            }
            if ties.len() == before {
                break;
            }
        }
        (ties, tying)
    }
}

/// One of the requirements that are `left` to the caller, unless sizes are found that meet them all.
fn unmet(narrowing: &[Cond], left: &[(Requirement, Cond)]) -> Option<Obstacle> {
    let conds = left.iter().map(|x| x.1).collect_vec();
    let at = match shorten(&conds) {
        Err(at) => at,
        Ok(short) => {
            let groups = Groups::new(
                &short.iter().map(|x| x.condition).chain(narrowing.iter().copied()).collect_vec(),
            );
            let from: HashMap<Cond, usize> = short.iter().map(|x| (x.condition, x.from)).collect();
            let mut solver = Solver::new(FUEL);
            groups.lists.iter().find_map(|group| {
                let last = group.iter().rev().find_map(|cond| from.get(cond).copied())?;
                (!matches!(solver.find(group), Answer::Found(_))).then_some(last)
            })?
        }
    };
    let Requirement { condition, node, .. } = left[at].0;
    Some(Obstacle { node: Some(node), kind: Kind::Unmet(condition), lead: None })
}

/// What is known of the sizes that the data decides, beyond their bounds.
fn data_limits(inference: &Inference) -> impl Iterator<Item = Cond> {
    inference.symbols.iter().filter_map(|info| match info.source {
        // In a subgraph, the limit may hold only on the paths that lead there.
        Source::Data { node, most: most @ Size::Formula(_) } if inference[node].parent.is_none() => {
            Some(Size::from(info.symbol).at_most(most.max(lowest(info.symbol))))
        }
        _ => None,
    })
}

/// Orders points by their first symbol's value, then their second's. One that is left out is at its lowest.
pub(super) fn rank_of(point: &Point) -> Vec<(Reverse<Symbol>, i64)> {
    let raised = point.iter().filter(|&(&symbol, &value)| value != lowest(symbol));
    raised.map(|(&symbol, &value)| (Reverse(symbol), value)).collect()
}

impl Assessor<'_> {
    fn tied(&self, cond: Cond) -> Cond {
        cond.substitute(&|symbol| self.ties.get(&symbol).copied())
    }

    /// Sizes at which the condition is false, and whether they are the least. `Err` is no answer.
    fn refute(&mut self, cond: Cond) -> Result<Option<(Point, bool)>, ()> {
        let conds = self.known.denial(cond, &mut self.solver).ok_or(())?;
        match self.solver.find(&conds) {
            Answer::Never => Ok(None),
            Answer::Unknown => Err(()),
            Answer::Found(point) => {
                let (point, is_least) = self.solver.lower(&conds, point);
                Ok(Some((self.on_inputs(point), is_least)))
            }
        }
    }

    /// Leaves out the sizes that arise during the run, and adds those that are tied to the rest.
    fn on_inputs(&self, mut point: Point) -> Point {
        point.retain(|symbol, _| !symbol.is_derived());
        let value = |(&symbol, size): (&Symbol, &Size)| {
            let value = size.evaluate(&|other| point.get(&other).copied())?;
            symbol.bounds().covers(crate::symbolic::Interval::point(value)).then_some((symbol, value))
        };
        let tied = self.ties.iter().filter_map(value).collect_vec();
        point.extend(tied);
        point
    }

    fn requirement(&mut self, requirement: Requirement, cond: Cond) {
        let stated = requirement.condition;
        let is_plain = requirement.certain && is_on_inputs(stated);
        let (kind, lead) = match self.refute(if is_plain { self.before_violation(cond) } else { cond }) {
            Ok(None) => return,
            _ if !is_on_inputs(stated) => (Kind::OnData(stated), None),
            Err(()) => (Kind::Unsolved(stated), None),
            Ok(Some((point, _))) if !requirement.certain => (Kind::OnSomePaths(stated), Some(point)),
            Ok(Some((point, is_least))) => {
                let earlier = self.out.violation.take();
                let is_least = is_least && earlier.as_ref().is_none_or(|x| x.is_least);
                let both = earlier.into_iter().chain([Violation { requirement, point, is_least }]);
                self.out.violation =
                    both.min_by_key(|x| rank_of(&x.point)).map(|x| Violation { is_least, ..x });
                return;
            }
        };
        self.out.obstacles.push(Obstacle { node: Some(requirement.node), kind, lead });
    }

    /// Once sizes are known to fail, only smaller ones matter, and those leave the solver few symbols.
    /// The result is false just where the condition is false and the leading sizes are no greater.
    fn before_violation(&self, cond: Cond) -> Cond {
        let Some(Violation { point, .. }) = &self.out.violation else { return cond };
        let first_raised = point.iter().find(|&(&symbol, &value)| value != lowest(symbol));
        let Some((&first, &value)) = first_raised else { return Cond::True };
        let symbols = cond.symbols();
        let leading = symbols.range(..first).map(|&symbol| (symbol, lowest(symbol)));
        let limits = leading.chain(symbols.contains(&first).then_some((first, value)));
        let at_lowest = cond.substitute(&|symbol| (symbol < first).then(|| lowest(symbol).into()));
        let narrower = Cond::any(limits.map(|(x, most)| !Size::from(x).at_most(most)).chain([at_lowest]));
        if narrower == Cond::Unknown { cond } else { narrower }
    }

    fn assumption(&mut self, assumption: &Assumption) {
        let Some(stated) = assumption.condition else { return self.out.assumed.push(assumption.clone()) };
        for part in stated.conjuncts() {
            let cond = self.tied(part);
            match self.refute(cond) {
                Ok(None) => {}
                _ if self.claim.leaves_to_caller(cond) || limits_an_open_range(cond) => {
                    self.out.assumed.push(Assumption { condition: Some(part), ..assumption.clone() });
                }
                answer => {
                    let lead = answer.ok().flatten().map(|(point, _)| point).filter(|_| is_on_inputs(cond));
                    let kind = Kind::Assumed(part, assumption.text.clone());
                    self.out.obstacles.push(Obstacle { node: assumption.node, kind, lead });
                }
            }
        }
    }
}

/// No open range stays below a limit such as the 2^24 up to which a float32 is exact. A pass may
/// rest on such a limit, provided that only the open ends take the sizes past it.
fn limits_an_open_range(cond: Cond) -> bool {
    let at_ends = |symbol: Symbol| Some(symbol.bounds().greatest().unwrap_or(lowest(symbol)));
    let is_open = |symbol: &Symbol| symbol.bounds().greatest().is_none();
    cond.is_ceiling() && cond.symbols().iter().any(is_open) && cond.evaluate(&at_ends) == Some(true)
}

/// Whether a kernel refuses a node that every run meets, and that is not allowed.
fn is_refused_in_main_graph(inference: &Inference, refusal: &Diagnostic) -> bool {
    refusal.node.is_some_and(|node| inference[node].parent.is_none())
        && inference.options.levels.severity(refusal.code, refusal.severity).is_some()
}
