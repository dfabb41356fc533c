//! Stores the inferred types in a model. `docs/annotate.md` has the rules and their reasons.

use super::{
    driver::{Declined, Promise, Transform},
    summary::Summary,
    types::{self, Coverage, SizeNames},
};
use crate::{
    base::words::{counted, listed},
    infer::{Inference, Options, infer},
    model::ModelFile,
};
use std::sync::Arc;

pub struct Annotate;

impl Transform for Annotate {
    fn promise(&self) -> Promise {
        Promise { keeps_nodes: true, ..Promise::default() }
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        // No node changes, so the types may rest on the assumptions that the summary lists.
        let options = Options { conservative: false, ..source.options.clone() };
        // Without the declared types, so that a stale one neither stops inference nor spreads.
        let inference = infer(&source.model, &Options { ignore_declared: true, ..options.clone() })?;
        if inference.has_errors() {
            return Err(Declined::invalid(&inference));
        }
        let (model, coverage) =
            types::store(&inference, &options, SizeNames::Everywhere, &mut summary.notes)?;
        describe(&inference, &coverage, summary);
        Ok(model)
    }
}

fn describe(inference: &Inference, coverage: &Coverage, summary: &mut Summary) {
    let count = coverage.inferred + coverage.incomplete.len() + coverage.withheld;
    let all = counted(count, "tensor");
    summary.outcome.push(if coverage.inferred == count {
        format!("stored the types of {all}")
    } else {
        format!("stored the whole types of {} of {all}", coverage.inferred)
    });
    if !coverage.incomplete.is_empty() {
        let names = listed(coverage.incomplete.iter().map(|&value| inference.name(value)));
        summary.notes.push(format!("not fully inferred: {names}; `onnx-shapes explain` tells why"));
    }
    if coverage.kept > 0 {
        let kept = coverage.kept;
        summary.notes.push(format!("for {kept} of them, the gaps are filled from what the file declares"));
    }
    summary.assumptions.extend(inference.assumptions.iter().map(|assumption| assumption.text.clone()));
}
