//! The errors for a graph that is wired wrongly: a cycle, or a name with two definitions.

use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    model::{Flaw, Graph, ModelFile, NodeRef},
};
use foldhash::HashMap;
use itertools::Itertools;

/// The most redefinitions that are reported for one node, which could define a name a million times.
const MAX_PER_NODE: usize = 8;

/// The errors for a graph's flaws. `nodes` are the visits of the graph's nodes.
pub(super) fn diagnose(model: &ModelFile, graph: &Graph, nodes: &[NodeId]) -> Vec<Diagnostic> {
    if graph.flaws.is_empty() {
        return Vec::new();
    }
    let ids: HashMap<NodeRef, NodeId> = graph.nodes.iter().copied().zip(nodes.iter().copied()).collect();
    let mut redefinitions = HashMap::<NodeRef, usize>::default();
    let mut errors = Vec::new();
    for flaw in &graph.flaws {
        if let Flaw::Redefined(.., Some(node)) = flaw {
            let count = redefinitions.entry(*node).or_default();
            *count += 1;
            if *count > MAX_PER_NODE {
                continue;
            }
        }
        let (node, error) = describe(model, flaw);
        errors.push(error.at(node.and_then(|node| ids.get(&node)).copied()));
    }
    errors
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
