//! Holds a written model against its promise. It knows nothing of how the model was made.
//!
//! Each transform shows that its own changes keep the results. The guard finds what slips through:
//! another interface, other shapes or accepted sizes, and a result that does not load.

use super::{Declined, Promise, accepted};
use crate::{
    analysis::gate::{self, Finding},
    diagnostic::{Code, Diagnostic, Severity},
    infer::{Inference, Options, Origin, infer},
    model::{Declaration, Declared, ModelFile},
    rewrite::summary::Summary,
    tensor::DType,
};
use foldhash::HashSet;
use itertools::Itertools;
use std::sync::Arc;

/// Both inferences are conservative. `flagged` has the sizes that the flags give, if they describe these inputs.
pub fn check_step(
    old: &Inference,
    new: &Inference,
    promise: Promise,
    flagged: Option<&Inference>,
    summary: &mut Summary,
) -> Result<(), Declined> {
    if let Some(error) = new.diagnostics.iter().find(|found| found.is_error()) {
        return Err(broken(new, error));
    }
    if promise.changes_interface {
        return Ok(());
    }
    check_interface(old, new, summary)?;
    if promise.changes_sizes {
        return Ok(());
    }
    accepted::check_sizes(old, new, promise, flagged, summary)
}

fn broken(result: &Inference, fault: &Diagnostic) -> Declined {
    let mut finding = Finding::of(result, fault);
    let code = fault.code.name();
    finding.message =
        format!("the new model would have a fault that the original lacks: {}", finding.message);
    finding.hint = fault.code.is_of_schema().then(|| format!("`--allow {code}` writes it all the same"));
    Declined::Undecided(vec![Finding { severity: Severity::Error, code: Code::Unverified, ..finding }])
}

/// The same inputs and outputs in the same order, but for the inputs that the summary says have gone.
fn check_interface(old: &Inference, new: &Inference, summary: &mut Summary) -> Result<(), Declined> {
    let inputs = |of: &Inference| {
        let all = of.main().inputs.iter().map(|&x| (of.name(x).to_owned(), of[x].ty.dtype(), of[x].origin));
        all.collect::<Vec<(String, Option<DType>, Origin)>>()
    };
    let dropped: HashSet<&String> = summary.dropped_inputs.iter().collect();
    if !inputs(old).into_iter().filter(|input| !dropped.contains(&input.0)).eq(inputs(new)) {
        return Err(Declined::unverified("the new model would have other inputs"));
    }
    let [before, after] = [old, new].map(|of| {
        let declared =
            |x: &Declaration| if let Declared::Tensor(dtype, _) = x.declared { dtype } else { None };
        of.model[of.model.main].outputs.iter().map(|x| (&of.model[x.name], declared(x))).collect_vec()
    });
    if !before.iter().map(|x| x.0).eq(after.iter().map(|x| x.0)) {
        return Err(Declined::unverified("the new model would have other outputs"));
    }
    for (&(name, before), (_, after)) in before.iter().zip(after) {
        let Some((before, after)) = before.zip(after).filter(|(before, after)| before != after) else {
            continue;
        };
        let message = format!("the output `{name}` is declared as {before}, but is {after}");
        if !old.options.ignore_declared {
            let hint = format!(
                "either may be what was meant; `onnx-shapes fix` or `--ignore-declared` makes it {after}"
            );
            let finding = Finding::new(Severity::Error, Code::DeclaredDtype, message);
            return Err(Declined::Forbidden(vec![Finding { hint: Some(hint), ..finding }]));
        }
        summary.notes.push(format!("{message}, and is now declared so"));
    }
    Ok(())
}

/// Infers the result as its next user will. It may have no kind of fault that the original lacks.
pub fn check_loading(
    original: &Arc<ModelFile>,
    result: &Arc<ModelFile>,
    promises: &[Promise],
    options: &Options,
    summary: &mut Summary,
) -> Result<(), Declined> {
    let options = options.for_next_user();
    let new = infer(result, &options)?;
    let mut faults = new.load_faults();
    faults.retain(|fault| !promises.iter().any(|promise| promise.tolerates.contains(&fault.code)));
    if !faults.is_empty() {
        let old = infer(original, &options)?;
        let known =
            old.load_faults().iter().map(|fault| (fault.code, fault.severity)).into_grouping_map().max();
        let is_known =
            |fault: &Diagnostic| known.get(&fault.code).is_some_and(|&worst| worst >= fault.severity);
        if let Some(fault) = faults.iter().find(|fault| !is_known(fault)) {
            return Err(broken(&new, fault));
        }
    }
    drop(new);
    if promises.iter().any(|promise| promise.changes_interface || promise.changes_sizes) {
        summary.check = Some(gate::check(result, &options, gate::Demands::default())?);
    }
    Ok(())
}
