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
    /// The new model, and the bytes by which it has grown.
    Folded(Box<Inference>, i64),
    /// Nothing more can be folded. These nodes of constants stay.
    Done(Vec<Computed>),
    TooLarge,
}

/// The inference of the model without its constant work, unless that is the model itself.
/// With `fuses`, the last bits of the results may change.
pub fn fold(source: &Inference, fuses: bool, summary: &mut Summary) -> Result<Option<Inference>, Declined> {
    let mut latest = None;
    for _ in 0..MAX_STEPS {
        let mut is_finished = true;
        for allowance in [Allowance::Large, Allowance::Small, Allowance::Nothing] {
            let Some((folded, left)) = attempt(latest.as_ref().unwrap_or(source), allowance, fuses)? else {
                continue;
            };
            // What a smaller allowance has folded may bring the rest within the larger one.
            is_finished = folded.is_none() || allowance == Allowance::Large;
            latest = folded.or(latest);
            summary.constant_work = left;
            break;
        }
        if is_finished {
            break;
        }
    }
    Ok(latest)
}

/// The new model, if any, and the constant work that is left in it.
type Folded = (Option<Inference>, Vec<Computed>);

/// Folds all that it can. `None` if that takes more than the allowance.
fn attempt(source: &Inference, allowance: Allowance, fuses: bool) -> Result<Option<Folded>, Declined> {
    let (mut latest, mut room) = (None, allowance.bytes(&source.model).1);
    for _ in 0..MAX_STEPS {
        match step(latest.as_ref().unwrap_or(source), allowance, room, fuses)? {
            Step::Folded(folded, growth) => {
                room -= growth;
                drop(latest.take());
                latest = Some(round::repeat(&folded, fuses)?.unwrap_or(*folded));
            }
            Step::Done(left) => return Ok(Some((latest, left))),
            Step::TooLarge => return Ok(None),
        }
    }
    Ok(Some((latest, Vec::new())))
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
    Ok(Step::Folded(new.into(), plan.growth))
}

/// How many reasons a runtime has to refuse the model.
fn faults(inference: &Inference) -> usize {
    let is_fault = |found: &&Diagnostic| found.is_error() || is_refusal(found.code);
    inference.diagnostics.iter().filter(is_fault).count() + fragile::among_walked(inference).len()
}

fn is_refusal(code: Code) -> bool {
    matches!(code, Code::KernelRefuses | Code::SchemaShape)
}
