//! Inputs that are not what the estimates take them for: masks, counts, and numbers that are tiny or have a large mean.
//!
//! Nothing in a file marks them, but what reads them does.

use super::{demands::Demand, flow::Flow, plan::Plan, reason::Reason};
use crate::{
    ops::{Traits, bounds::Sensitivity},
    rewrite::editor::{NodeKey, ValueKey},
};
use foldhash::{HashMap, HashSet};

/// The values through which a mask may reach a Softmax or an exponential.
pub fn maskable(flow: &Flow) -> HashSet<ValueKey> {
    sources(flow, |node, at| match flow.sensitivity(node) {
        Some(Sensitivity::Softmax | Sensitivity::Exponential) => true,
        sensitivity => sensitivity == Some(Sensitivity::Attention(at)),
    })
}

/// The inputs that must not be rounded, and the values that pass their elements on.
pub fn wide(
    plan: &Plan,
    maskable: &HashSet<ValueKey>,
    demands: &HashMap<ValueKey, Demand>,
) -> HashSet<ValueKey> {
    let flow = plan.flow;
    let exact = sources(flow, |node, _| {
        flow.rounds_to_integers(node) || plan.kept.get(&node) == Some(&Reason::Offset)
    });
    let is_delicate = |value: &ValueKey| {
        maskable.contains(value)
            || exact.contains(value)
            || demands.get(value).is_some_and(|demand| demand.is_near_zero)
    };
    let inputs =
        flow.values.iter().copied().filter(|&value| flow.is_fed(value) && flow.maker(value).is_none());
    let mut wide: HashSet<_> = inputs.filter(is_delicate).collect();
    for &node in &flow.nodes {
        let passes_on = flow.editor.is(node, Traits::COPIES) || plan.may_carry_mask(node);
        if passes_on && terms(flow, node).any(|operand| wide.contains(&operand)) {
            wide.extend(flow.float_results(node));
        }
    }
    wide
}

/// The operands that `is_read` names, and all that they are made of without a product or a normalization between.
fn sources(flow: &Flow, is_read: impl Fn(NodeKey, usize) -> bool) -> HashSet<ValueKey> {
    let mut pending = Vec::new();
    for &node in &flow.nodes {
        pending.extend(
            flow.float_operands(node).filter(|&(at, _)| is_read(node, at)).map(|(_, operand)| operand),
        );
    }
    let mut found = HashSet::default();
    while let Some(value) = pending.pop() {
        match flow.maker(value).filter(|_| !found.contains(&value)) {
            Some(node) if flow.editor[node].bodies.is_empty() => pending.extend(terms(flow, node)),
            Some(node) => pending.extend(flow.feeders_of(node, value)),
            None => {}
        }
        found.insert(value);
    }
    found
}

/// The operands whose elements go into the node's results one by one.
fn terms(flow: &Flow, node: NodeKey) -> impl Iterator<Item = ValueKey> {
    let is_term = move |at: usize| {
        flow.is_smooth(node)
            || (flow.sensitivity(node) == Some(Sensitivity::Product) && flow.is_addend(node, at))
    };
    flow.float_operands(node).filter(move |&(at, _)| is_term(at)).map(|(_, operand)| operand)
}
