//! What a caller sees of a model: its inputs and outputs, and the sizes that it accepts.

use super::{accepted::is_on_inputs, obstacle, proof::failures};
use crate::{
    analysis::tables,
    infer::{Basis, Inference, Origin, ValueId},
};
use itertools::Itertools;
use serde::Serialize;

#[derive(Serialize)]
pub struct Interface {
    pub tensors: usize,
    /// The tensors whose dtype and sizes are all inferred.
    pub known: usize,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// `None` if the model fails at every size.
    pub accepts: Option<Vec<Condition>>,
    /// What tables ask of the elements of inputs, such as `input_ids < 30522`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub value_limits: Vec<String>,
    pub unchecked_nodes: usize,
    /// Nodes that may refuse further sizes, because they are unchecked or the data has a say.
    pub unchecked: Vec<Unchecked>,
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
pub struct Unchecked {
    pub node: String,
    pub op: String,
    pub reason: String,
}

pub(super) fn is_inferred(inference: &Inference, value: ValueId) -> bool {
    inference[value].basis == Basis::Inferred && inference.is_known(&inference[value].ty)
}

impl Interface {
    pub(super) fn of(inference: &Inference) -> Self {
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
        let unchecked = unchecked(inference);
        Self {
            tensors: main.values.len(),
            known: main.values.iter().filter(|&&value| is_inferred(inference, value)).count(),
            inputs: main.inputs.iter().map(|&input| port(inference.name(input), Some(input))).collect(),
            outputs: outputs.map(|(output, &value)| port(&model[output.name], value)).collect(),
            accepts: failures(inference).next().is_none().then(|| accepts.collect()),
            value_limits: tables::limits(inference).iter().map(|limit| limit.describe(inference)).collect(),
            unchecked_nodes: unchecked.len(),
            unchecked,
        }
    }
}

fn unchecked(inference: &Inference) -> Vec<Unchecked> {
    let all = obstacle::unchecked_nodes(inference).chain(obstacle::left_to_the_data(inference));
    let all = all.filter_map(|obstacle| Some((obstacle.node?, obstacle))).unique_by(|&(node, _)| node);
    let describe = |(node, obstacle): (_, obstacle::Obstacle)| Unchecked {
        node: inference.label(node).into(),
        op: inference.op_type(node).into(),
        reason: obstacle.reason(inference),
    };
    all.sorted_by_key(|&(node, _)| node).map(describe).collect()
}
