//! `check --target`: puts what each target makes of the model into findings and a summary.

use super::{Finding, Sizes, Verdict, finding::Culprit};
use crate::{
    analysis::target::{
        Aspect, Assessment, Breach, Cause, Loader, ModelFault, Pattern, Profile, Property, Refusal, Rule,
        Source, assess,
    },
    diagnostic::{Code, Diagnostic, Severity},
    infer::{Inference, Options, Reader, Role, infer},
    ops::custom::qualified,
    symbolic::Interval,
};
use itertools::Itertools;
use serde::Serialize;

/// What one target makes of the model. Its findings are among the model's, each with the target's name.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize)]
pub struct TargetSummary {
    pub name: String,
    pub verdict: Verdict,
    /// Whether the profile comes from running the target, and not from its documentation.
    pub measured: bool,
    pub source: String,
    /// Whether the nodes that it refuses run on the CPU instead.
    pub fallback: bool,
    /// Those that it sees, after folding and inlining. `None` if the model fails before any target has a say.
    pub nodes: Option<usize>,
    pub refused: usize,
    pub undecided: usize,
    /// Into how many parts the nodes that it takes fall. Only with a fallback.
    pub pieces: Option<usize>,
    /// Conditions that larger sizes may break, because those sizes have no range.
    pub given: Vec<String>,
}

/// The faults of the model itself that any of the targets minds, and for each target whether none is an error there.
pub(super) fn loading_faults(inference: &Inference, targets: &[Profile]) -> (Vec<Diagnostic>, Vec<bool>) {
    let mut faults = inference.reported_by_check();
    if targets.is_empty() {
        return (faults, Vec::new());
    }
    let severity = |target: &Profile, fault: &Diagnostic| {
        inference.options.levels.severity(fault.code, inference.severity_for(reader(target), fault)?)
    };
    let is_loaded = |target| faults.iter().all(|fault| severity(target, fault) != Some(Severity::Error));
    let is_loaded = targets.iter().map(is_loaded).collect();
    faults.retain_mut(|fault| {
        let worst = targets.iter().filter_map(|target| severity(target, fault)).max();
        fault.severity = worst.unwrap_or(fault.severity);
        worst.is_some()
    });
    (faults, is_loaded)
}

fn reader(target: &Profile) -> Reader {
    match target.loader {
        _ if target.is_default => Reader::NewestRuntime,
        Loader::OnnxruntimeCpu => Reader::RuntimeRelease,
        Loader::Onnxruntime => Reader::Provider,
        Loader::Onnx => Reader::Checker,
        Loader::Own => Reader::Other,
    }
}

/// Adds the target's findings. `is_loaded` is false if the model itself has an error there.
pub(super) fn check(
    inference: &Inference,
    target: &Profile,
    is_loaded: bool,
    findings: &mut Vec<Finding>,
) -> TargetSummary {
    // A runtime needs kernels for a branch that these sizes never take, too.
    let is_half_walked = inference.nodes.iter().any(|x| matches!(x.subgraphs[..], [(Role::Branch(_), _)]));
    let with_untaken = Options { try_untaken: true, ..inference.options.clone() };
    let whole = if is_half_walked && is_loaded { infer(&inference.model, &with_untaken).ok() } else { None };
    let inference = whole.as_ref().unwrap_or(inference);

    let mut assessment = assess(inference, target);
    if target.is_default {
        assessment = Assessment { nodes: assessment.nodes, ..Assessment::default() };
    }
    // Of the nodes that one limit stops, the first to be shown is the one that breaks it soonest.
    assessment.refusals.sort_by_cached_key(|refusal| refusal.cause.order());
    let mut own = assessment.faults.iter().map(|fault| of_model(inference, target, fault)).collect_vec();
    own.extend(assessment.refusals.iter().map(|refusal| of_node(inference, target, refusal)));
    Finding::apply_levels(&mut own, &inference.options.levels);

    let undecided = assessment.refusals.iter().filter(|x| x.cause.is_undecided()).count();
    let verdict = if !is_loaded || own.iter().any(Finding::is_error) {
        Verdict::Failed
    } else if undecided > 0 {
        Verdict::Undecided
    } else {
        Verdict::Ok
    };
    let has_fallback = target.has_fallback && !assessment.refusals.iter().any(|x| x.cause.is_fatal());
    let is_broken = |rule: &Rule| {
        let mut breaches = assessment.refusals.iter().filter_map(|x| x.cause.breach());
        breaches.any(|breach| breach.rule.condition.text == rule.condition.text)
    };
    let unproved = assessment.unproved.iter().filter(|rule| !is_broken(rule));
    findings.extend(own.into_iter().map(|x| Finding { target: Some(target.name.clone()), ..x }));
    TargetSummary {
        name: target.name.clone(),
        verdict,
        measured: target.source.is_measured(),
        source: target.source.text().into(),
        fallback: has_fallback,
        nodes: is_loaded.then_some(assessment.nodes),
        refused: assessment.refusals.len() - undecided,
        undecided,
        pieces: (is_loaded && has_fallback).then_some(assessment.pieces),
        given: unproved.map(|rule| rule.condition.text.clone()).collect(),
    }
}

fn of_model(inference: &Inference, target: &Profile, fault: &ModelFault) -> Finding {
    let name = &target.name;
    let (code, message, hint) = match fault {
        ModelFault::IrVersion => {
            let (found, taken) = (inference.model.ir_version, target.ir_versions);
            (
                Code::TargetRefuses,
                format!("{name} reads IR versions {}, and the model has {found}", versions(taken)),
                format!("`onnx-shapes convert --ir-version {}` rewrites it", nearest(&[taken], found)),
            )
        }
        ModelFault::Opset { domain, version } => {
            let taken = target.opsets(domain);
            let (of_domain, hint) = if domain.is_empty() {
                (String::new(), convert_opset(&[taken], *version))
            } else {
                (format!(" of `{domain}`"), "export with an opset of that domain which it takes".into())
            };
            let message = format!(
                "{name} takes opsets {}{of_domain}, and the model imports {version}",
                versions(taken)
            );
            (Code::TargetRefuses, message, hint)
        }
        ModelFault::DynamicInputs(inputs) => {
            let others =
                if inputs.len() > 1 { format!(" and {} more", inputs.len() - 1) } else { String::new() };
            let first = inference.name(inputs[0]);
            (
                Code::TargetDynamic,
                format!(
                    "{name} needs fixed sizes, and the file leaves those of the input `{first}`{others} open"
                ),
                format!(
                    "{} with a --shape for each; if the session fixes them, pass --allow target-dynamic",
                    convert(target)
                ),
            )
        }
    };
    Finding { hint: Some(hint), ..Finding::new(Severity::Error, code, message + caveat(&target.source)) }
}

fn of_node(inference: &Inference, target: &Profile, Refusal { node, cause }: &Refusal) -> Finding {
    let (model, name) = (&inference.model, &target.name);
    let stored = &model[inference[*node].node];
    let op = qualified(&model[stored.domain], &model[stored.op]);
    let rewrite = || {
        format!("{} tries to rewrite it; if it is near the end, `onnx-shapes cut` drops it", convert(target))
    };
    let describe = || {
        format!(
            "try it on the target, and state what it takes in a profile of your own; `onnx-shapes targets {}` prints this one",
            target.argument
        )
    };
    let (message, hint) = match cause {
        Cause::Operator => (format!("{name} does not take {op}"), rewrite()),
        Cause::Opset { opset, taken } => {
            let listed = joined(taken).into_iter().map(versions).join(", ");
            let hint = if stored.domain.is_empty() { convert_opset(taken, *opset) } else { rewrite() };
            (format!("{name} takes {op} at opsets {listed}, and not at {opset}"), hint)
        }
        Cause::Requirement(breach) => (
            format!("{name} does not take {op}{}", with(breach)),
            way_out(breach).map_or_else(rewrite, Into::into),
        ),
        Cause::Limit(value, breach) => {
            let sizes = Sizes::of(&breach.raised().collect());
            let (at, hint) = if sizes.is_empty() {
                (String::new(), rewrite())
            } else {
                (format!("at {sizes}, "), "keep the sizes below that".into())
            };
            (
                format!("{at}`{}` is {}, which {name} does not take", inference.name(*value), found(breach)),
                hint,
            )
        }
        Cause::DataDependentSize(value) => (
            format!("{name} needs fixed sizes, and the data decides one of `{}`", inference.name(*value)),
            "`onnx-shapes cut --to` drops the part after such a node; or use a mask of fixed size".into(),
        ),
        Cause::Pattern(Pattern::ReciprocalRmsNorm) => (
            format!("{name} fails to compile an RMS norm with a Reciprocal and the weight on the left"),
            format!("swap the operands of this Mul; {} does that", convert(target)),
        ),
        Cause::Pattern(Pattern::TransposedBytes) => (
            format!("{name} moves a Transpose past this Cast to uint8, and then does not take it"),
            format!("flatten the tensor before the Cast; {} does that", convert(target)),
        ),
        Cause::Pattern(Pattern::OuterWeightsInBranch) => (
            format!("{name} fails to compile an If whose branch reads a constant from around it"),
            "fix the condition with --value, or store the constants in the branches".into(),
        ),
        Cause::Pattern(Pattern::EmptyResult) => {
            (format!("{name} fails to compile a {op} that gives an empty tensor"), rewrite())
        }
        Cause::Pattern(Pattern::DequantizedCopy) => {
            (format!("{name} does not take {op} of integers that another node has moved or cast"), rewrite())
        }
        Cause::Pattern(_) => (format!("{name} fails to compile the pattern around this {op}"), rewrite()),
        Cause::Silent => (format!("the profile of {name} says nothing of {op}"), describe()),
        Cause::Untested(breach) => (
            format!("the profile of {name} does not tell whether it takes this {op}{}", with(breach)),
            describe(),
        ),
        Cause::Unsettled(rule) => (
            format!("{name} needs `{}` of {op}, which is neither proved nor refuted", rule.condition.text),
            "narrow the ranges, or supply what is unknown with --value or --rules".into(),
        ),
        Cause::UnknownShape(value) => (
            format!("{name} needs fixed sizes, and those of `{}` are not inferred", inference.name(*value)),
            "`onnx-shapes explain` tells where it is lost".into(),
        ),
    };
    let diagnostic = match cause {
        _ if cause.is_undecided() => Diagnostic::warning(Code::Undecided, message),
        Cause::Limit(..) => Diagnostic::error(Code::TargetLimit, message),
        _ => Diagnostic::error(Code::TargetRefuses, message),
    };
    let mut finding = Finding { hint: Some(hint), ..Finding::of(inference, &diagnostic.at(*node)) };
    let mut source = &target.source;
    if let Some(breach) = cause.breach() {
        let rule = &breach.rule;
        source = &rule.source;
        finding.hint = rule.hint.as_deref().map(String::from).or(finding.hint);
        if matches!(cause, Cause::Limit(..)) {
            let text = format!("{name} needs {} of every tensor", rule.condition.text);
            finding.cause = Some(Culprit { node: None, text });
        } else {
            finding.condition = Some(rule.condition.text.clone());
        }
        finding.sizes = Sizes::of(&breach.at);
    }
    if let Cause::DataDependentSize(_) = cause {
        finding.cause =
            Some(Culprit { node: None, text: format!("{name} compiles each tensor for one shape") });
    }
    if !cause.is_undecided() {
        finding.message += caveat(source);
    }
    finding
}

fn caveat(source: &Source) -> &'static str {
    if source.is_measured() { "" } else { " (from documentation, not measured)" }
}

/// `input 0 of bool and a computed input 1`
fn found(breach: &Breach) -> String {
    breach.found.iter().map(|(property, value)| property.describe(value)).join(" and ")
}

fn with(breach: &Breach) -> String {
    if breach.found.is_empty() { String::new() } else { format!(" with {}", found(breach)) }
}

fn way_out(breach: &Breach) -> Option<&'static str> {
    let [(property, value)] = &breach.found[..] else { return None };
    match (property, property.aspect()) {
        (Property::Input(..), Some(Aspect::Constant)) if value == "0" => {
            Some("if it is computed from sizes, `onnx-shapes simplify` with --shape makes it a constant")
        }
        _ => None,
    }
}

fn convert(target: &Profile) -> String {
    format!("`onnx-shapes convert --target {}`", target.argument)
}

fn convert_opset(taken: &[Interval], opset: i64) -> String {
    format!("`onnx-shapes convert --opset {}` rewrites it", nearest(taken, opset))
}

fn nearest(ranges: &[Interval], version: i64) -> i128 {
    let version = i128::from(version);
    let candidates = ranges.iter().map(|range| version.clamp(range.lo, range.hi));
    candidates.min_by_key(|candidate| candidate.abs_diff(version)).unwrap_or(version)
}

/// Ranges that touch become one.
fn joined(ranges: &[Interval]) -> Vec<Interval> {
    let join = |a: Interval, b: Interval| if b.lo - 1 <= a.hi { Ok(a.hull(b)) } else { Err((a, b)) };
    ranges.iter().copied().sorted().coalesce(join).collect()
}

/// `up to 19`, `9 to 24`, `from 13 on`
fn versions(range: Interval) -> String {
    match (range.least().filter(|&least| least > 1), range.greatest()) {
        (Some(least), Some(greatest)) if least == greatest => least.to_string(),
        (Some(least), Some(greatest)) => format!("{least} to {greatest}"),
        (None, Some(greatest)) => format!("up to {greatest}"),
        (least, None) => format!("from {} on", least.unwrap_or(1)),
    }
}
