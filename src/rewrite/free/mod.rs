//! Makes sizes dynamic that an export has baked in. `docs/free.md` has the promises.
//!
//! [`request`] finds the axes. [`axes`] frees those that are not the batch, and then [`batch`] frees
//! that one. Both write plain shape arithmetic, [`verify`] checks their result, and `simplify` tidies it.

mod axes;
mod batch;
mod request;
mod stage;
mod verify;
mod work;

pub use request::Request;

use super::{
    simplify::{Settings, infer_conservatively, simplify},
    summary::Change,
};
use crate::{
    analysis::gate::{self, Checked},
    diagnostic::Code,
    infer::{Inference, Options, UsageError, infer},
    model::{ModelFile, Rewritten},
    ops::Op,
    symbolic::Interval,
};
use itertools::Itertools;
use serde::Serialize;
use stage::Stage;
use std::sync::Arc;

pub enum Freeing {
    /// The inference is of the original.
    Done(Inference, Box<(Rewritten, Summary)>),
    /// Among its diagnostics are the model's own errors, or the nodes that are in the way.
    Refused(Inference),
}

/// Plain text and numbers, which outlive the inferences.
#[derive(Serialize)]
pub struct Summary {
    /// All but those that hold a constant.
    pub nodes: Change,
    pub freed: Vec<Freed>,
    pub changes: Vec<Changed>,
    pub notes: Vec<String>,
    /// What `check` finds in the new model.
    #[serde(rename = "check")]
    pub checked: Option<Checked>,
}

#[derive(Serialize)]
pub struct Freed {
    pub name: String,
    /// In the original.
    pub size: i64,
    pub is_batch: bool,
}

/// A node, or without one an output of the model.
#[derive(Serialize)]
pub struct Changed {
    pub node: Option<String>,
    pub operator: Option<String>,
    pub how: Vec<String>,
}

impl Freeing {
    /// Whether the model was refused only because it cannot be told what a node does.
    pub fn is_undecided(&self) -> bool {
        let Self::Refused(inference) = self else { return false };
        inference.diagnostics.iter().filter(|x| x.is_error()).all(|error| error.code == Code::CannotFree)
    }
}

/// What `options` say of the freed sizes is for the new model, and all else is for the original.
pub fn free(model: &Arc<ModelFile>, options: &Options, request: &Request) -> Result<Freeing, UsageError> {
    let (wanted, dims): (Vec<_>, _) = options.dims.iter().cloned().partition(|(name, _)| request.gives(name));
    let ranged = options.ranged.iter().filter(|name| !request.gives(name)).cloned().collect();
    let (original, mut options) = infer_conservatively(model, &Options { dims, ranged, ..options.clone() })?;
    if original.has_errors() {
        return Ok(Freeing::Refused(original));
    }
    let (batch, others): (Vec<_>, Vec<_>) =
        request.resolve(&original, &options)?.into_iter().partition(|x| x.name == request.batch());
    let (nodes, freed, changes, notes, checked) = Default::default();
    let mut summary = Summary { nodes, freed, changes, notes, checked };
    summary.nodes.before = model
        .nodes
        .iter()
        .filter(|x| !crate::ops::find(&model[x.domain], &model[x.op]).is(Op::Constant))
        .count() as u64;
    let mut latest = None;
    for (axes, is_batch) in [(others, false), (batch, true)].into_iter().filter(|(axes, _)| !axes.is_empty())
    {
        let source = latest.as_ref().unwrap_or(&original);
        let is_refixed = request::fix_baked(source, &axes, is_batch, &mut options)?;
        let refixed = is_refixed.then(|| infer(&source.model, &options)).transpose()?;
        let stage = Stage { old: refixed.as_ref().unwrap_or(source), axes: &axes, is_batch };
        match stage.run(&mut options, &mut summary)? {
            Ok(new) => latest = Some(new),
            Err(obstacles) => {
                let mut inference = refixed.or(latest).unwrap_or(original);
                inference.diagnostics.extend(obstacles);
                // Each node in the way is named, also where they differ only in a number.
                inference.options.verbose = true;
                return Ok(Freeing::Refused(inference));
            }
        }
    }
    options.dims.extend(wanted);
    let latest = latest.map_or_else(|| model.clone(), |latest| latest.model);
    let simplified = simplify(&latest, &options, Settings::default())?;
    let Some(rewritten) = simplified.rewritten else { return Ok(Freeing::Refused(simplified.inference)) };
    summary.nodes.after = simplified.summary.nodes.after;
    let is_news = |given: &&String| {
        !summary.freed.iter().any(|x| **given == format!("{} = {}", x.name, Interval::at_least(1)))
    };
    let given = simplified.summary.valid_only_for.iter().filter(is_news).join(", ");
    summary.notes.extend(
        (!given.is_empty())
            .then(|| format!("the file cannot record it, but the promise holds only for {given}")),
    );
    let plain = Options { rules: options.rules, levels: options.levels, ..Options::default() };
    summary.checked = Some(gate::check(&rewritten.model, &plain, gate::Demands::default())?);
    Ok(Freeing::Done(original, (rewritten, summary).into()))
}
