//! Conditions that are taken as given, prepared for many questions of what follows from them.

use super::{Answer, Groups, Solver, split};
use crate::symbolic::Cond;
use foldhash::HashSet;

/// Up to this many conditions around a question, equal symbols are left to the search.
const MAX_UNMERGED: usize = 8;

#[derive(Default)]
pub struct Premises {
    all: Groups,
    /// Replaces each class of equal symbols by one of them, so that large classes cost nothing.
    merging: Option<split::Case>,
    merged: Groups,
    /// The conjuncts of `merged`.
    stated: HashSet<Cond>,
}

impl Premises {
    pub fn new(conds: &[Cond]) -> Self {
        let merging = split::merged(conds);
        let merged = merging.as_ref().map_or_else(|| conds.to_vec(), |case| case.apply(conds));
        let stated = merged.iter().flat_map(|cond| cond.conjuncts()).filter(|&cond| cond != Cond::Unknown);
        let stated: Vec<Cond> = itertools::Itertools::unique(stated).collect();
        Self {
            all: Groups::new(conds),
            merging,
            merged: Groups::new(&stated),
            stated: stated.into_iter().collect(),
        }
    }

    /// The conditions for a counterexample: `cond` is false, and the premises that share its symbols are true.
    /// `None` if they are too many for the solver.
    pub fn denial(&self, cond: Cond, solver: &mut Solver) -> Option<Vec<Cond>> {
        let short = self.merging.as_ref().map_or(cond, |case| case.apply_to(cond));
        let never = Some(vec![Cond::False]);
        if short.conjuncts().iter().all(|part| self.stated.contains(part)) {
            return never;
        }
        if self.merging.is_some()
            && count_around(&self.all, cond) > MAX_UNMERGED
            && denial_in(&self.merged, short, solver)
                .is_some_and(|conds| solver.find(&conds) == Answer::Never)
        {
            return never;
        }
        denial_in(&self.all, cond, solver)
    }
}

fn count_around(groups: &Groups, cond: Cond) -> usize {
    groups.around(cond).map(<[Cond]>::len).sum()
}

fn denial_in(groups: &Groups, cond: Cond, solver: &Solver) -> Option<Vec<Cond>> {
    let denial = || groups.around(cond).flatten().copied().chain([!cond]).collect();
    solver.affords(count_around(groups, cond)).then(denial)
}
