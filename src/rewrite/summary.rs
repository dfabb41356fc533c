//! What a writing command did. It is plain text and numbers, and outlives the inferences.

use crate::{
    analysis::gate::{Checked, TargetSummary},
    infer::{Inference, Outcome, Source, ValueId},
    model::{ModelFile, Placement, Rewritten, Stored},
    ops::{self, Op, Requirement, custom::qualified},
};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use std::collections::BTreeMap;

/// The driver fills in the counts, the sizes and the check. Transforms add the rest.
#[derive(Default, Serialize)]
pub struct Summary {
    /// All but those that hold a constant.
    pub nodes: Change,
    pub operators: BTreeMap<String, Change>,
    /// Of the model's own file.
    pub bytes: Change,
    /// The bytes of external data that it refers to.
    pub external_bytes: Change,
    /// What was done to single nodes, inputs and outputs.
    pub changes: Vec<Changed>,
    /// What was done as a whole, and what holds of the results, in a sentence each.
    pub outcome: Vec<String>,
    /// The input sizes that are not fixed, and the inputs that have no shape at all.
    pub dynamic_sizes: Vec<String>,
    pub computed_operands: Vec<Computed>,
    /// The nodes that `simplify` left although their operands are all constants.
    pub constant_work: Vec<Computed>,
    pub assumptions: Vec<String>,
    pub widened: Vec<Widening>,
    pub dropped_inputs: Vec<String>,
    pub dropped_outputs: Vec<String>,
    /// Inputs that a cut needs besides those that were asked for.
    pub added_inputs: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub freed: Vec<Freed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<PrecisionChange>,
    /// What the target that it is written for makes of the new model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<TargetSummary>,
    /// The flags that give `trtexec` the ranges of the inputs' shapes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trtexec: Option<Vec<String>>,
    pub notes: Vec<String>,
    /// What `check` finds in the original, for a command that shows the interface before and after.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Checked>,
    /// What `check` finds in the new model, if its interface or its sizes have changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Checked>,
    /// Whether people are shown the counts of each operator, and what keeps the model from being static.
    #[serde(skip)]
    pub is_simplified: bool,
    /// Whether a dead node went whose needs are not all known.
    #[serde(skip)]
    pub may_accept_more: bool,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Change {
    pub before: u64,
    pub after: u64,
}

/// A node, or without one an input or an output of the model.
#[derive(Serialize)]
pub struct Changed {
    pub node: Option<String>,
    pub operator: Option<String>,
    pub how: Vec<String>,
}

/// A size that was baked in, and is now dynamic.
#[derive(Serialize)]
pub struct Freed {
    pub name: String,
    /// In the original.
    pub size: i64,
    pub is_batch: bool,
}

/// Nodes that compute what could be stored, for one reason.
#[derive(Serialize)]
pub struct Computed {
    pub reason: String,
    pub nodes: Vec<String>,
}

/// What converting to another float did.
#[derive(Serialize)]
pub struct PrecisionChange {
    pub dtype: &'static str,
    /// How many nodes were converted, and how many of those are products.
    pub nodes: usize,
    pub products: usize,
    pub weights: usize,
    /// How many Casts were added.
    pub casts: usize,
    pub kept: Vec<Kept>,
    /// The float16 tensors that are not proved to fit.
    pub unbounded: Vec<String>,
    /// The nodes that compare, rank or round what has been rounded.
    pub choices: Vec<String>,
    /// The inputs and outputs that were to be converted, and are not.
    pub kept_ports: Vec<String>,
    /// The weights that stay because they are inputs too.
    pub overridable: Vec<String>,
}

/// Nodes that keep their dtypes for one reason.
#[derive(Serialize)]
pub struct Kept {
    pub reason: &'static str,
    pub why: String,
    pub products: usize,
    pub nodes: Vec<String>,
}

/// A condition that only a dead node needed.
#[derive(Serialize)]
pub struct Widening {
    pub condition: String,
    pub node: String,
}

impl Widening {
    pub fn of(inference: &Inference, lost: &Requirement) -> Self {
        Self { condition: lost.condition.to_string(), node: inference.label(lost.node).into() }
    }
}

impl Summary {
    pub(super) fn of_original(model: &ModelFile) -> Self {
        let mut summary = Self::default();
        summary.count(model, model.size(), |change| &mut change.before);
        summary
    }

    pub(super) fn describe_result(&mut self, rewritten: &Rewritten) {
        self.count(&rewritten.model, rewritten.size(), |change| &mut change.after);
    }

    /// Takes over what `simplify` and the conversions told on a trial that is kept.
    pub(super) fn absorb(&mut self, later: Self) {
        self.outcome.extend(later.outcome);
        self.widened.extend(later.widened);
        self.may_accept_more |= later.may_accept_more;
        self.notes = self.notes.drain(..).chain(later.notes).unique().collect();
        self.assumptions = self.assumptions.drain(..).chain(later.assumptions).unique().collect();
        if later.is_simplified {
            (self.is_simplified, self.constant_work) = (true, later.constant_work);
        }
    }

    /// Once the weights have been moved. A data file is laid out only when it is written.
    pub fn describe_placement(&mut self, placed: &Rewritten, placement: Placement) {
        let moved = if placement == Placement::External { placed.movable_bytes() } else { 0 };
        self.bytes.after = placed.size().saturating_sub(moved);
        self.external_bytes.after = moved;
        self.outcome.push(match (placement, moved) {
            (Placement::Inline, _) => "all weights are in the model's file".into(),
            (Placement::External, 0) => "no weight is large enough to be external".into(),
            (Placement::External, _) => {
                format!(
                    "weights of {moved} bytes are external; equal ones share their bytes in the data file"
                )
            }
        });
    }

    /// Notes what is not fixed in the result.
    pub(super) fn describe_sizes(&mut self, result: &Inference) {
        let symbols = result.symbols.iter().filter(|info| matches!(info.source, Source::Input { .. }));
        // A rewrite may keep axes of one name apart, but flags name them together.
        let named = symbols.unique_by(|info| match info.source {
            Source::Input { name: Some(name), .. } => Ok(name),
            _ => Err(info.symbol),
        });
        self.dynamic_sizes = named.map(|info| info.symbol.to_string()).collect();
        let unranked = result.main().inputs.iter().filter(|&&input| result[input].ty.shape().is_none());
        self.dynamic_sizes.extend(unranked.map(|&input| result.name(input).into()));
        let mut reasons = IndexMap::<String, Vec<String>>::new();
        for node in result.node_ids() {
            let operands = result[node].inputs.iter().enumerate();
            let mut deciding = operands.filter(|&(at, _)| result[node].operator.decides_shape(at));
            if let Some(reason) = deciding.find_map(|(_, operand)| why_computed(result, (*operand)?)) {
                reasons.entry(reason).or_default().push(result.label(node).into());
            }
        }
        self.computed_operands =
            reasons.into_iter().map(|(reason, nodes)| Computed { reason, nodes }).collect();
        let unknown = result.nodes.iter().filter(|visit| visit.outcome == Outcome::NoRule).count();
        if self.is_simplified && unknown > 0 {
            self.notes.push(format!("nodes without a rule stay, with all that they need: {unknown}"));
        }
    }

    /// Lists the conditions that a conservative inference takes to hold, since no real size breaks them.
    pub fn note_assumptions(&mut self, inference: &Inference) {
        let assumed = inference.assumptions.iter().filter(|x| x.condition.is_some());
        let texts = assumed.map(|x| format!("{}, which holds for sizes under 10^9", x.text));
        self.assumptions = self.assumptions.drain(..).chain(texts).unique().collect();
    }

    fn count(&mut self, model: &ModelFile, bytes: u64, side: fn(&mut Change) -> &mut u64) {
        for ((domain, op), count) in model.nodes.iter().counts_by(|node| (node.domain, node.op)) {
            let (domain, op) = (&model[domain], &model[op]);
            if !ops::find(domain, op).is(Op::Constant) {
                *side(&mut self.nodes) += count as u64;
                *side(self.operators.entry(qualified(domain, op)).or_default()) += count as u64;
            }
        }
        *side(&mut self.bytes) = bytes;
        *side(&mut self.external_bytes) =
            model.stored().map(Stored::external_length).fold(0, u64::saturating_add);
    }
}

fn why_computed(inference: &Inference, operand: ValueId) -> Option<String> {
    if inference.is_stored(operand) {
        return None;
    }
    let elements = inference[operand].ty.as_tensor().and_then(|tensor| tensor.elements());
    let sizes = elements.iter().flat_map(|all| all.iter()).map(|element| element.size()).collect_vec();
    let newest = sizes.iter().filter_map(|size| size.newest_symbol()).max();
    let is_followed = !sizes.is_empty() && sizes.iter().all(|size| size.is_known());
    Some(match newest.and_then(|symbol| inference.source(symbol)) {
        Some(Source::Data { node, .. }) => format!("the data decides a size at `{}`", inference.label(node)),
        Some(Source::Lost { reason, .. }) => format!("a size has no formula, since {reason}"),
        Some(Source::Input { .. }) if is_followed => "they follow the input sizes".into(),
        _ if inference[operand].from_data => "they are computed from the data that is fed".into(),
        _ if is_followed => {
            "their arithmetic has to stay for the model to load and to refuse the same sizes".into()
        }
        _ => "their arithmetic has no formula that is exact at every size".into(),
    })
}
