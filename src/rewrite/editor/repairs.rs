//! Changes that only a model with faults needs.

use super::{Attribute, Definition, Editor, GraphKey, Label, NodeKey, Port, ValueKey};
use crate::{
    model::{AttributeMessage, AttributeValue, Info, Node, NodeRef},
    ops,
};
use itertools::Itertools;

impl<'a> Editor<'a> {
    /// The nodes of all graphs.
    pub fn every_node(&self) -> Vec<NodeKey> {
        self.graphs().into_iter().flat_map(|graph| self[graph].nodes.iter().copied()).collect()
    }

    /// The node of the file that this one was opened from.
    pub fn stored_node(&self, node: NodeKey) -> Option<(NodeRef, &'a Node)> {
        let inference = self.inference;
        self[node].original.map(|original| (original, &inference.model[original]))
    }

    /// Each attribute's message, and its value unless it refers to one that the caller lacks.
    pub fn attribute_entries(&self, node: NodeKey) -> Vec<(AttributeMessage, Option<AttributeValue>)> {
        self[node].attributes.iter().map(|x| (x.message.clone(), x.value.clone())).collect()
    }

    /// Drops the attributes that repeat an earlier one byte for byte, and gives their messages.
    /// A node with subgraphs stays as it is.
    pub fn drop_repeated_attributes(&mut self, node: NodeKey) -> Vec<AttributeMessage> {
        if !self[node].bodies.is_empty() {
            return Vec::new();
        }
        let attributes = &mut self.nodes[node.0].attributes;
        let repeated = attributes.iter().map(|x| x.message.clone()).duplicates().collect();
        *attributes = attributes.drain(..).unique_by(|x| x.message.clone()).collect();
        repeated
    }

    /// Lets each attribute state the kind of its value, and gives those that did not.
    pub fn restate_attribute_kinds(&mut self, node: NodeKey) -> Vec<AttributeMessage> {
        let mut restated = Vec::new();
        for Attribute { message, .. } in &mut self.nodes[node.0].attributes {
            if let Some(new) = message.with_true_kind() {
                restated.push(std::mem::replace(message, new));
            }
        }
        restated
    }

    /// Writes the node's domain as the registry has it. Says whether its operator is there.
    pub fn respell_domain(&mut self, node: NodeKey) -> bool {
        let [domain, name, _] = self.operator(node);
        let operator = ops::find(domain, name);
        if !operator.name.is_empty() {
            (self.nodes[node.0].operator, self.nodes[node.0].has_new_operator) = (operator, true);
        }
        !operator.name.is_empty()
    }

    /// Gives a name to an output that has none.
    pub fn name_output(&mut self, node: NodeKey, at: usize) {
        let value = self.add_value(self[node].graph, Definition::Node(node), Label::Fresh("unused"));
        self.nodes[node.0].outputs[at] = Some(value);
    }

    /// Drops the outputs past the first so many. Nothing may read them.
    pub fn truncate_outputs(&mut self, node: NodeKey, count: usize) {
        self.nodes[node.0].outputs.truncate(count);
    }

    /// Says whether the graph had no name.
    pub fn name_graph(&mut self, graph: GraphKey) -> bool {
        let own = &mut self.graphs[graph.0];
        let Some(rest) = own.rest.with_missing_name("graph").filter(|_| !own.is_function()) else {
            return false;
        };
        own.rest = rest;
        true
    }

    /// Lists each input and initializer once, and gives those that were repeated.
    pub fn drop_repeated_entries(&mut self, graph: GraphKey) -> Vec<ValueKey> {
        let own = &mut self.graphs[graph.0];
        let mut repeated = own.stored.iter().copied().duplicates().collect_vec();
        own.stored = own.stored.drain(..).unique().collect();
        // The inputs of other graphs count by their positions.
        if graph == Self::MAIN {
            repeated.extend(own.inputs.iter().map(|port| port.value).duplicates());
            own.inputs = own.inputs.drain(..).unique_by(|port| port.value).collect();
        }
        repeated
    }

    /// Drops the types that a graph declares for its outputs and inner values. Says whether it had any.
    pub fn forget_types_in(&mut self, graph: GraphKey) -> bool {
        let (own, mut had_any) = (&mut self.graphs[graph.0], false);
        let mut forget = |info: &mut Info| {
            had_any |= info.has_type();
            *info = info.without_type();
        };
        own.outputs.iter_mut().for_each(|port| forget(&mut port.info));
        let made = own.nodes.iter().flat_map(|node| self.nodes[node.0].outputs.iter().flatten());
        for value in made.chain(&own.stored) {
            self.values[value.0].info.iter_mut().for_each(&mut forget);
        }
        had_any
    }

    /// Lets an output of a graph be another value, under that one's name.
    pub fn rebind_output(&mut self, graph: GraphKey, at: usize, value: ValueKey) {
        let port = &mut self.graphs[graph.0].outputs[at];
        *port = Port { value, original: value, info: port.info.clone() };
    }
}
