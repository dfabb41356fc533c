//! Tells what was converted, what stayed and why, and what only a run can tell.

use super::{
    flow::Use,
    format::Format,
    plan::{Need, Plan},
    reason::Reason,
};
use crate::{
    base::words::{counted, listed},
    ops::bounds::Sensitivity,
    rewrite::{
        editor::{Definition, Editor, NodeKey, ValueKey},
        summary::{Kept, PrecisionChange, Summary},
    },
    tensor::DType,
};
use foldhash::HashSet;
use itertools::Itertools;
use std::collections::BTreeMap;

pub fn of(plan: &Plan) -> PrecisionChange {
    let (flow, editor) = (plan.flow, plan.flow.editor);
    let label = |node: NodeKey| editor[node].visit.map(|visit| editor.inference.label(visit).into_owned());
    let name = |value: ValueKey| editor.name(value).map(str::to_owned);
    let mut by_reason = BTreeMap::<Reason, Vec<NodeKey>>::new();
    for &node in &flow.nodes {
        if let Some(&reason) = plan.kept.get(&node) {
            by_reason.entry(reason).or_default().push(node);
        }
    }
    let kept = by_reason.into_iter().map(|(reason, nodes)| {
        let (reason, why) = reason.words(flow.format);
        let products = nodes.iter().filter(|&&node| flow.is_product(node)).count();
        Kept { reason, why, products, nodes: nodes.into_iter().filter_map(label).unique().collect() }
    });
    let is_narrow = |value: ValueKey| {
        plan.changed.contains(&value) || flow.uses(value).iter().any(|&usage| plan.need(usage) == Need::New)
    };
    // The other two have the range of float32, which no model comes near unless it means to.
    let unbounded = flow.values.iter().copied().filter(|&value| {
        flow.format.dtype == DType::Float16
            && is_narrow(value)
            && !flow.format.is_proved_to_fit(&flow.bounds(value))
    });
    let inputs = editor[Editor::MAIN].inputs.iter().map(|port| port.value);
    let overridable =
        inputs.filter(|&x| editor[x].maker == Definition::Input && editor.stored_floats(x).is_some());
    PrecisionChange {
        dtype: flow.format.dtype.name(),
        nodes: plan.converted.len(),
        products: plan.converted.keys().filter(|&&node| flow.is_product(node)).count(),
        weights: plan.changed.iter().filter(|&&value| editor.is_stored(value)).count(),
        casts: 0,
        kept: kept.collect(),
        unbounded: unbounded.filter_map(name).unique().collect(),
        choices: choices(plan).into_iter().filter_map(label).unique().collect(),
        kept_ports: kept_ports(plan),
        overridable: overridable
            .filter(|&x| flow.is_replaced(x) && !plan.changed.contains(&x))
            .filter_map(name)
            .collect(),
    }
}

/// The nodes that compare, rank or round something that was computed in the narrow dtype.
fn choices(plan: &Plan) -> Vec<NodeKey> {
    let flow = plan.flow;
    let mut inexact: HashSet<_> =
        plan.changed.iter().copied().filter(|&value| flow.is_rounded(value)).collect();
    let mut choices = Vec::new();
    for &node in &flow.nodes {
        if flow.feeders(node).iter().any(|value| inexact.contains(value)) {
            inexact.extend(flow.float_results(node));
            choices.extend((flow.sensitivity(node) == Some(Sensitivity::Chooses)).then_some(node));
        }
    }
    choices
}

/// The inputs and outputs that were to be converted, and are not.
fn kept_ports(plan: &Plan) -> Vec<String> {
    let (flow, main) = (plan.flow, &plan.flow.editor[Editor::MAIN]);
    let inputs = main.inputs.iter().filter(|port| !plan.changed.contains(&port.value));
    let outputs =
        main.outputs.iter().zip(0..).filter(|&(_, at)| plan.need(Use::Output(Editor::MAIN, at)) == Need::Old);
    let values = inputs.chain(outputs.map(|(port, _)| port)).map(|port| port.value);
    let kept =
        values.filter(|&value| plan.converts_io && flow.is_replaced(value) && !flow.editor.is_stored(value));
    kept.filter_map(|value| flow.editor.name(value).map(str::to_owned)).unique().collect()
}

pub fn tell(change: PrecisionChange, format: Format, summary: &mut Summary) {
    let dtype = format.dtype;
    let names = |names: &[String]| listed(names.iter().map(String::as_str));
    let products = change.products + change.kept.iter().map(|kept| kept.products).sum::<usize>();
    summary.outcome.push(format!(
        "now {dtype}: {} of {}, {} in all, and {}; {} added",
        change.products,
        counted(products, "heavy operator"),
        counted(change.nodes, "node"),
        counted(change.weights, "weight"),
        counted(change.casts, "Cast"),
    ));
    for kept in &change.kept {
        let heavy = if kept.products > 0 { format!(" ({} heavy)", kept.products) } else { String::new() };
        let count = counted(kept.nodes.len(), "node");
        summary.outcome.push(format!("kept {count}{heavy} {}: {}", kept.why, names(&kept.nodes)));
    }
    if !change.unbounded.is_empty() {
        summary.outcome.push(format!(
            "no bound within {} for {}, so only a run can tell whether they overflow: {}",
            format.greatest,
            counted(change.unbounded.len(), "tensor"),
            names(&change.unbounded)
        ));
    } else if dtype == DType::Float16 && change.nodes > 0 {
        summary.outcome.push(format!("every {dtype} tensor has a bound within {}", format.greatest));
    }
    let notes = [
        (&change.choices, "a near tie may fall otherwise after rounding, at"),
        (
            &change.kept_ports,
            "these inputs and outputs keep their dtypes, since converting them is not safe:",
        ),
        (
            &change.overridable,
            "weights that are also inputs keep their dtypes, unless inputs are converted too:",
        ),
    ];
    for (list, note) in notes.into_iter().filter(|(list, _)| !list.is_empty()) {
        summary.notes.push(format!("{note} {}", names(list)));
    }
    if dtype == DType::Bfloat16 && change.nodes > 0 {
        summary.notes.push(
            "ONNX Runtime has few bfloat16 kernels on the CPU, so the model may need another provider; \
             `check` names the nodes"
                .into(),
        );
    }
    summary.precision = Some(change);
}
