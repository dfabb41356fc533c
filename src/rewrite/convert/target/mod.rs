//! `convert --target`: a model of the same results that a target takes whole.
//!
//! [`Fit`] picks the [`versions`], and rewrites the nodes that the target refuses in [`round`]s. Each node takes
//! the first of its detours whose nodes the [`judge`] lets pass. [`Acceptance`] then asks `check --target`, and
//! declines with what is left and the [`tail`] to cut, or tells what comes next, such as the flags for [`trtexec`].

mod acceptance;
mod judge;
mod round;
mod tail;
mod trtexec;
mod versions;

pub use acceptance::Acceptance;
pub(super) use judge::Judge;

use crate::{
    analysis::target::{Cause, Loader, Profile, Refusal, assess},
    infer::{Inference, Options, UsageError, Vocabulary, infer},
    model::{ModelFile, NodeRef},
    ops::{Op, schema::Availability, schema::Schema},
    rewrite::{
        driver::{Declined, Promise, Transform},
        simplify::Simplify,
        summary::Summary,
    },
};
use foldhash::HashMap;
use itertools::Itertools;
use std::{collections::BTreeMap, sync::Arc};

/// A round may bring nodes to light that the next one rewrites. Real models take one or two.
const MAX_ROUNDS: usize = 4;

/// Where the model is going.
#[derive(Clone)]
pub struct Goal {
    pub profile: Profile,
    /// No rewrite rests on the flags. They only tell at which sizes the target's limits must hold.
    pub flags: Options,
}

/// Rewrites what the target does not take, as far as that can be done.
pub struct Fit {
    pub goal: Goal,
    pub opset: OpsetChoice,
    pub picks_ir_version: bool,
}

#[derive(Clone, Copy)]
pub enum OpsetChoice {
    Best,
    Given(i64),
    Kept,
}

/// One way to the target, as far as it has come.
struct Candidate {
    inference: Inference,
    /// Why the target does not take a node.
    obstacles: HashMap<NodeRef, Cause>,
    /// How many nodes of each operator were rewritten.
    rewritten: BTreeMap<String, usize>,
}

impl Goal {
    /// The flags as they apply to a model that has some of them stored in it.
    fn flags_for(&self, model: &Arc<ModelFile>) -> Options {
        let flags = Options { values: Vec::new(), ignore_declared: false, ..self.flags.clone() };
        let restricted = Vocabulary::of(model, &flags).restrict(&flags);
        // A formula may name a size that has become a number.
        let has_formulas = !restricted.formulas.is_empty();
        if has_formulas && infer(model, &restricted).is_err() {
            return Options { formulas: Vec::new(), ..restricted };
        }
        restricted
    }

    /// The model as `check` sees it, with sizes of at least 1, and with the branches that are never taken.
    fn as_checked(&self, model: &Arc<ModelFile>) -> Result<Inference, UsageError> {
        infer(model, &Options { try_untaken: true, ..self.flags_for(model) })
    }

    fn obstacles(&self, checked: &Inference) -> Vec<Refusal> {
        let mut refusals = assess(checked, &self.profile).refusals;
        if self.wants_standard_operators() {
            let is_own =
                |name: &str| Schema::history(name).all(|version| version.checker != Availability::Known);
            let built_in = checked.node_ids().filter(|&node| !checked.is(node, Op::Other));
            let mut known = HashMap::default();
            let own = built_in.filter(|&node| {
                let name = checked[node].operator.name;
                *known.entry(name).or_insert_with(|| is_own(name))
            });
            refusals.extend(own.map(|node| Refusal { node, cause: Cause::Operator }));
        }
        refusals
    }

    /// `onnx.checker` lets the operators of other domains pass unseen, but no user of the standard alone has them.
    fn wants_standard_operators(&self) -> bool {
        self.profile.loader == Loader::Onnx
    }

    fn candidate(
        &self,
        inference: Inference,
        rewritten: BTreeMap<String, usize>,
    ) -> Result<Candidate, Declined> {
        let checked = self.as_checked(&inference.model)?;
        let obstacles =
            self.obstacles(&checked).into_iter().map(|x| (checked[x.node].node, x.cause)).collect();
        Ok(Candidate { inference, obstacles, rewritten })
    }

    /// Runs rounds while they leave less in the way.
    fn rewrite(&self, mut best: Candidate, summary: &mut Summary) -> Result<Candidate, Declined> {
        for defers_casts in [false, true] {
            for _ in 0..MAX_ROUNDS {
                match self.improved(&best, defers_casts)? {
                    Some((better, told)) if better.distance() < best.distance() => {
                        summary.absorb(told);
                        best = better;
                    }
                    _ => break,
                }
            }
        }
        Ok(best)
    }

    /// One round, and the tidying up after it.
    fn improved(
        &self,
        old: &Candidate,
        defers_casts: bool,
    ) -> Result<Option<(Candidate, Summary)>, Declined> {
        let Some(rough) = round::run(self, old, defers_casts)? else { return Ok(None) };
        let mut told = Summary::default();
        let simplified = Simplify::default().apply(&rough.inference, &mut told)?;
        let tidy = self.candidate(infer(&simplified, &rough.inference.options)?, rough.rewritten.clone())?;
        // Simplifying may join two nodes that the target takes into one that it does not.
        let again = round::run(self, &tidy, defers_casts)?.filter(|again| again.distance() < tidy.distance());
        let tidy = again.unwrap_or(tidy);
        Ok(Some(if tidy.distance() <= rough.distance() { (tidy, told) } else { (rough, Summary::default()) }))
    }
}

impl Candidate {
    /// How many nodes fail the whole model, how many are refused, and how many are undecided. Less is better.
    fn distance(&self) -> [usize; 3] {
        let count = |is: fn(&Cause) -> bool| self.obstacles.values().filter(|cause| is(cause)).count();
        [count(Cause::is_fatal), count(|x| !x.is_undecided()), count(Cause::is_undecided)]
    }
}

impl Transform for Fit {
    fn promise(&self) -> Promise {
        Promise::default()
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let (mut best, mut first_failure) = (None::<(Candidate, Summary)>, None);
        for opset in versions::opsets(self, source) {
            match self.at_opset(source, opset) {
                Ok(next) if best.as_ref().is_none_or(|best| next.0.distance() < best.0.distance()) => {
                    best = Some(next)
                }
                Ok(_) => {}
                Err(declined) => _ = first_failure.get_or_insert(declined),
            }
            if best.as_ref().is_some_and(|(best, _)| best.obstacles.is_empty()) {
                break;
            }
        }
        let Some((best, told)) = best else {
            return Err(first_failure.unwrap_or_else(|| Declined::unverified("the target takes no opset")));
        };
        summary.absorb(told);
        if !best.rewritten.is_empty() {
            let operators = best.rewritten.iter().map(|(name, count)| format!("{count} {name}")).join(", ");
            let name = &self.goal.profile.name;
            summary.outcome.push(format!("rewritten for {name}, so floats may round otherwise: {operators}"));
        }
        versions::with_header(self, &best.inference, summary)
    }
}

impl Fit {
    /// `None` keeps the model's opset.
    fn at_opset(&self, source: &Inference, opset: Option<i64>) -> Result<(Candidate, Summary), Declined> {
        let mut told = Summary::default();
        let start = versions::converted(source, opset, &mut told)?;
        let candidate = self.goal.rewrite(self.goal.candidate(start, BTreeMap::new())?, &mut told)?;
        Ok((candidate, told))
    }
}
