//! Finds the tensors that a cut names, and says what to do where one cannot be an end.

use crate::{
    analysis::gate::Finding,
    base::pattern,
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Outcome, Role, UsageError, ValueId},
    model::Declared,
    rewrite::{
        driver::Declined,
        editor::{Editor, ValueKey},
    },
};
use foldhash::HashSet;
use itertools::Itertools;

/// The tensors of the main graph with these names, in which `*` matches any text.
pub fn find(editor: &Editor, keys: &[String]) -> Result<Vec<ValueKey>, UsageError> {
    let main = &editor[Editor::MAIN];
    let made = main.nodes.iter().flat_map(|&node| editor[node].outputs.iter().flatten().copied());
    let all = main.inputs.iter().map(|port| port.value).chain(editor.initializers(Editor::MAIN)).chain(made);
    let (names, values): (Vec<_>, Vec<_>) = all.unique().filter_map(|x| Some((editor.name(x)?, x))).unzip();
    let mut found = Vec::new();
    for key in keys {
        let key = if names.contains(&key.as_str()) { key } else { key.trim() };
        let places = pattern::assign(&[key], &names).concat();
        if places.is_empty() {
            return Err(
                why_inner(editor.inference, key).unwrap_or_else(|| UsageError::no_such("tensor", key, names))
            );
        }
        found.extend(places.into_iter().map(|at| values[at]));
    }
    Ok(found.into_iter().unique().collect())
}

/// The error for a tensor that is inside a subgraph or a function.
fn why_inner(inference: &Inference, key: &str) -> Option<UsageError> {
    let value = inference.value_ids().find(|&value| pattern::matches(key, inference.name(value)))?;
    let parent = |node: NodeId| inference[node].parent;
    let around =
        std::iter::successors(inference.producer(value).and_then(parent), |&node| parent(node)).collect_vec();
    let is_decided = |&node: &NodeId| matches!(inference[node].subgraphs[..], [(Role::Branch(_), _)]);
    let is_if = |&node: &NodeId| matches!(inference[node].subgraphs[..], [(Role::Branch(_), _), ..]);
    let advice = match around.last() {
        None => "cut at an input or an output of the node that has it".into(),
        Some(&outer) if around.iter().all(is_decided) => format!(
            "`{}` always takes that branch, so run `onnx-shapes simplify` with the same flags, and cut its result",
            inference.label(outer)
        ),
        Some(&outer) if around.iter().all(is_if) => format!(
            "decide the condition of `{}` with --value or --dim in `onnx-shapes simplify`, and cut its result",
            inference.label(outer)
        ),
        Some(&outer) => format!("cut at an input or an output of `{}`", inference.label(outer)),
    };
    let name = inference.name(value);
    Some(UsageError(format!(
        "`{name}` is inside a subgraph or a function, where no cut can be made; {advice}"
    )))
}

/// An input or an output needs a dtype to load, and a rank to pass `onnx.checker`.
/// One of the `whole` model may stay without a rank.
pub fn require_type(editor: &Editor, value: ValueKey, whole: &Inference) -> Result<(), Declined> {
    let (inference, name) = (editor.inference, editor.name(value).unwrap_or_default());
    let main = &inference.model[inference.model.main];
    let is_unranked = || {
        let mut declarations =
            main.value_info.iter().chain(&main.outputs).filter(|entry| &inference.model[entry.name] == name);
        declarations.any(|entry| matches!(entry.declared, Declared::Tensor(_, None)))
    };
    let is_allowed = || {
        let graph = &whole.model[whole.model.main];
        let mut ports = graph.inputs.iter().chain(&graph.outputs);
        ports.any(|port| &whole.model[port.name] == name)
            || inference.options.levels.allows(Code::MissingType)
    };
    let lacking = if !editor.has_declared_dtype(value) {
        "dtype"
    } else if is_unranked() && !is_allowed() {
        "rank"
    } else {
        return Ok(());
    };
    let hint = match editor[value].inferred.and_then(|value| operator_without_rule(inference, value)) {
        Some(operator) => format!("it comes after `{operator}`, which has no rule; give it one with --rules"),
        None => format!("`onnx-shapes explain MODEL {name}` tells why, and --shape or --dim may settle it"),
    };
    let error = Diagnostic::error(Code::Unverified, format!("the {lacking} of `{name}` is unknown"));
    Err(Declined::Undecided(vec![Finding { hint: Some(hint), ..Finding::of(inference, &error) }]))
}

/// The nearest one that an unknown type comes from.
fn operator_without_rule(inference: &Inference, value: ValueId) -> Option<&str> {
    let (mut pending, mut seen) = (vec![value], HashSet::default());
    while let Some(value) = pending.pop() {
        let Some(node) = inference.producer(value).filter(|&node| seen.insert(node)) else { continue };
        if inference[node].outcome == Outcome::NoRule {
            return Some(inference.op_type(node));
        }
        pending.extend(
            inference[node].inputs.iter().flatten().filter(|&&x| !inference.is_known(&inference[x].ty)),
        );
    }
    None
}
