//! Settles a condition on sizes over the ranges that the options give.
//!
//! A size without a range is not claimed, as elsewhere in `check`: no limit holds for every batch. Such sizes
//! are held at their least values, unless the model ties them to a size that has a range.

use crate::{
    infer::{Inference, Source},
    symbolic::{
        Cond, Size, Symbol,
        solve::{Answer, Groups, Point, Premises, Solver, lowest},
    },
};
use itertools::Itertools;
use std::collections::BTreeSet;

/// What the solver may spend on all conditions of one target.
const FUEL: usize = 12_000;

#[derive(Clone)]
pub(super) enum Outcome {
    Holds,
    /// The limit holds while the sizes without a range are at their least.
    HoldsAtLeastSizes,
    /// The first sizes at which it is false.
    Breaks(Point),
    Unknown,
}

pub(super) struct Prover {
    premises: Premises,
    /// The values of the sizes that are not claimed.
    held: Point,
    has_ranges: bool,
    solver: Solver,
}

impl Prover {
    pub fn new(inference: &Inference) -> Self {
        let required = inference.requires.iter().map(|x| x.condition);
        let mut known = required.chain(inference.narrowing.iter().copied()).collect_vec();
        known.retain(|&cond| cond != Cond::Unknown);
        let on_inputs = known.iter().copied().filter(|x| !x.newest_symbol().is_some_and(Symbol::is_derived));
        let groups = Groups::new(&on_inputs.collect_vec());
        let ranged: BTreeSet<Symbol> = inference.ranged.iter().flat_map(|(_, size)| size.symbols()).collect();
        let tied = ranged.iter().flat_map(|&symbol| groups.of(symbol)).flat_map(|cond| cond.symbols());
        let claimed: BTreeSet<Symbol> = tied.chain(ranged.iter().copied()).collect();

        let mut solver = Solver::new(FUEL);
        let symbols = inference.symbols.iter().map(|info| info.symbol);
        let mut held: Point = symbols.filter(|x| !claimed.contains(x)).map(|x| (x, lowest(x))).collect();
        for group in groups.lists.iter().filter(|group| group[0].symbols().is_disjoint(&claimed)) {
            let is_met = group.iter().all(|cond| cond.evaluate(&|x| held.get(&x).copied()) == Some(true));
            if !is_met && let Answer::Found(point) = solver.find(group) {
                held.extend(solver.lower(group, point).0);
            }
        }
        for info in &inference.symbols {
            if let Source::Data { node, most: most @ Size::Formula(_) } = info.source
                && inference[node].parent.is_none()
            {
                known.push(Size::from(info.symbol).at_most(most.max(lowest(info.symbol))));
            }
        }
        Self { premises: Premises::new(&known), held, has_ranges: !ranged.is_empty(), solver }
    }

    pub fn settle(&mut self, cond: Cond) -> Outcome {
        let symbols = cond.symbols();
        let held: Point = symbols.iter().filter_map(|&x| Some((x, *self.held.get(&x)?))).collect();
        if held.is_empty() {
            return self.refute(cond);
        }
        if self.has_ranges && self.counterexample(cond).0 == Answer::Never {
            return Outcome::Holds;
        }
        match self.refute(cond.substitute(&|symbol| held.get(&symbol).map(|&value| value.into()))) {
            Outcome::Holds => Outcome::HoldsAtLeastSizes,
            // No caller can choose a size that the data decides.
            Outcome::Breaks(_) if symbols.iter().any(|symbol| symbol.is_derived()) => Outcome::Unknown,
            Outcome::Breaks(point) => Outcome::Breaks(held.into_iter().chain(point).collect()),
            other => other,
        }
    }

    fn refute(&mut self, cond: Cond) -> Outcome {
        match cond {
            Cond::True => Outcome::Holds,
            Cond::False => Outcome::Breaks(Point::new()),
            Cond::Unknown => Outcome::Unknown,
            Cond::Formula(_) => match self.counterexample(cond) {
                (Answer::Never, _) => Outcome::Holds,
                (Answer::Unknown, _) => Outcome::Unknown,
                (Answer::Found(point), denial) => {
                    let mut least = self.solver.lower(&denial, point).0;
                    least.retain(|symbol, _| !symbol.is_derived());
                    Outcome::Breaks(least)
                }
            },
        }
    }

    /// The solver's answer, and the conditions that it was asked to meet.
    fn counterexample(&mut self, cond: Cond) -> (Answer, Vec<Cond>) {
        match self.premises.denial(cond, &mut self.solver) {
            Some(denial) => (self.solver.find(&denial), denial),
            None => (Answer::Unknown, Vec::new()),
        }
    }
}
