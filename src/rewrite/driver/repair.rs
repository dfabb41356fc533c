//! Runs a transform whose source may have errors, and whose result must have none.

use super::{Declined, Transform, Verified};
use crate::{
    analysis::gate::{self, Finding},
    infer::{Options, infer},
    model::ModelFile,
    rewrite::summary::Summary,
};
use foldhash::HashSet;
use itertools::Itertools;
use std::sync::Arc;

/// The flags and the `later` transforms apply to the repaired model, since a broken one has no sizes to fix.
pub(super) fn run(
    model: &Arc<ModelFile>,
    repair: &dyn Transform,
    later: &[&dyn Transform],
    flags: &Options,
) -> Result<Verified, Declined> {
    let mut own = Summary::of_original(model);
    let repaired = repair.apply(&infer(model, &flags.without_flags())?, &mut own)?;
    if interface(model) != interface(&repaired) {
        return Err(Declined::unverified("the repaired model would have other inputs or outputs"));
    }
    let Verified { model: result, summary, warnings } = super::run(&repaired, later, flags)?;
    let mut errors =
        gate::check(&result.model, &flags.for_next_user(), gate::Demands::default())?.diagnostics;
    errors.retain(Finding::is_error);
    if !errors.is_empty() {
        return Err(Declined::Forbidden(errors));
    }
    own.describe_result(&result);
    let summary = Summary {
        nodes: own.nodes,
        operators: own.operators,
        bytes: own.bytes,
        external_bytes: own.external_bytes,
        changes: own.changes.into_iter().chain(summary.changes).collect(),
        outcome: [own.outcome, summary.outcome].concat(),
        notes: [own.notes, summary.notes].concat(),
        ..summary
    };
    Ok(Verified { model: result, summary, warnings })
}

/// The names of the inputs that a caller must feed, and those of the outputs.
fn interface(model: &ModelFile) -> [Vec<&str>; 2] {
    let main = &model[model.main];
    let stored: HashSet<_> = main.initializers.iter().map(|stored| stored.name).collect();
    let fed = main.inputs.iter().map(|input| input.name).filter(|name| !stored.contains(name)).unique();
    [fed.map(|name| &model[name]).collect(), main.outputs.iter().map(|output| &model[output.name]).collect()]
}
