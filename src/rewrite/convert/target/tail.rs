//! The `cut` that drops the nodes in a target's way, where they lie at the end of the model.

use crate::{
    analysis::{flow::captured, target::Refusal},
    base::words::shell_word,
    diagnostic::NodeId,
    infer::{Inference, ValueId},
    model::ModelFile,
    ops::bounds::Sensitivity,
};
use foldhash::HashSet;
use itertools::Itertools;

/// The part that stays must have this many times the products of the part that goes.
const MIN_RATIO: usize = 4;

/// The advice, in the names of `original`.
pub fn cut(model: &Inference, obstacles: &[Refusal], original: &ModelFile) -> Option<String> {
    let made = original[original.main].nodes.iter().flat_map(|&node| &original[node].outputs);
    let names: HashSet<&str> = made.map(|&name| &original[name]).collect();
    let outermost = |x: &Refusal| std::iter::successors(Some(x.node), |&node| model[node].parent).last();
    let mut dropped: HashSet<NodeId> = obstacles.iter().filter_map(outermost).collect();
    let ends = loop {
        spread(model, &mut dropped);
        let ends = ends(model, &dropped);
        // A tensor that a rewrite has made cannot be named, so the cut moves back past it.
        let unnamed = ends.iter().filter(|&&end| !names.contains(model.name(end)));
        let makers = unnamed.filter_map(|&end| model.producer(end)).collect_vec();
        if makers.is_empty() {
            break ends;
        }
        dropped.extend(makers);
    };
    let on_data = model
        .main()
        .nodes
        .iter()
        .filter(|&&x| model[x].outputs.iter().flatten().any(|&x| model[x].from_data));
    let (tail, head): (Vec<NodeId>, Vec<NodeId>) = on_data.partition(|node| dropped.contains(node));
    let products = |part: &[NodeId]| {
        let is_product = |x: &&NodeId| {
            matches!(model[**x].operator.sensitivity, Some(Sensitivity::Product | Sensitivity::Attention(_)))
        };
        part.iter().filter(is_product).count()
    };
    let is_at_end = match (products(&head), products(&tail)) {
        (0, 0) => head.len() >= tail.len(),
        (before, after) => before >= MIN_RATIO * after,
    };
    if !is_at_end || ends.is_empty() {
        return None;
    }
    let flags = ends.iter().map(|&end| match model.name(end) {
        name if name.starts_with('-') => format!("--to={}", shell_word(name)),
        name => format!("--to {}", shell_word(name)),
    });
    let flags = flags.collect_vec().join(" ");
    Some(format!("all of that lies at the end, which `onnx-shapes cut {flags}` drops"))
}

fn reads(model: &Inference, node: NodeId) -> impl Iterator<Item = ValueId> {
    let outer = if model[node].subgraphs.is_empty() { Vec::new() } else { captured(model, node) };
    model[node].inputs.iter().flatten().copied().chain(outer)
}

/// Adds all that comes after a dropped node.
fn spread(model: &Inference, dropped: &mut HashSet<NodeId>) {
    for &node in &model.main().nodes {
        if reads(model, node).any(|value| model.producer(value).is_some_and(|x| dropped.contains(&x))) {
            dropped.insert(node);
        }
    }
}

/// The results on data of the part that stays: what the other part reads, and the outputs.
fn ends(model: &Inference, dropped: &HashSet<NodeId>) -> Vec<ValueId> {
    let read =
        model.main().nodes.iter().filter(|node| dropped.contains(node)).flat_map(|&node| reads(model, node));
    let stays = |&value: &ValueId| {
        model[value].from_data && model.producer(value).is_some_and(|x| !dropped.contains(&x))
    };
    read.chain(model.main().outputs.iter().flatten().copied()).filter(stays).unique().collect()
}
