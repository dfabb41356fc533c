//! How long each tensor's memory is in use, when the nodes run one by one in graph order.
//!
//! A tensor lives from its node to the last node that reads it or a view of it.

use crate::{
    diagnostic::NodeId,
    infer::{Inference, Scope, ValueId},
};

pub struct Liveness {
    /// The last node that reads each value or a view of it. A node's id is lower than those in its
    /// subgraphs, and the next node's is higher.
    last_reader: Vec<Option<NodeId>>,
}

/// The value whose memory this one uses.
pub fn owner(inference: &Inference, value: ValueId) -> ValueId {
    inference[value].view_of.unwrap_or(value)
}

impl Liveness {
    pub fn of(inference: &Inference) -> Self {
        let mut last_reader = vec![None; inference.values.len()];
        let mut read = |value: ValueId, node: usize| {
            let last = &mut last_reader[owner(inference, value).index()];
            *last = Some(NodeId::at(node)).max(*last);
        };
        for (node, visit) in inference.nodes.iter().enumerate() {
            let subgraph_outputs = visit.subgraphs.iter().flat_map(|&(_, scope)| &inference[scope].outputs);
            for &value in visit.inputs.iter().chain(subgraph_outputs).flatten() {
                read(value, node);
            }
        }
        Self { last_reader }
    }

    /// The index, among the nodes of the value's own graph, of the last one that reads the value, directly or
    /// in a subgraph. `None` if nothing reads it. A graph's outputs outlive this.
    pub fn last_use(&self, scope: &Scope, value: ValueId) -> Option<usize> {
        scope.nodes.partition_point(|&node| Some(node) <= self.last_reader[value.index()]).checked_sub(1)
    }
}
