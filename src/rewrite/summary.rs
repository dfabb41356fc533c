//! What a rewrite changed, and what it left. It is plain text and numbers, and outlives the inferences.

use super::pass::FIRST_OPSET;
use crate::{
    infer::{Inference, Options, Outcome, Source, ValueId},
    model::{ModelFile, Name, Rewritten, Stored},
    ops::{Op, Requirement, custom::qualified},
    symbolic::Interval,
};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Default, Serialize)]
pub struct Summary {
    /// All but those that hold a constant.
    pub nodes: Change,
    pub operators: BTreeMap<String, Change>,
    /// Of the model's own file.
    pub bytes: Change,
    /// The bytes of external data that it refers to.
    pub external_bytes: Change,
    /// The input sizes that are not fixed.
    pub dynamic_sizes: Vec<String>,
    pub computed_operands: Vec<Computed>,
    /// What the result rests on besides the model: ranges, formulas and values that were given.
    pub valid_only_for: Vec<String>,
    pub assumptions: Vec<String>,
    pub widened: Vec<Widening>,
    pub dropped_inputs: Vec<String>,
    pub dropped_outputs: Vec<String>,
    /// The inputs and outputs of a part.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub interface: Vec<Port>,
    /// Inputs that a cut needs besides those that were asked for.
    pub added_inputs: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Change {
    pub before: u64,
    pub after: u64,
}

/// Nodes with an operand that decides a shape and is not stored, for one reason.
#[derive(Clone, Serialize)]
pub struct Computed {
    pub reason: String,
    pub nodes: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Port {
    /// `input` or `output`.
    pub side: &'static str,
    pub name: String,
    pub r#type: String,
}

/// A condition that only a dead node needed.
#[derive(Clone, Serialize)]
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
    pub fn before(inference: &Inference, options: &Options) -> Self {
        let (model, mut summary) = (&inference.model, Self::default());
        summary.count(model, model.size(), |change| &mut change.before);
        let inputs = inference.symbols.iter().filter(|info| matches!(info.source, Source::Input { .. }));
        let narrowed =
            inputs.map(|info| info.symbol).filter(|symbol| !symbol.bounds().covers(Interval::at_least(0)));
        summary.valid_only_for.extend(narrowed.map(|symbol| format!("{symbol} = {}", symbol.bounds())));
        let tied = inference.fixed.iter().filter(|(_, size)| size.as_int().is_none());
        summary.valid_only_for.extend(tied.map(|(name, size)| format!("{name} = {size}")));
        summary
            .valid_only_for
            .extend(options.values.iter().map(|(name, _)| format!("the given value of `{name}`")));
        let grounds =
            inference.main().outputs.iter().flatten().take(1).flat_map(|&x| inference.grounds(x).assumptions);
        summary.assumptions =
            grounds.filter(|x| x.condition.is_some()).map(|x| x.text.clone()).unique().collect();
        if let Some(opset) = model.opsets.get(&Name::EMPTY).filter(|&&opset| opset < FIRST_OPSET) {
            summary
                .notes
                .push(format!("opset {opset} is older than {FIRST_OPSET}, so only dead nodes are dropped"));
        }
        summary
    }

    pub fn after(&mut self, rewritten: &Rewritten) {
        self.count(&rewritten.model, rewritten.size(), |change| &mut change.after);
    }

    pub fn note_interface(&mut self, part: &Inference) {
        let port = |side| {
            move |&value: &ValueId| Port {
                side,
                name: part.name(value).into(),
                r#type: part[value].ty.to_string(),
            }
        };
        let outputs = part.main().outputs.iter().flatten().map(port("output"));
        self.interface = part.main().inputs.iter().map(port("input")).chain(outputs).collect();
    }

    /// Notes what is not fixed in a simplified model.
    pub fn note_dynamic(&mut self, inference: &Inference) {
        let inputs = inference.symbols.iter().filter(|info| matches!(info.source, Source::Input { .. }));
        self.dynamic_sizes = inputs.map(|info| info.symbol.to_string()).collect();
        let mut reasons = IndexMap::<String, Vec<String>>::new();
        for node in inference.node_ids() {
            let operands = inference[node]
                .inputs
                .iter()
                .enumerate()
                .filter(|&(at, _)| inference[node].operator.decides_shape(at));
            if let Some(reason) =
                operands.filter_map(|(_, operand)| why_computed(inference, (*operand)?)).next()
            {
                reasons.entry(reason).or_default().push(inference.label(node).into());
            }
        }
        self.computed_operands =
            reasons.into_iter().map(|(reason, nodes)| Computed { reason, nodes }).collect();
        let unknown = inference.node_ids().filter(|&node| inference[node].outcome == Outcome::NoRule);
        if let count @ 1.. = unknown.count() {
            self.notes.push(format!("nodes without a rule stay, with all that they need: {count}"));
        }
    }

    fn count(&mut self, model: &ModelFile, bytes: u64, side: fn(&mut Change) -> &mut u64) {
        for ((domain, op), count) in model.nodes.iter().counts_by(|node| (node.domain, node.op)) {
            let name = qualified(&model[domain], &model[op]);
            if !crate::ops::find(&model[domain], &model[op]).is(Op::Constant) {
                *side(&mut self.nodes) += count as u64;
                *side(self.operators.entry(name).or_default()) += count as u64;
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
