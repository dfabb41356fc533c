//! Holds a written model against its promise. It knows nothing of how the model was made.
//!
//! Each transform shows that its own changes keep the results. The guard finds what slips through:
//! another interface, other shapes or accepted sizes, and a result that does not load.

use super::{Declined, Promise};
use crate::{
    analysis::gate::{self, Finding},
    diagnostic::{Code, Diagnostic, Severity},
    infer::{Inference, Options, Origin, Outcome, Source, infer},
    model::{Declaration, Declared, ModelFile},
    rewrite::summary::Summary,
    symbolic::{
        Cond, Size, Symbol,
        solve::{Answer, Point, Solver},
    },
    tensor::DType,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::sync::Arc;

/// What the solver may spend on looking for sizes at which two models differ.
const FUEL: usize = 4000;

/// Both inferences are conservative.
pub fn check_step(
    old: &Inference,
    new: &Inference,
    promise: Promise,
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
    check_sizes(old, new, !summary.widened.is_empty() || summary.may_accept_more)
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

/// Looks for input sizes at which only one of the models runs, or at which an output has another shape.
fn check_sizes(old: &Inference, new: &Inference, may_accept_more: bool) -> Result<(), Declined> {
    let renamed = old_input_sizes(old, new);
    let is_on_inputs = |newest: Option<Symbol>| !newest.is_some_and(Symbol::is_derived);
    let needs = |of: &Inference| {
        of.requires.iter().map(|x| x.condition).filter(|x| is_on_inputs(x.newest_symbol())).collect_vec()
    };
    let old_needs = needs(old);
    let new_needs =
        needs(new).iter().map(|x| x.substitute(&|symbol| renamed.get(&symbol).copied())).collect_vec();
    let mut solver = Solver::new(FUEL);
    let mut refute = |given: &[Cond], doubts: Vec<Cond>, what: &str| {
        for doubt in doubts {
            if !solver.affords(given.len() + 1) {
                break;
            }
            if let Answer::Found(point) = solver.find(&[given, &[doubt]].concat()) {
                return Err(Declined::unverified(format!("the new model would {what}{}", at(&point))));
            }
        }
        Ok(())
    };
    let broken_of = |all: &[Cond], given: &[Cond]| {
        let given: HashSet<_> = given.iter().collect();
        all.iter().filter(|cond| !given.contains(cond)).map(|&cond| !cond).collect_vec()
    };
    // Sizes that meet the requirements run only if those tell all.
    if !is_exact(old) {
        return Ok(());
    }
    refute(&old_needs, broken_of(&new_needs, &old_needs), "fail where the original runs")?;
    if is_exact(new) && !may_accept_more {
        refute(&new_needs, broken_of(&old_needs, &new_needs), "run where the original fails")?;
    }
    for (before, after) in old.main().outputs.iter().zip(&new.main().outputs) {
        let Some((before, after)) = before.zip(*after) else { continue };
        let Some((a, b)) = old[before].ty.shape().zip(new[after].ty.shape()) else { continue };
        let pairs = a
            .iter()
            .zip(b)
            .filter(|(a, b)| [a, b].iter().all(|size| size.is_known() && is_on_inputs(size.newest_symbol())));
        let differences =
            pairs.map(|(&a, b)| !a.equals(b.substitute(&|symbol| renamed.get(&symbol).copied())));
        let mut doubts = differences.filter(|&cond| cond != Cond::False).collect_vec();
        doubts.extend((a.len() != b.len()).then_some(Cond::True));
        refute(&old_needs, doubts, &format!("give `{}` another shape", old.name(before)))?;
    }
    Ok(())
}

fn at(point: &Point) -> String {
    let sizes = point.iter().map(|(symbol, value)| format!("{symbol} = {value}")).join(", ");
    if sizes.is_empty() { sizes } else { format!(", as at {sizes}") }
}

/// Whether the model runs exactly where its requirements on the input sizes hold.
fn is_exact(inference: &Inference) -> bool {
    let is_on_inputs = |cond: Cond| !cond.newest_symbol().is_some_and(Symbol::is_derived);
    inference.nodes.iter().all(|visit| visit.outcome == Outcome::Checked)
        && inference.requirements.iter().all(|x| x.certain && is_on_inputs(x.condition))
}

/// What the original calls each input size of the new model.
fn old_input_sizes(old: &Inference, new: &Inference) -> HashMap<Symbol, Size> {
    let shapes: HashMap<_, _> = old.main().inputs.iter().map(|&x| (old.name(x), old[x].ty.shape())).collect();
    let namesake = |source: Source| {
        let Source::Input { input, axis, .. } = source else { return None };
        (*shapes.get(&new.model[input])?)?.get(axis).copied()
    };
    new.symbols.iter().filter_map(|info| Some((info.symbol, namesake(info.source)?))).collect()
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
