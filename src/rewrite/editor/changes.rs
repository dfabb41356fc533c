//! Adding nodes and constants, and changing what nodes read.

use super::{Definition, Editor, GraphKey, Label, Node, NodeKey, Operands, ValueKey};
use crate::{model::Data, ops::Op, symbolic::Size, tensor::Tensor};
use smallvec::SmallVec;
use std::borrow::Cow;

impl Editor<'_> {
    /// Lets all that read `from`, graph outputs too, read `to`, which must be visible to them.
    pub fn forward(&mut self, from: ValueKey, to: ValueKey) {
        let to = self.current(to);
        if from != to {
            self.values[from.0].forwarded = Some(to);
        }
    }

    pub fn set_input(&mut self, node: NodeKey, at: usize, value: impl Into<Option<ValueKey>>) {
        let inputs = &mut self.nodes[node.0].inputs;
        inputs.resize(inputs.len().max(at + 1), None);
        inputs[at] = value.into();
    }

    pub fn set_inputs(&mut self, node: NodeKey, values: impl IntoIterator<Item = Option<ValueKey>>) {
        self.nodes[node.0].inputs = values.into_iter().collect();
    }

    /// Lets a node make its outputs with another operator, and no attributes.
    pub fn replace(&mut self, node: NodeKey, op: Op, inputs: &[ValueKey]) {
        let node = &mut self.nodes[node.0];
        node.operator = op.operator();
        node.has_new_operator = true;
        node.inputs = inputs.iter().copied().map(Some).collect();
        node.attributes.clear();
    }

    /// Adds a node with so many outputs. An input of `None` is left out.
    pub fn add_node(
        &mut self,
        graph: GraphKey,
        op: Op,
        inputs: &[Option<ValueKey>],
        outputs: usize,
    ) -> NodeKey {
        let (node, operator) = (NodeKey(self.nodes.len()), op.operator());
        let label = Label::Fresh(operator.domain_and_type().1);
        let outputs =
            (0..outputs).map(|_| Some(self.add_value(graph, Definition::Node(node), label))).collect();
        self.nodes.push(Node {
            graph,
            outputs,
            bodies: Vec::new(),
            visit: None,
            operator,
            is_pinned: false,
            inputs: inputs.into(),
            attributes: Vec::new(),
            original: None,
            has_new_operator: true,
            cause: self.cause,
        });
        node
    }

    /// Adds a node with one output, and gives that.
    pub fn add(&mut self, graph: GraphKey, op: Op, inputs: &[ValueKey]) -> ValueKey {
        let inputs: Operands = inputs.iter().copied().map(Some).collect();
        self.add_node(graph, op, &inputs, 1);
        ValueKey(self.values.len() - 1)
    }

    /// Adds a node with the operator and attributes of one that has no subgraph, and gives its first output.
    pub fn add_like(&mut self, graph: GraphKey, like: NodeKey, inputs: &[ValueKey]) -> ValueKey {
        let output = self.add(graph, Op::Other, inputs);
        self.values[output.0].name = Label::Fresh("size");
        let Node { operator, original, has_new_operator, ref attributes, .. } = self[like];
        let attributes = attributes.clone();
        if let Some(node) = self.nodes.last_mut() {
            (node.operator, node.has_new_operator) = (operator, has_new_operator);
            (node.original, node.attributes) = (original, attributes);
        }
        output
    }

    /// Stores a tensor whose elements are all numbers.
    pub fn constant(&mut self, graph: GraphKey, tensor: &Tensor) -> Option<ValueKey> {
        Some(self.store(graph, Data::of(tensor)?, tensor.copy()))
    }

    /// Stores a list of int64.
    pub fn ints(&mut self, graph: GraphKey, values: &[i64]) -> ValueKey {
        let sizes: SmallVec<[Size; 8]> = values.iter().copied().map(Size::Int).collect();
        self.store(graph, Data::ints(values), Tensor::list(&sizes))
    }

    pub fn store(&mut self, graph: GraphKey, data: Data, tensor: Tensor) -> ValueKey {
        let graph = if self.lists_constants() { Self::MAIN } else { graph };
        let key = self.add_value(graph, Definition::Stored, Label::Fresh("Constant"));
        (self.values[key.0].data, self.values[key.0].ty) = (Some(data), Cow::Owned(tensor.into()));
        self.graphs[graph.0].stored.push(key);
        if self.lists_constants() {
            self.list_as_input(key);
        }
        key
    }

    /// Lets `to` go by the name of `from`, which is being replaced by it.
    pub fn pass_name(&mut self, from: ValueKey, to: ValueKey) {
        if let Label::Fresh(_) = self[to].name {
            self.values[to.0].name = self[from].name;
        }
    }

    /// Puts the nodes of a subgraph in the place of their node, whose outputs become the subgraph's.
    /// Gives them, for the caller to list in [`Self::set_nodes`].
    pub fn inline(&mut self, node: NodeKey, body: GraphKey) -> Vec<NodeKey> {
        let graph = self[node].graph;
        let nodes = std::mem::take(&mut self.graphs[body.0].nodes);
        let mut stored = std::mem::take(&mut self.graphs[body.0].stored);
        let made = nodes.iter().flat_map(|node| self.nodes[node.0].outputs.iter().flatten());
        made.chain(&stored).for_each(|value| self.values[value.0].graph = graph);
        nodes.iter().for_each(|node| self.nodes[node.0].graph = graph);
        self.graphs[graph.0].stored.append(&mut stored);
        for (outer, inner) in self[node].outputs.clone().into_iter().zip(self[body].outputs.clone()) {
            if let Some(outer) = outer {
                self.forward(outer, inner.value);
            }
        }
        nodes
    }

    pub fn set_nodes(&mut self, graph: GraphKey, nodes: Vec<NodeKey>) {
        self.graphs[graph.0].nodes = nodes;
    }

    pub fn pin_all(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.is_pinned = true);
    }

    /// Lets nodes without a rule go too, if nothing reads them.
    pub fn unpin(&mut self, graph: GraphKey) {
        self.graphs[graph.0].nodes.iter().for_each(|node| self.nodes[node.0].is_pinned = false);
    }
}
