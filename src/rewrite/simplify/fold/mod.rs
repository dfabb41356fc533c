//! Evaluates the nodes whose operands are all constants, weights included, and stores their results.
//!
//! A step finds the [`region`] of constant values, [`plan`]s which of them to store, and runs the [`program`]
//! that computes those. It rests on no fact about sizes, and a node that it evaluates is one that cannot fail.
//!
//! The file may grow a little. A limit that each run could spend anew would let a second `simplify` go on where the
//! first stopped. So an [`Allowance`] is taken whole or not at all, and the smaller one is tried after the larger.

mod find;
mod plan;
mod program;
mod reasons;
mod region;
mod sensitive;

use super::round;
use crate::{
    base::words::listed,
    diagnostic::{Code, Diagnostic},
    infer::{Inference, infer},
    model::{ModelFile, Stored},
    rewrite::{
        driver::Declined,
        editor::Editor,
        fragile,
        pass::Pass,
        summary::{Computed, Summary},
    },
    symbolic::Facts,
};
use plan::Plan;
use reasons::Reason;

/// A tensor of more bytes than this is a weight.
const SMALL: u64 = 4 << 10;
/// A result may give later nodes their shapes, and those are folded by the next step. Real models take two.
const MAX_STEPS: usize = 64;

/// By how many bytes the file may grow.
#[derive(Clone, Copy, PartialEq)]
enum Allowance {
    /// 4% of the weights, and 192 KiB.
    Large,
    /// 32 KiB, in parts that are [`SMALL`].
    Small,
    Nothing,
}

impl Allowance {
    /// For one group of connected constants, and for all.
    fn bytes(self, model: &ModelFile) -> (i64, i64) {
        match self {
            Self::Large => {
                let bytes = (stored_bytes(model) / 25 + (192 << 10)) as i64;
                (bytes, bytes)
            }
            Self::Small => (SMALL as i64, 32 << 10),
            Self::Nothing => (0, 0),
        }
    }
}

fn stored_bytes(model: &ModelFile) -> u64 {
    let dense = model.stored().flat_map(Stored::dense_parts);
    dense.filter_map(Stored::raw_length).fold(0, u64::saturating_add)
}

enum Step {
    Folded {
        model: Box<Inference>,
        /// The bytes by which the file has grown.
        growth: i64,
        rounded: Vec<String>,
    },
    /// Nothing more can be folded. These nodes of constants stay.
    Done(Vec<Computed>),
    TooLarge,
}

/// The inference of the model without its constant work, unless that is the model itself.
/// With `fuses`, the last bits of the results may change.
pub fn fold(source: &Inference, fuses: bool, summary: &mut Summary) -> Result<Option<Inference>, Declined> {
    let (mut latest, mut rounded) = (None, Vec::new());
    for _ in 0..MAX_STEPS {
        let mut is_finished = true;
        for allowance in [Allowance::Large, Allowance::Small, Allowance::Nothing] {
            let Some(folded) = attempt(latest.as_ref().unwrap_or(source), allowance, fuses)? else {
                continue;
            };
            // What a smaller allowance has folded may bring the rest within the larger one.
            is_finished = folded.model.is_none() || allowance == Allowance::Large;
            latest = folded.model.or(latest);
            rounded.extend(folded.rounded);
            summary.constant_work = folded.left;
            break;
        }
        if is_finished {
            break;
        }
    }
    if !rounded.is_empty() && !fuses {
        let nodes = listed(rounded.iter().map(String::as_str));
        summary
            .outcome
            .push(format!("stored the results of {nodes}, whose last bits differ between runtimes"));
    }
    if !fuses && summary.constant_work.iter().any(|group| group.reason == Reason::Rounding.text()) {
        summary
            .notes
            .push("`--fuse` stores rounded constants even if they reach a decision on the data".into());
    }
    Ok(latest)
}

#[derive(Default)]
struct Folded {
    /// `None` if nothing was folded.
    model: Option<Inference>,
    /// The constant work that is left.
    left: Vec<Computed>,
    /// The nodes whose stored results IEEE 754 does not fix to the bit.
    rounded: Vec<String>,
}

/// Folds all that it can. `None` if that takes more than the allowance.
fn attempt(source: &Inference, allowance: Allowance, fuses: bool) -> Result<Option<Folded>, Declined> {
    let (mut folded, mut room) = (Folded::default(), allowance.bytes(&source.model).1);
    for _ in 0..MAX_STEPS {
        match step(folded.model.as_ref().unwrap_or(source), allowance, room, fuses)? {
            Step::Folded { model, growth, rounded } => {
                room -= growth;
                folded.rounded.extend(rounded);
                drop(folded.model.take());
                folded.model = Some(round::repeat(&model, fuses)?.unwrap_or(*model));
            }
            Step::Done(left) => return Ok(Some(Folded { left, ..folded })),
            Step::TooLarge => return Ok(None),
        }
    }
    Ok(Some(folded))
}

fn step(old: &Inference, allowance: Allowance, room: i64, fuses: bool) -> Result<Step, Declined> {
    let (no_facts, kept) = (Facts::default(), round::untouchable(old));
    let mut pass = Pass::new(Editor::open(old), &no_facts, &kept);
    let readers = pass.editor.settle();
    let mut region = find::region(&pass, &readers, fuses);
    if let Some(error) = region.unreadable.take().filter(|_| fuses) {
        return Err(error.into());
    }
    let plan = loop {
        let plan = Plan::of(&region, allowance.bytes(&old.model).0);
        if plan.growth > room {
            return Ok(Step::TooLarge);
        }
        if !region.evaluate(&plan.stored, fuses)? {
            break plan;
        }
    };
    let left = reasons::left(&pass, &region, &plan.staying);
    if plan.stored.is_empty() {
        return Ok(Step::Done(left));
    }
    for &slot in &plan.stored {
        let value = region.constants[slot].value;
        let weight = region.weight(slot, pass.editor.name(value).unwrap_or_default())?;
        let stored = pass.editor.store_weight(pass.editor[value].graph, weight)?;
        pass.editor.pass_name(value, stored);
        pass.editor.forward(value, stored);
    }
    let new = infer(&pass.editor.finish()?.model, &old.options)?;
    // A stored index may show that a node fails. A runtime would then refuse the model, even if the node never runs.
    if faults(&new) > faults(old) {
        let nodes = plan.stored.iter().filter_map(|&slot| region.constants[slot].visit);
        let nodes = nodes.map(|node| old.label(node).into()).collect();
        let reason = "a later node fails on their results".into();
        return Ok(Step::Done(left.into_iter().chain([Computed { reason, nodes }]).collect()));
    }
    let inexact = plan.stored.iter().map(|&slot| &region.constants[slot]).filter(|x| x.is_inexact);
    let rounded = inexact.filter_map(|constant| constant.visit).map(|node| old.label(node).into()).collect();
    Ok(Step::Folded { model: new.into(), growth: plan.growth, rounded })
}

/// How many reasons a runtime has to refuse the model.
fn faults(inference: &Inference) -> usize {
    let is_fault = |found: &&Diagnostic| found.is_error() || is_refusal(found.code);
    inference.diagnostics.iter().filter(is_fault).count() + fragile::among_walked(inference).len()
}

fn is_refusal(code: Code) -> bool {
    matches!(code, Code::KernelRefuses | Code::SchemaShape)
}
