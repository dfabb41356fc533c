//! The errors for a graph that is wired wrongly: a cycle, or a name with two definitions.

use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    model::{Flaw, Graph, ModelFile, NodeRef},
};
use foldhash::HashMap;
use itertools::Itertools;

/// Each error shows its node, and one node can define a name a million times.
const MAX_PER_NODE: usize = 8;

/// `nodes` are the visits of the graph's nodes.
pub(super) fn diagnose(model: &ModelFile, graph: &Graph, nodes: &[NodeId]) -> Vec<Diagnostic> {
    if graph.flaws.is_empty() {
        return Vec::new();
    }
    let ids: HashMap<NodeRef, NodeId> = graph.nodes.iter().copied().zip(nodes.iter().copied()).collect();
    let diagnostic = |(node, fault): (Option<NodeRef>, Diagnostic)| {
        fault.at(node.and_then(|node| ids.get(&node)).copied())
    };
    let mut told = HashMap::<NodeRef, usize>::default();
    let is_worth_telling = |flaw: &&Flaw| match flaw {
        Flaw::Redefined(.., Some(node)) => {
            *told.entry(*node).and_modify(|count| *count += 1).or_insert(1) <= MAX_PER_NODE
        }
        _ => true,
    };
    graph.flaws.iter().filter(is_worth_telling).map(|flaw| describe(model, flaw)).map(diagnostic).collect()
}

/// The node to blame, and the error.
pub(super) fn describe(model: &ModelFile, flaw: &Flaw) -> (Option<NodeRef>, Diagnostic) {
    let quoted = |node: &NodeRef| format!("`{}`", model.label(*node));
    let definer = |node: &Option<NodeRef>| node.as_ref().map_or("an input or initializer".into(), quoted);
    let (code, message, node) = match flaw {
        Flaw::Cycle(members) => {
            let more = if members.len() > 12 { ", ..." } else { "" };
            let names = members.iter().take(12).map(quoted).join(", ");
            (Code::Cycle, format!("these nodes form a cycle: {names}{more}"), members.first())
        }
        Flaw::Redefined(name, first, second) => {
            let (name, by) = (&model[*name], [first, second].map(definer));
            (
                Code::RedefinedName,
                format!("`{name}` is defined by {} and by {}", by[0], by[1]),
                second.as_ref(),
            )
        }
    };
    (node.copied(), Diagnostic::error(code, message))
}
