//! Makes sizes dynamic that an export has baked in. `docs/free.md` has the promises.
//!
//! [`request`] finds the axes. [`axes`] frees those that are not the batch, and then [`batch`] frees
//! that one. Both write plain shape arithmetic, [`verify`] checks their result, and `simplify` tidies it.

mod axes;
mod batch;
mod build;
mod decisions;
mod request;
mod rewriter;
mod stage;
mod verify;

pub use decisions::Decisions;
pub use request::Request;

use super::{
    driver::{Declined, Promise, Transform, with_fixed_sizes},
    simplify,
    summary::Summary,
    types::{self, SizeNames},
};
use crate::{
    infer::{Inference, Options, infer},
    model::ModelFile,
    symbolic::Interval,
};
use itertools::Itertools;
use stage::Stage;
use std::sync::Arc;

pub struct Free {
    request: Request,
    /// The sizes that the flags give the freed axes, which make the new model static again.
    wanted: Vec<(String, Interval)>,
}

impl Free {
    /// Takes from `flags` what they say of the freed sizes, since that is for the new model.
    pub fn new(request: Request, flags: &mut Options) -> Self {
        let wanted = flags.dims.extract_if(.., |(name, _)| request.gives(name)).collect();
        flags.ranged.retain(|name| !request.gives(name));
        Self { request, wanted }
    }
}

impl Transform for Free {
    fn promise(&self) -> Promise {
        Promise { changes_sizes: true, ..Promise::default() }
    }

    fn apply(&self, original: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let mut options = original.options.clone();
        let axes = self.request.resolve(original, &options)?;
        let (batch, others): (Vec<_>, Vec<_>) =
            axes.into_iter().partition(|x| x.name == self.request.batch());
        let mut latest = None;
        for (axes, is_batch) in [(others, false), (batch, true)] {
            if axes.is_empty() {
                continue;
            }
            let source = latest.as_ref().unwrap_or(original);
            let is_refixed = request::fix_baked(source, &axes, is_batch, &mut options)?;
            let refixed = is_refixed.then(|| infer(&source.model, &options)).transpose()?;
            let stage = Stage {
                old: refixed.as_ref().unwrap_or(source),
                axes: &axes,
                is_batch,
                decisions: &self.request.decisions,
            };
            latest = Some(stage.run(&mut options, summary)?);
        }
        let changed = summary.changes.iter().filter_map(|change| change.node.as_deref()).collect_vec();
        self.request.decisions.check_followed(&changed)?;
        describe(summary);
        if !self.wanted.is_empty() {
            let flags = Options { dims: [&options.dims[..], &self.wanted].concat(), ..options.clone() };
            let model = with_fixed_sizes(&latest.as_ref().unwrap_or(original).model, &flags)?;
            let is_fixed =
                |name: &String| self.wanted.iter().any(|x| x.0 == *name && x.1.as_point().is_some());
            options.dims.retain(|(name, _)| !is_fixed(name));
            latest = Some(infer(&model, &options)?);
        }
        let freed = latest.as_ref().unwrap_or(original);
        let simpler = simplify::shrink(freed, summary)?;
        types::store_all(simpler.as_ref().unwrap_or(freed), SizeNames::OnOutputs, &mut summary.notes)
    }
}

/// States what holds of the results.
fn describe(summary: &mut Summary) {
    let (batch, others): (Vec<_>, Vec<_>) = summary.freed.iter().partition(|freed| freed.is_batch);
    if !others.is_empty() {
        let sizes = others.iter().map(|freed| format!("{} = {}", freed.name, freed.size)).join(", ");
        summary.outcome.push(format!(
            "the results are the original's at {sizes}; at other sizes there is nothing to compare them with"
        ));
    }
    for freed in batch {
        summary.outcome.push(format!(
            "each sample gets the result that it got from the original at {} = {}",
            freed.name, freed.size
        ));
    }
}
