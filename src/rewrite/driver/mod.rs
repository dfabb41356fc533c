//! The one way to get a model that can be saved.
//!
//! A writing command is a [`Transform`]. [`run`] first [`specialize`]s the model: it stores what the flags fix.
//! From there on nothing sees the flags, so no rewrite can rest on a fact that the written file does not enforce.
//! It then applies the transforms, and the [`guard`] holds each result against that transform's [`Promise`].
//! A [`repair`] comes before all that, since its source may have errors.

mod accepted;
mod declined;
mod guard;
mod repair;
mod specialize;

pub use declined::Declined;
pub use specialize::with_fixed_sizes;

use super::{fragile, summary::Summary};
use crate::{
    analysis::gate::Finding,
    diagnostic::{Code, Severity},
    infer::{Inference, Options, Source, UsageError, infer},
    model::{Dim, ModelFile, Rewritten},
    symbolic::{Cond, Size},
};
use itertools::Itertools;
use specialize::Specialization;
use std::sync::Arc;

/// One change to a model.
pub trait Transform {
    fn promise(&self) -> Promise;

    /// Makes the new model, and tells in the summary what the driver cannot see.
    ///
    /// `source` is conservative and has no flags. Its `options` serve to infer intermediate models.
    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined>;
}

/// What may differ from the original. By default that is nothing.
#[derive(Clone, Copy, Default)]
pub struct Promise {
    /// Inputs and outputs may come and go, or get other names, dtypes and shapes.
    pub changes_interface: bool,
    /// The inputs and outputs stay, but their shapes and the accepted sizes may change.
    pub changes_sizes: bool,
    /// Where an input is empty, the new model may run although the original fails.
    pub may_accept_empty: bool,
    /// Only declarations change, so no node comes to rely on two input axes being equal.
    pub keeps_nodes: bool,
    /// The source may have errors, and the result must have none of `check`'s. Only the first transform can.
    pub repairs: bool,
    /// Faults that the result may gain, as one that is made for another runtime may lack kernels.
    pub tolerates: &'static [Code],
}

/// A model that has passed the guard.
pub struct Verified {
    pub model: Rewritten,
    pub summary: Summary,
    /// The warnings about the original.
    pub warnings: Vec<Finding>,
}

pub fn run(model: &Arc<ModelFile>, steps: &[&dyn Transform], flags: &Options) -> Result<Verified, Declined> {
    if let [first, later @ ..] = steps
        && first.promise().repairs
    {
        return repair::run(model, *first, later, flags);
    }
    let flagged = infer_conservatively(model, flags)?;
    let mut warnings = Finding::all(&flagged, &flagged.reported());
    // No copy of a model whose data file is cut off or out of bounds would load.
    for warning in warnings.iter_mut().filter(|warning| warning.code == Code::ExternalData) {
        warning.severity = Severity::Error;
    }
    if flagged.has_errors() || warnings.iter().any(|warning| warning.severity == Severity::Error) {
        return Err(Declined::Forbidden(warnings));
    }
    match transform(flagged, steps) {
        Ok((model, summary)) => Ok(Verified { model, summary, warnings }),
        Err(declined) => Err(declined.after(warnings)),
    }
}

fn transform(flagged: Inference, steps: &[&dyn Transform]) -> Result<(Rewritten, Summary), Declined> {
    let (original, options) = (flagged.model.clone(), flagged.options.without_flags());
    let keeps_nodes = steps.iter().all(|step| step.promise().keeps_nodes);
    let mut specialization = Specialization::of(flagged, keeps_nodes);
    loop {
        let mut summary = Summary::of_original(&original);
        let mut latest = specialization.apply(&options, &mut summary)?;
        if !keeps_nodes && has_namesakes(&latest.model) {
            let model = latest.model.clone();
            drop(latest);
            latest = infer(&model, &Options { separate_namesakes: true, ..options.clone() })?;
        }
        let mut flagged = specialization.flagged();
        for step in steps {
            let result = infer(&step.apply(&latest, &mut summary)?, &latest.options)?;
            let promise = step.promise();
            guard::check_step(&latest, &result, promise, flagged, &mut summary)?;
            flagged = flagged.filter(|_| !promise.changes_interface && !promise.changes_sizes);
            latest = result;
        }
        // A runtime refuses some graphs once it knows their sizes. Those inputs stay open, and all is done anew.
        if specialization.leave_open(&latest, &fragile::nodes(&latest)?) {
            continue;
        }
        let model = specialization.name_equal_axes(&latest)?;
        let promises: Vec<_> = steps.iter().map(|step| step.promise()).collect();
        summary.describe_sizes(&latest);
        drop(latest);
        guard::check_loading(&original, &model, &promises, &options, &mut summary)?;
        let model = Rewritten::new(model);
        summary.describe_result(&model);
        return Ok((model, summary));
    }
}

/// Whether two axes of the inputs have one name.
fn has_namesakes(model: &ModelFile) -> bool {
    let shapes = model[model.main].inputs.iter().filter_map(|input| input.declared.dims());
    !shapes
        .flatten()
        .filter_map(|dim| if let Dim::Named(name) = dim { Some(name) } else { None })
        .all_unique()
}

/// Sizes may be 0, and declared shapes are ignored. Axis names that are formulas count only beside flags.
fn infer_conservatively(model: &Arc<ModelFile>, flags: &Options) -> Result<Inference, UsageError> {
    let ignore_labels = !flags.has_sizes();
    let inference = infer(model, &Options { conservative: true, ignore_labels, ..flags.clone() })?;
    // Most mismatches vanish when a tensor is empty, which does not make the model work.
    let inputs = inference.symbols.iter().filter(|info| matches!(info.source, Source::Input { .. }));
    let mut not_empty = inputs.map(|info| Size::from(info.symbol).at_least(1)).filter(|&x| x != Cond::False);
    let mut facts = inference.facts();
    if not_empty.any(|cond| facts.learn(cond).is_err()) {
        let usual = infer(model, &Options { ignore_declared: true, ignore_labels, ..flags.clone() })?;
        if usual.has_errors() {
            return Ok(usual);
        }
    }
    Ok(inference)
}
