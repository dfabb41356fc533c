//! Puts graphs, functions and a model together from [`super::parts`].

use super::{
    AttributeMessage, Data, FunctionMessage, Info, LoadError, ModelFile, Node, Rest,
    fields::*,
    splice::{Span, field, push_field, replace},
};

/// A node to be written. An empty name of a value is one that is left out.
pub struct NodeDraft<'a> {
    pub name: &'a [u8],
    pub op: &'a [u8],
    pub inputs: &'a [&'a [u8]],
    pub outputs: &'a [&'a [u8]],
    pub attributes: &'a [AttributeMessage],
    /// The node whose domain, doc string, metadata and unknown fields it has.
    pub original: Option<&'a Node>,
}

/// A graph, or the body of a function, in the making.
#[derive(Default)]
pub struct GraphDraft {
    is_function: bool,
    nodes: Vec<u8>,
    initializers: Vec<u8>,
    inputs: Vec<u8>,
    outputs: Vec<u8>,
    value_info: Vec<u8>,
}

/// A finished graph, or a function without its name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GraphMessage(Vec<u8>);

impl GraphDraft {
    pub fn new(is_function: bool) -> Self {
        Self { is_function, ..Self::default() }
    }

    pub fn node(&mut self, node: &NodeDraft) {
        let mut bytes = Vec::with_capacity(256);
        node.inputs.iter().for_each(|name| push_field(&mut bytes, NODE_INPUT, name));
        node.outputs.iter().for_each(|name| push_field(&mut bytes, NODE_OUTPUT, name));
        if !node.name.is_empty() {
            push_field(&mut bytes, NODE_NAME, node.name);
        }
        push_field(&mut bytes, NODE_OP, node.op);
        node.attributes.iter().for_each(|attribute| push_field(&mut bytes, NODE_ATTRIBUTE, &attribute.0));
        let others = node.original.into_iter().flat_map(|original| Span::of(&original.bytes).fields());
        others
            .filter(|other| other.number > NODE_ATTRIBUTE)
            .for_each(|other| bytes.extend(other.whole.bytes));
        push_field(&mut self.nodes, if self.is_function { FUNCTION_NODE } else { GRAPH_NODE }, &bytes);
    }

    pub fn initializer(&mut self, name: &[u8], data: &Data) {
        let number = if data.is_sparse { GRAPH_SPARSE_INITIALIZER } else { GRAPH_INITIALIZER };
        push_field(&mut self.initializers, number, &data.named(name));
    }

    pub fn input(&mut self, name: &[u8], info: &Info) {
        match self.is_function {
            true => push_field(&mut self.inputs, FUNCTION_INPUT, name),
            false => push_field(&mut self.inputs, GRAPH_INPUT, &named(info, name)),
        }
    }

    pub fn output(&mut self, name: &[u8], info: &Info) {
        match self.is_function {
            true => push_field(&mut self.outputs, FUNCTION_OUTPUT, name),
            false => push_field(&mut self.outputs, GRAPH_OUTPUT, &named(info, name)),
        }
    }

    pub fn value_info(&mut self, name: &[u8], info: &Info) {
        let number = if self.is_function { FUNCTION_VALUE_INFO } else { GRAPH_VALUE_INFO };
        push_field(&mut self.value_info, number, &named(info, name));
    }

    pub fn finish(self, rest: &Rest) -> GraphMessage {
        let Self { nodes, initializers, inputs, outputs, value_info, .. } = &self;
        GraphMessage([nodes, &rest.0, initializers, inputs, outputs, value_info].map(Vec::as_slice).concat())
    }
}

fn named(info: &Info, name: &[u8]) -> Vec<u8> {
    replace(Span::of(&info.0), &[INFO_NAME], field(INFO_NAME, name))
}

impl GraphMessage {
    pub fn into_function(self, name: &[u8]) -> FunctionMessage {
        FunctionMessage([field(FUNCTION_NAME, name), self.0].concat().into())
    }
}

impl AttributeMessage {
    pub fn with_graph(&self, graph: &GraphMessage) -> Self {
        Self(replace(Span::of(&self.0), &[ATTRIBUTE_GRAPH], field(ATTRIBUTE_GRAPH, &graph.0)).into())
    }
}

impl ModelFile {
    /// The model with this graph and these functions in the place of its own.
    pub fn with_graphs(&self, main: &GraphMessage, functions: &[FunctionMessage]) -> Result<Self, LoadError> {
        let mut rest = replace(Span::of(&self.outline), &[MODEL_GRAPH], field(MODEL_GRAPH, &main.0));
        if !self.functions.is_empty() {
            let functions = functions.iter().flat_map(|function| field(MODEL_FUNCTION, &function.0));
            rest = replace(Span::of(&rest), &[MODEL_FUNCTION], functions.collect());
        }
        self.with_outline(rest)
    }
}
