//! Settles a claim: proved, refuted by sizes at which the model fails, or left undecided.
//!
//! Sizes count as failing only once inference with them fixed gives an error. That confirms the
//! solver, and it shows the operands as numbers. Where formulas fall short, the same step is taken
//! for every size of a small range.

use super::{
    Finding, Sizes,
    claim::{Assessment, Claim, rank_of},
    obstacle::{Kind, Obstacle},
};
use crate::{
    diagnostic::{Code, Diagnostic},
    infer::{Inference, Options, infer},
    ops::{Assumption, Requirement},
    symbolic::solve::{Point, lowest},
};
use itertools::Itertools;

/// Node visits, and inferences, that going through a range size by size may take.
const MAX_VISITS: usize = 120_000;
const MAX_INFERENCES: usize = 4096;
/// Points that may be passed over, because the claim leaves them out, for each one that is tried.
const SKIPS: usize = 64;
/// Obstacles whose sizes are tried.
const MAX_LEADS: usize = 4;

pub(super) struct Refusal {
    pub point: Point,
    pub is_least: bool,
    pub errors: Vec<Finding>,
}

#[derive(Default)]
pub(super) struct Proof {
    pub refusal: Option<Refusal>,
    pub obstacles: Vec<Obstacle>,
    pub given: Vec<Requirement>,
    pub assumed: Vec<Assumption>,
}

struct Prover<'a> {
    inference: &'a Inference,
    options: &'a Options,
    claim: &'a Claim,
}

/// A stale declaration makes no run fail.
pub(super) fn failures(inference: &Inference) -> impl Iterator<Item = &Diagnostic> {
    inference.diagnostics.iter().filter(|x| x.is_error() && x.code != Code::DeclaredMismatch)
}

/// `inference` was made with `options`, which bound its symbols as the claim does.
pub(super) fn prove(inference: &Inference, options: &Options, claim: &Claim) -> Proof {
    let prover = Prover { inference, options, claim };
    let mut proof = if failures(inference).next().is_some() { prover.refuse_all() } else { prover.run() };
    if let Some(Refusal { point, errors, .. }) = &mut proof.refusal {
        let is_broken =
            |x: &&Requirement| x.condition.evaluate(&|symbol| point.get(&symbol).copied()) == Some(false);
        if let (Some(broken), Some(first)) = (inference.requires.iter().find(is_broken), errors.first_mut()) {
            first.condition = Some(broken.condition.to_string());
        }
    }
    proof
}

impl Prover<'_> {
    fn refuse_all(&self) -> Proof {
        let least = self.claim.least_point().and_then(|point| self.try_point(point, true).err());
        let refusal = least.unwrap_or_else(|| {
            let errors = failures(self.inference).map(|x| Finding::of(self.inference, x)).collect();
            Refusal { point: Point::new(), is_least: false, errors }
        });
        Proof { refusal: Some(refusal), ..Proof::default() }
    }

    fn run(&self) -> Proof {
        let Assessment { violation, obstacles, given, assumed } = self.claim.assess(self.inference);
        let mut proof = Proof { refusal: None, obstacles, given, assumed };
        if let Some(violation) = violation {
            let Requirement { condition, node, .. } = violation.requirement;
            let is_least = violation.is_least && proof.obstacles.is_empty();
            proof.refusal = self.try_point(violation.point.clone(), is_least).err();
            if proof.refusal.is_none() {
                proof.obstacles.push(Obstacle {
                    node: Some(node),
                    kind: Kind::Unsolved(condition),
                    lead: Some(violation.point),
                });
            }
        }
        if proof.obstacles.is_empty() {
            return proof;
        }
        // Going through the sizes shows that the model runs, not that assumed formulas are right.
        let is_assumed = |obstacle: &Obstacle| matches!(obstacle.kind, Kind::Assumed(..));
        let needs_formulas = self.claim.covers_formulas && proof.obstacles.iter().any(is_assumed);
        match self.exhaust(&proof.given) {
            Err(refusal) => proof.refusal = Some(refusal),
            Ok(Some(assumed)) if proof.refusal.is_none() && !needs_formulas => {
                (proof.obstacles, proof.assumed) = (Vec::new(), assumed)
            }
            Ok(_) => {
                let leads = proof
                    .obstacles
                    .iter()
                    .filter_map(|obstacle| obstacle.lead.clone())
                    .unique()
                    .take(MAX_LEADS);
                let refusals = leads.filter_map(|point| self.try_point(point, false).err());
                proof.refusal =
                    proof.refusal.take().into_iter().chain(refusals).min_by_key(|x| rank_of(&x.point));
            }
        }
        proof
    }

    /// Infers with these sizes fixed.
    fn try_point(&self, point: Point, is_least: bool) -> Result<Option<Inference>, Refusal> {
        let Ok(fixed) = infer(&self.inference.model, &self.options.fixing(&point)) else {
            return Ok(None);
        };
        let sizes = || Sizes::of(&point).and(Sizes::fixed_in(&fixed));
        let errors = failures(&fixed).map(|x| Finding::at_sizes(&fixed, x, sizes())).collect_vec();
        if errors.is_empty() { Ok(Some(fixed)) } else { Err(Refusal { point, is_least, errors }) }
    }

    /// Infers at each size of the claim, smallest first. If it gets through all of them without an
    /// obstacle, it gives the assumptions that it met.
    fn exhaust(&self, given: &[Requirement]) -> Result<Option<Vec<Assumption>>, Refusal> {
        let ranged = &self.claim.ranged;
        let mut left =
            (MAX_VISITS / (self.inference.nodes.len() + ranged.len() + 1)).min(MAX_INFERENCES) * SKIPS;
        // Symbols get other orders once some are fixed, so conditions are matched by their text.
        let given: foldhash::HashSet<_> = given.iter().map(|x| x.condition.to_string()).collect();
        let mut assumed = Vec::new();
        let axes =
            ranged.iter().map(|&symbol| lowest(symbol)..=symbol.bounds().greatest().unwrap_or(i64::MAX));
        for values in axes.multi_cartesian_product() {
            let point: Point = ranged.iter().copied().zip(values).collect();
            let is_claimed =
                self.claim.narrowing.iter().all(|x| x.evaluate(&|x| point.get(&x).copied()) == Some(true));
            let Some(rest) = left.checked_sub(if is_claimed { SKIPS } else { 1 }) else { return Ok(None) };
            left = rest;
            if !is_claimed {
                continue;
            }
            let Some(fixed) = self.try_point(point, true)? else { return Ok(None) };
            let here = Claim::default().assess(&fixed);
            let is_new = |x: &Requirement| !given.contains(&x.condition.to_string());
            // A runtime sizes a Scan's outputs by what its body declares.
            let is_stale = |x: &Diagnostic| {
                x.code == Code::DeclaredMismatch && x.node.is_some_and(|node| fixed[node].parent.is_some())
            };
            if fixed.diagnostics.iter().any(is_stale) {
                return Ok(None);
            }
            if here.violation.is_some() || !here.obstacles.is_empty() || here.given.iter().any(is_new) {
                return Ok(None);
            }
            assumed.extend(here.assumed.into_iter().map(|x| Assumption { node: None, ..x }));
        }
        Ok(Some(assumed))
    }
}
