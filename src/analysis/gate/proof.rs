//! Settles a claim: proved, refuted by sizes at which the model fails, or left undecided.
//!
//! Sizes count as failing only once inference with them fixed gives an error. That confirms the
//! solver, and it shows the operands as numbers. Where formulas fall short, the same step is taken
//! for every size of a small range.

use super::{
    Finding,
    claim::{Assessment, Claim, rank_of},
    obstacle::{Kind, Obstacle},
};
use crate::{
    diagnostic::{Code, Diagnostic, Severity},
    infer::{Inference, Options, infer},
    ops::{Assumption, Requirement},
    symbolic::{
        Cond, Symbol,
        solve::{Point, lowest},
    },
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
    pub given: Vec<Cond>,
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
    let mut proof = if !prover.errors(inference).is_empty() { prover.refuse_all() } else { prover.run() };
    if let Some(Refusal { point, errors, .. }) = &mut proof.refusal {
        let is_broken =
            |x: &&Requirement| x.condition.evaluate(&|symbol| point.get(&symbol).copied()) == Some(false);
        if let (Some(broken), Some(first)) = (inference.requires.iter().find(is_broken), errors.first_mut()) {
            // What a node in a branch needs says nothing of another, which may be in the other branch.
            let is_of_branch = inference.branch_needs.iter().any(|need| need.node == broken.node);
            if !is_of_branch || first.node.as_deref() == Some(&inference.label(broken.node)) {
                first.condition = Some(broken.condition.to_string());
            }
        }
    }
    proof
}

impl Prover<'_> {
    fn errors(&self, inference: &Inference) -> Vec<Diagnostic> {
        let refutations = inference.diagnostics.iter().filter(|x| self.claim.is_refuted_by(inference, x));
        refutations.map(|x| Diagnostic { severity: Severity::Error, ..x.clone() }).collect()
    }

    fn refuse_all(&self) -> Proof {
        let least = self.claim.least_point().and_then(|point| self.try_point(point, true).err());
        let refusal = least.unwrap_or_else(|| {
            let errors = Finding::all(self.inference, &self.errors(self.inference));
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
            proof.refusal = proof.refusal.take().or_else(|| self.second_look(&proof).err());
            return proof;
        }
        // Going through the sizes shows that the model runs, not that assumed formulas are right.
        let is_assumed = |obstacle: &Obstacle| matches!(obstacle.kind, Kind::Assumed(..));
        let needs_formulas = self.claim.covers_formulas && proof.obstacles.iter().any(is_assumed);
        match self.exhaust(&proof) {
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
        match &self.errors(&fixed)[..] {
            [] => Ok(Some(fixed)),
            errors => Err(Refusal { errors: Finding::all_at(&fixed, errors, &point), point, is_least }),
        }
    }

    /// Inference at fixed sizes follows more elements, and has tighter bounds on what the data decides.
    /// So it can find an error in what the formulas took on trust. Tries a small range whole, and else its ends.
    fn second_look(&self, proof: &Proof) -> Result<(), Refusal> {
        let (inference, ranged) = (self.inference, &self.claim.ranged);
        let outputs = inference.main().outputs.iter().flatten().map(|&output| &inference[output]);
        let held = outputs.filter(|output| self.claim.declared_outputs.contains(&output.name));
        let mut sizes = held.flat_map(|output| output.ty.shape().unwrap_or_default());
        let has_doubt = sizes.any(|size| size.newest_symbol().is_some_and(Symbol::is_derived))
            || proof.assumed.iter().any(|x| x.condition.is_none() && x.node.is_some());
        if !has_doubt || ranged.is_empty() {
            return Ok(());
        }
        let end = |symbol: Symbol| symbol.bounds().greatest().unwrap_or(lowest(symbol));
        let count =
            ranged.iter().fold(1, |count: u64, &x| count.saturating_mul(end(x).abs_diff(lowest(x)) + 1));
        let is_small = count <= (self.affordable() / MAX_LEADS) as u64;
        let points = if is_small {
            self.points(end).collect_vec()
        } else {
            [lowest, end].map(|at| ranged.iter().map(|&x| (x, at(x))).collect()).into()
        };
        let is_whole = is_small && ranged.iter().all(|symbol| symbol.bounds().greatest().is_some());
        let mut claimed = points.into_iter().filter(|point| self.is_claimed(point));
        claimed.try_for_each(|point| self.try_point(point, is_whole).map(drop))
    }

    /// How many inferences going through a range may take.
    fn affordable(&self) -> usize {
        (MAX_VISITS / (self.inference.nodes.len() + self.claim.ranged.len() + 1)).min(MAX_INFERENCES)
    }

    /// The sizes from the least to these ends, smallest first.
    fn points(&self, end: fn(Symbol) -> i64) -> impl Iterator<Item = Point> {
        let ranged = &self.claim.ranged;
        let axes = ranged.iter().map(|&symbol| lowest(symbol)..=end(symbol));
        axes.multi_cartesian_product().map(|values| ranged.iter().copied().zip(values).collect())
    }

    /// A size without a range may still make it so.
    fn is_claimed(&self, point: &Point) -> bool {
        self.claim.narrowing.iter().all(|cond| cond.evaluate(&|x| point.get(&x).copied()) != Some(false))
    }

    /// Infers at each size of the claim, smallest first. If it gets through all of them without an
    /// obstacle, it gives the assumptions that it met.
    fn exhaust(&self, proof: &Proof) -> Result<Option<Vec<Assumption>>, Refusal> {
        let mut left = self.affordable() * SKIPS;
        let doubted: foldhash::HashSet<_> =
            proof.obstacles.iter().filter_map(|x| Some(self.inference[x.node?].node)).collect();
        // Symbols get other orders once some are fixed, so conditions are matched by their text.
        let given: foldhash::HashSet<_> = proof.given.iter().map(Cond::to_string).collect();
        let mut assumed = Vec::new();
        for point in self.points(|symbol| symbol.bounds().greatest().unwrap_or(i64::MAX)) {
            let is_claimed = self.is_claimed(&point);
            let Some(rest) = left.checked_sub(if is_claimed { SKIPS } else { 1 }) else { return Ok(None) };
            left = rest;
            if !is_claimed {
                continue;
            }
            let Some(fixed) = self.try_point(point, true)? else { return Ok(None) };
            let here = Claim::default().assess(&fixed);
            let is_new = |cond: &Cond| !given.contains(&cond.to_string());
            // A runtime sizes a Scan's outputs by what its body declares.
            let is_stale = |x: &Diagnostic| {
                x.code == Code::DeclaredMismatch && x.node.is_some_and(|node| fixed[node].parent.is_some())
            };
            // What is in doubt is not settled by taking it on trust.
            let is_trusted = |x: &Assumption| x.node.is_some_and(|node| doubted.contains(&fixed[node].node));
            if fixed.diagnostics.iter().any(is_stale) || here.assumed.iter().any(is_trusted) {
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
