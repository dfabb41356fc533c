//! Whether batching or padding can change a result.
//!
//! Both questions compare a large run with a small one: a batch with one of its samples, or a padded input
//! with its real positions. The walk gives each value a [`State`](state::State). A proof shows that the small
//! run's tensor is a part of the large run's, and [`TrackedAxis`](state::Place)s say which part. A node keeps that
//! along its lanes ([`routes`]). Across them it keeps it only if the padding is neutral to it, which
//! [`Fill`](fill::Fill)s tell, or if a later node cancels the dependence ([`undo`]).
//! A failed proof is no refutation: [`leak`] follows a dependence to the outputs,
//! and gives it up wherever it might cancel. A model that is small enough is also run, in a [`trial`].

mod across;
mod arithmetic;
mod attention;
mod blocks;
mod control;
mod extremes;
mod fill;
mod gather;
mod layers;
mod leak;
mod regroup;
mod routes;
mod rules;
mod scatter;
mod site;
mod sizes;
mod slice;
mod state;
mod tables;
mod terms;
mod trial;
mod undo;
mod walk;
mod weights;
mod windows;

pub use state::Cause;

use crate::{
    infer::{Inference, ValueId},
    symbolic::Size,
};
use itertools::Itertools;
use sizes::Sizes;
use state::State;
use trial::{CLEAR_CHANGE, NO_CHANGE};
use walk::Walk;

pub enum Answer {
    /// With what the proof assumes.
    Proved(Vec<String>),
    /// The first node that lets other samples or the padding through, and the outputs that it reaches.
    Refuted(Cause, Vec<ValueId>),
    /// The first node that no rule sees through, and the outputs that it reaches.
    Undecided(Cause, Vec<ValueId>),
}

/// Asks whether samples along `size` are independent, or with a `mask`, whether padding along it is harmless.
pub fn ask(inference: &Inference, size: Size, mask: Option<ValueId>) -> Answer {
    let outputs = inference.main().outputs.iter().flatten().copied().collect_vec();
    let sizes = match Sizes::new(inference, size, mask.is_some()) {
        Ok(sizes) => sizes,
        Err(cause) => return Answer::Undecided(cause, outputs),
    };
    let mut walk = Walk::new(inference, sizes);
    walk.main(mask);
    let (mut leaks, mut doubts) = (Vec::new(), Vec::new());
    for output in outputs {
        match walk.output(output) {
            State::Leaks(leak) => leaks.push((leak.cause, output)),
            State::Unknown(cause) => doubts.push((cause, output)),
            _ => {}
        }
    }
    let tried = leaks.iter().chain(&doubts).map(|&(_, output)| output).collect_vec();
    if !tried.is_empty() {
        let changes = trial::changes(inference, &walk.sizes, mask, &tried);
        (leaks, doubts) = sort_by_runs(leaks, doubts, changes);
    }
    if let Some((cause, outputs)) = first(&leaks) {
        Answer::Refuted(cause, outputs)
    } else if let Some((cause, outputs)) = first(&doubts) {
        Answer::Undecided(cause, outputs)
    } else {
        Answer::Proved(walk.notes.assumptions.take().into_iter().collect())
    }
}

/// Outputs, each with why it is not proved.
type Found = Vec<(Cause, ValueId)>;

/// The leaks and the doubts, once runs have confirmed some doubts and failed to show some leaks.
fn sort_by_runs(leaks: Found, doubts: Found, changes: Vec<Option<f64>>) -> (Found, Found) {
    let (paths, mut shown, mut open) = (leaks.len(), Vec::new(), Vec::new());
    for (at, ((cause, output), change)) in leaks.into_iter().chain(doubts).zip(changes).enumerate() {
        match (at < paths, change) {
            (true, Some(change)) if change <= NO_CHANGE => {
                open.push((
                    Cause::new(cause.node, "works across the size, but runs on small inputs show no change"),
                    output,
                ));
            }
            (true, _) => shown.push((cause, output)),
            (false, Some(change)) if change > CLEAR_CHANGE => {
                let unexplained =
                    "is the first node that may work across the size, and runs on small inputs differ";
                let reason = if cause.lost_at.is_some() { cause.reason } else { unexplained };
                shown.push((Cause::new(cause.node, reason), output));
            }
            (false, _) => open.push((cause, output)),
        }
    }
    (shown, open)
}

fn first(found: &[(Cause, ValueId)]) -> Option<(Cause, Vec<ValueId>)> {
    let cause = found.iter().map(|&(cause, _)| cause).min_by_key(|cause| cause.node)?;
    let reached = found.iter().filter(|(other, _)| other.node == cause.node);
    Some((cause, reached.map(|&(_, output)| output).collect()))
}
