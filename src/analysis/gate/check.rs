//! `check` for one model: its interface, the sizes that it accepts, and a verdict.

use super::{
    Contract, Finding, Independence, Question, Sizes,
    accepted::pinned_sizes,
    cause,
    claim::Claim,
    interface::{Interface, is_inferred},
    obstacle,
    proof::{Proof, failures, prove},
    targets::{self, TargetSummary},
};
use crate::{
    analysis::{nan, tables, target::Profile, unrolled::unrolled_batch},
    diagnostic::{Code, Diagnostic, Severity},
    infer::{Inference, Options, UsageError, Vocabulary, infer},
    model::ModelFile,
    ops::Assumption,
    symbolic::{Cond, Facts, Size, solve::shorten},
};
use itertools::Itertools;
use serde::Serialize;
use std::sync::Arc;

/// What is asked of a model, besides the ranges in the options.
#[derive(Clone, Copy, Default)]
pub struct Demands<'a> {
    pub contract: Option<&'a Contract>,
    /// Where it must run. Without any, that is the newest ONNX Runtime on the CPU.
    pub targets: &'a [Profile],
    /// Batching and padding must change no result.
    pub questions: &'a [Question],
    /// No weight may hold a NaN.
    pub scan_weights: bool,
    /// Every tensor must be known.
    pub complete: bool,
    pub deny_warnings: bool,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    Undecided,
    Failed,
    Unusable,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Checked {
    pub verdict: Verdict,
    /// `None` if the model is unusable.
    #[serde(flatten)]
    pub interface: Option<Interface>,
    /// The ranges, and the contract, that hold.
    pub proved: Vec<String>,
    /// Conditions on the sizes without a range, which the proofs leave to the caller.
    pub given: Vec<String>,
    pub assumes: Vec<String>,
    pub refuses: Option<Refused>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<TargetSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub independence: Vec<Independence>,
    pub diagnostics: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Refused {
    pub sizes: Sizes,
    /// Whether all smaller sizes of the range are proved to work.
    pub smallest: bool,
    pub node: Option<String>,
}

pub fn check(model: &Arc<ModelFile>, options: &Options, demands: Demands) -> Result<Checked, UsageError> {
    // Bounds would hide the conditions that they prove, so the accepted sizes come from without them.
    let general = infer(model, &options.without_ranges())?;
    let mut interface = Interface::of(&general);
    let runs = interface.accepts.is_some();
    let pinned = if runs { pinned_sizes(&general) } else { Vec::new() };
    let mut checked = Checked::new(Verdict::Ok);
    let (faults, is_loaded) = targets::loading_faults(&general, demands.targets);
    let breaches = tables::breaches(&general);
    checked.diagnostics = Finding::all(&general, &[faults, pinned, breaches].concat());
    if demands.scan_weights {
        checked.diagnostics.extend(nan::scan(model));
    }
    if !runs && options.has_sizes() {
        interface = Interface::of(&infer(model, &options.without_sizes())?);
    }
    // Nothing is proved of a model that does not load.
    let is_sound = runs && !checked.diagnostics.iter().any(|x| x.is_error() && x.code.is_of_schema());
    let is_as_declared = !general.diagnostics.iter().any(Diagnostic::is_error);
    let questions = demands.questions.iter().filter(|_| runs);
    let answers: Vec<_> = questions.map(|question| question.answer(&general)).try_collect()?;
    let narrowest = if options.ranged.is_empty() {
        general
    } else {
        drop(general);
        infer(model, options)?
    };
    if is_sound && is_as_declared && !options.ranged.is_empty() {
        checked.take(&narrowest, prove(&narrowest, options, &claim_of(&narrowest)), ranges(&narrowest));
        checked.given.extend(relations(&narrowest).filter(|_| !checked.proved.is_empty()));
    } else {
        checked.assumes = narrowest.assumptions.iter().map(describe).collect();
    }
    if runs {
        checked.diagnostics.extend(unrolled_batch(&narrowest).iter().map(|x| Finding::of(&narrowest, x)));
    }
    for (target, is_loaded) in demands.targets.iter().zip(is_loaded) {
        checked.targets.push(targets::check(&narrowest, target, is_loaded, &mut checked.diagnostics));
    }
    for answer in answers {
        checked.add_answer(answer);
    }
    if let Some(contract) = demands.contract.filter(|_| is_sound) {
        contract.check(model, options, &mut checked)?;
    }
    if demands.complete && failures(&narrowest).next().is_none() {
        checked.diagnostics.extend(incomplete(&narrowest));
    }
    checked.assumes = checked.assumes.into_iter().unique().collect();
    // A program that takes the first diagnostic for the cause must not get this one.
    checked.diagnostics.sort_by_key(|finding| finding.code == Code::MissingWeights);
    checked.conclude(options, demands);
    Ok(Checked { interface: Some(interface), ..checked })
}

/// [`check`] for one of several models that share the options. Each flag applies if the model has its name.
pub fn check_among_others(
    model: &Arc<ModelFile>,
    vocabulary: &Vocabulary,
    options: &Options,
    demands: Demands,
) -> Result<Checked, UsageError> {
    let mut checked = check(model, &vocabulary.restrict(options), demands)?;
    let unused = vocabulary.leave(options);
    for name in unused.dims.iter().map(|x| &x.0).chain(unused.formulas.iter().map(|x| &x.0)).unique() {
        let message = format!("the model has no size `{name}`, so what is asked of that size is not checked");
        let hint = "if the size is baked in, `onnx-shapes free` can make it dynamic; \
            if this model needs none, pass --allow missing-size";
        let finding = Finding::new(Severity::Error, Code::MissingSize, message);
        checked.diagnostics.push(Finding { hint: Some(hint.into()), ..finding });
    }
    for name in unused.shapes.iter().map(|x| &x.0).unique() {
        let message = format!("the model has no input `{name}`, so that shape is not checked");
        checked.diagnostics.push(Finding::new(Severity::Warning, Code::MissingSize, message));
    }
    checked.conclude(options, demands);
    Ok(checked)
}

fn verdict_of(finding: &Finding, demands: Demands) -> Verdict {
    match finding.code {
        Code::Undecided | Code::Incomplete if !finding.is_error() => Verdict::Undecided,
        _ if finding.is_error() || demands.deny_warnings => Verdict::Failed,
        _ => Verdict::Ok,
    }
}

/// The model runs at the sizes that the options give a range, and its outputs are as declared there.
fn claim_of(inference: &Inference) -> Claim {
    let outputs = inference.model[inference.model.main].outputs.iter();
    Claim {
        ranged: inference.ranged.iter().flat_map(|(_, size)| size.symbols()).collect(),
        narrowing: inference.narrowing.clone(),
        covers_formulas: false,
        declared_outputs: outputs.map(|output| output.name).collect(),
    }
}

/// The values that all flags together leave each size that has a range.
fn ranges(inference: &Inference) -> Vec<String> {
    let mut facts = Facts::default();
    for &cond in &inference.narrowing {
        let parts = cond.symbols().into_iter().map(|symbol| cond.projected(|other| other == symbol));
        parts.chain([cond]).for_each(|part| _ = facts.try_learn(part));
    }
    let range =
        |(name, size): &(String, Size)| format!("{name} = {}", facts.bounds(*size).intersect(size.bounds()));
    inference.ranged.iter().map(range).collect()
}

/// What else the flags say of those sizes.
fn relations(inference: &Inference) -> impl Iterator<Item = String> {
    let is_formula = |(_, size): &&(String, Size)| size.as_int().is_none();
    let formulas = inference.fixed.iter().filter(is_formula).filter(|(_, size)| size.as_symbol().is_none());
    let is_reported = |cond: &&Cond| {
        let on = |(_, size): &(String, Size)| size.symbols() == cond.symbols();
        cond.is_ceiling() && inference.ranged.iter().any(on)
    };
    let formulas = formulas.map(|(name, size)| format!("{name} == {size}"));
    formulas.chain(inference.narrowing.iter().filter(move |cond| !is_reported(cond)).map(Cond::to_string))
}

pub fn describe(assumption: &Assumption) -> String {
    assumption.condition.map_or(assumption.text.clone(), |cond| format!("{cond} ({})", assumption.text))
}

fn incomplete(inference: &Inference) -> Option<Finding> {
    let &value = inference.main().values.iter().find(|&&value| !is_inferred(inference, value))?;
    let cause = cause::lost_type(inference, value);
    let message = format!("the type of `{}` is not inferred: {}", inference.name(value), cause.reason);
    Some(Finding::of(inference, &Diagnostic::warning(Code::Incomplete, message).at(cause.node)))
}

impl Checked {
    pub(super) fn new(verdict: Verdict) -> Self {
        let [proved, given, assumes] = Default::default();
        Self {
            verdict,
            interface: None,
            proved,
            given,
            assumes,
            refuses: None,
            targets: Vec::new(),
            independence: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    /// The result for a model that cannot be read, or that the flags do not fit.
    pub fn unusable(message: String) -> Self {
        let diagnostics = vec![Finding::new(Severity::Error, Code::Unusable, message)];
        Self { diagnostics, ..Self::new(Verdict::Unusable) }
    }

    /// Applies `--allow` and `--deny`, and sets the verdict.
    fn conclude(&mut self, options: &Options, demands: Demands) {
        Finding::apply_levels(&mut self.diagnostics, &options.levels);
        self.verdict = self.diagnostics.iter().map(|x| verdict_of(x, demands)).max().unwrap_or(Verdict::Ok);
    }

    /// Adds the outcome of a proof of these `claims`.
    pub(super) fn take(&mut self, inference: &Inference, proof: Proof, claims: Vec<String>) {
        if let Some(refusal) = proof.refusal {
            let node = refusal.errors.first().and_then(|error| error.node.clone());
            let refused = Refused { sizes: Sizes::of(&refusal.point), smallest: refusal.is_least, node };
            self.refuses = self.refuses.take().or(Some(refused).filter(|x| !x.sizes.is_empty()));
            // The error says all that a warning of the same fault did.
            let is_reported = |x: &Finding| {
                refusal.errors.iter().any(|error| (error.code, &error.node) == (x.code, &x.node))
            };
            self.diagnostics.retain(|x| x.is_error() || !is_reported(x));
            return self.diagnostics.extend(refusal.errors);
        }
        if !proof.obstacles.is_empty() {
            return self.diagnostics.extend(obstacle::findings(inference, &proof.obstacles));
        }
        let given = proof.given;
        let short = shorten(&given).map(|short| short.iter().map(|x| x.condition).collect());
        self.given.extend(short.unwrap_or(given).iter().map(ToString::to_string));
        self.assumes.extend(proof.assumed.iter().map(describe));
        self.proved.extend(claims);
    }
}
