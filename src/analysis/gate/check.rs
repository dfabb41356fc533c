//! `check` for one model: its interface, the sizes that it accepts, and a verdict.

use super::{
    Contract, Finding, Sizes,
    accepted::{is_on_inputs, pinned_sizes},
    cause,
    claim::Claim,
    obstacle,
    proof::{Proof, failures, prove},
};
use crate::{
    analysis::unrolled::unrolled_batch,
    diagnostic::{Code, Diagnostic, Severity},
    infer::{Basis, Inference, Options, Origin, Source, UsageError, ValueId, infer},
    model::ModelFile,
    ops::Assumption,
    symbolic::{identifier, solve::shorten},
};
use itertools::Itertools;
use serde::Serialize;
use std::sync::Arc;

/// What is asked of a model, besides the ranges in the options.
#[derive(Clone, Copy, Default)]
pub struct Demands<'a> {
    pub contract: Option<&'a Contract>,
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
    pub diagnostics: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Interface {
    pub tensors: usize,
    /// Those whose dtype and sizes are all inferred.
    pub known: usize,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// `None` if the model fails at every size.
    pub accepts: Option<Vec<Condition>>,
    /// Nodes that may refuse further sizes, because they are unchecked or the data has a say.
    pub unchecked_nodes: usize,
}

#[derive(Serialize)]
pub struct Port {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    /// An input that the caller may leave out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_default: bool,
    /// An output whose type rests on what the file declares.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub declared: bool,
}

#[derive(Serialize)]
pub struct Condition {
    pub condition: String,
    pub node: String,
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
    let mut checked = Checked::new(Verdict::Ok);
    checked.diagnostics = general.reported_by_check().iter().map(|x| Finding::of(&general, x)).collect();
    // Nothing is proved of a model that does not load.
    let loads = !checked.diagnostics.iter().any(|x| x.is_error() && x.code.is_of_schema());
    let runs = interface.accepts.is_some();
    if runs {
        checked.diagnostics.extend(pinned_sizes(&general).iter().map(|x| Finding::of(&general, x)));
    } else if options.has_sizes() {
        let free = infer(model, &options.without_sizes())?;
        interface = Interface::of(&free);
    }
    let mut narrowest = general;
    if runs && loads && !options.ranged.is_empty() {
        narrowest = infer(model, options)?;
        let claim = claim_of(&narrowest, options);
        let proof = prove(&narrowest, options, &claim);
        let ranges = options.dims.iter().filter(|(name, _)| options.ranged.contains(name));
        checked.take(&narrowest, proof, ranges.map(|(name, values)| format!("{name} = {values}")).collect());
    } else {
        checked.assumes = narrowest.assumptions.iter().map(describe).collect();
    }
    if runs {
        checked.diagnostics.extend(unrolled_batch(&narrowest).iter().map(|x| Finding::of(&narrowest, x)));
    }
    if let (Some(contract), true) = (demands.contract, runs && loads) {
        contract.check(model, options, &mut checked)?;
    }
    if demands.complete && failures(&narrowest).next().is_none() {
        checked.diagnostics.extend(incomplete(&narrowest));
    }
    checked.assumes = checked.assumes.into_iter().unique().collect();
    Finding::apply_levels(&mut checked.diagnostics, &options.levels);
    checked.verdict = checked.diagnostics.iter().map(|x| verdict_of(x, demands)).max().unwrap_or(Verdict::Ok);
    Ok(Checked { interface: Some(interface), ..checked })
}

fn verdict_of(finding: &Finding, demands: Demands) -> Verdict {
    match finding.code {
        Code::Undecided | Code::Incomplete if !finding.is_error() => Verdict::Undecided,
        _ if finding.is_error() || demands.deny_warnings => Verdict::Failed,
        _ => Verdict::Ok,
    }
}

/// The symbols that the options give a range, under their own name, the file's or an alias.
fn claim_of(inference: &Inference, options: &Options) -> Claim {
    let names: foldhash::HashSet<String> = options.ranged.iter().cloned().collect();
    let is_ranged = |info: &&crate::infer::SymbolInfo| match info.source {
        Source::Input { name, .. } => {
            names.contains(info.symbol.name())
                || name.is_some_and(|name| names.contains(&inference.model[name]))
        }
        _ => false,
    };
    let aliases: foldhash::HashSet<String> = names.iter().flat_map(|x| [x.clone(), identifier(x)]).collect();
    let aliased = inference
        .fixed
        .iter()
        .filter(|(name, _)| aliases.contains(name))
        .flat_map(|(_, size)| size.symbols());
    let ranged = inference.symbols.iter().filter(is_ranged).map(|info| info.symbol).chain(aliased).collect();
    Claim { ranged, ..Claim::default() }
}

pub fn describe(assumption: &Assumption) -> String {
    assumption.condition.map_or(assumption.text.clone(), |cond| format!("{cond} ({})", assumption.text))
}

fn is_inferred(inference: &Inference, value: ValueId) -> bool {
    inference[value].basis == Basis::Inferred && inference.is_known(&inference[value].ty)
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
        Self { verdict, interface: None, proved, given, assumes, refuses: None, diagnostics: Vec::new() }
    }

    /// The result for a model that cannot be read, or that the flags do not fit.
    pub fn unusable(message: String) -> Self {
        let diagnostics = vec![Finding::new(Severity::Error, Code::Unusable, message)];
        Self { diagnostics, ..Self::new(Verdict::Unusable) }
    }

    /// Adds the outcome of a proof of these `claims`.
    pub(super) fn take(&mut self, inference: &Inference, proof: Proof, claims: Vec<String>) {
        if let Some(refusal) = proof.refusal {
            let node = refusal.errors.first().and_then(|error| error.node.clone());
            let refused = Refused { sizes: Sizes::of(&refusal.point), smallest: refusal.is_least, node };
            self.refuses = self.refuses.take().or(Some(refused).filter(|x| !x.sizes.is_empty()));
            return self.diagnostics.extend(refusal.errors);
        }
        if !proof.obstacles.is_empty() {
            return self.diagnostics.extend(obstacle::findings(inference, &proof.obstacles));
        }
        let given = proof.given.iter().map(|x| x.condition).collect_vec();
        let short = shorten(&given).map(|short| short.iter().map(|x| x.condition).collect());
        self.given.extend(short.unwrap_or(given).iter().map(ToString::to_string));
        self.assumes.extend(proof.assumed.iter().map(describe));
        self.proved.extend(claims);
    }
}

impl Interface {
    fn of(inference: &Inference) -> Self {
        let (main, model) = (inference.main(), &inference.model);
        let port = |name: &str, value: Option<ValueId>| Port {
            name: name.into(),
            ty: value.map_or("?".into(), |value| inference[value].ty.to_string()),
            has_default: value.is_some_and(|value| inference[value].origin == Origin::DefaultedInput),
            declared: value
                .is_some_and(|x| matches!(inference[x].basis, Basis::Declared | Basis::FromDeclared)),
        };
        let outputs = model[main.graph].outputs.iter().zip(&main.outputs);
        let accepts = inference.requires.iter().filter(|x| is_on_inputs(x.condition));
        let accepts = accepts
            .map(|x| Condition { condition: x.condition.to_string(), node: inference.label(x.node).into() });
        let on_data = inference.requirements.iter().filter(|x| !x.certain || !is_on_inputs(x.condition));
        let unchecked = obstacle::unchecked_nodes(inference).filter_map(|obstacle| obstacle.node);
        Self {
            tensors: main.values.len(),
            known: main.values.iter().filter(|&&value| is_inferred(inference, value)).count(),
            inputs: main.inputs.iter().map(|&input| port(inference.name(input), Some(input))).collect(),
            outputs: outputs.map(|(output, &value)| port(&model[output.name], value)).collect(),
            accepts: failures(inference).next().is_none().then(|| accepts.collect()),
            unchecked_nodes: unchecked.chain(on_data.map(|x| x.node)).unique().count(),
        }
    }
}
