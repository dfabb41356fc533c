//! Puts graphs, functions and a model together from [`super::parts`].

use super::{
    AttributeMessage, Data, FunctionMessage, Info, LoadError, ModelFile, Node, Rest,
    annotations::{self, Renames},
    data::NewWeights,
    fields::*,
    splice::{Span, field, push_field, replace},
};

/// A node to be written. An input or output with an empty name is left out.
pub struct NodeDraft<'a> {
    pub name: &'a [u8],
    pub op: &'a [u8],
    pub inputs: &'a [&'a [u8]],
    pub outputs: &'a [&'a [u8]],
    pub attributes: &'a [AttributeMessage],
    /// The node from which the domain, doc string, metadata and unknown fields are copied.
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
    renames: Renames,
    new_weights: NewWeights,
}

/// A finished graph, or a function without its name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GraphMessage {
    pub(super) bytes: Vec<u8>,
    pub(super) new_weights: NewWeights,
}

impl GraphDraft {
    pub fn new(is_function: bool) -> Self {
        Self { is_function, ..Self::default() }
    }

    /// Notes that a tensor is written under another name than it had, before the nodes that use it are
    /// added. Its quantization annotation and sharding specs then follow it, and are not dropped.
    pub fn rename(&mut self, old: &[u8], new: &[u8]) {
        if old != new {
            self.renames.insert(old.to_vec(), new.to_vec());
        }
    }

    /// Adds a node in the domain of its original, or else in the default domain.
    pub fn node(&mut self, node: &NodeDraft) {
        self.node_in_domain(node, None);
    }

    /// Adds a node. A `domain` takes the place of the original's domain and overload. The model or the
    /// function must import it: see [`super::header`].
    pub fn node_in_domain(&mut self, node: &NodeDraft, domain: Option<&[u8]>) {
        let mut bytes = Vec::with_capacity(256);
        for name in node.inputs {
            push_field(&mut bytes, NODE_INPUT, name);
        }
        for name in node.outputs {
            push_field(&mut bytes, NODE_OUTPUT, name);
        }
        if !node.name.is_empty() {
            push_field(&mut bytes, NODE_NAME, node.name);
        }
        push_field(&mut bytes, NODE_OP, node.op);
        for attribute in node.attributes {
            push_field(&mut bytes, NODE_ATTRIBUTE, &attribute.bytes);
            self.new_weights.add(&attribute.new_weights);
        }
        if let Some(domain) = domain.filter(|domain| !domain.is_empty()) {
            push_field(&mut bytes, NODE_DOMAIN, domain);
        }
        let original = node.original.map(|original| Span::of(&original.bytes)).unwrap_or_default();
        for old in original.fields().filter(|old| old.number > NODE_ATTRIBUTE) {
            if let Some(devices) = old.content(NODE_DEVICES) {
                let operands = [node.inputs, node.outputs].concat();
                let devices = annotations::device_configuration(devices, &operands, &self.renames);
                push_field(&mut bytes, NODE_DEVICES, &devices);
            } else if domain.is_none() || !matches!(old.number, NODE_DOMAIN | NODE_OVERLOAD) {
                bytes.extend(old.whole.bytes);
            }
        }
        push_field(&mut self.nodes, if self.is_function { FUNCTION_NODE } else { GRAPH_NODE }, &bytes);
    }

    pub fn initializer(&mut self, name: &[u8], data: &Data) {
        let number = if data.is_sparse { GRAPH_SPARSE_INITIALIZER } else { GRAPH_INITIALIZER };
        push_field(&mut self.initializers, number, &data.named(name));
        self.new_weights.add(&data.new_weights);
    }

    pub fn input(&mut self, name: &[u8], info: &Info) {
        if self.is_function {
            push_field(&mut self.inputs, FUNCTION_INPUT, name);
        } else {
            push_field(&mut self.inputs, GRAPH_INPUT, &named(info, name));
        }
    }

    pub fn output(&mut self, name: &[u8], info: &Info) {
        if self.is_function {
            push_field(&mut self.outputs, FUNCTION_OUTPUT, name);
        } else {
            push_field(&mut self.outputs, GRAPH_OUTPUT, &named(info, name));
        }
    }

    pub fn value_info(&mut self, name: &[u8], info: &Info) {
        let number = if self.is_function { FUNCTION_VALUE_INFO } else { GRAPH_VALUE_INFO };
        push_field(&mut self.value_info, number, &named(info, name));
    }

    pub fn finish(self, rest: &Rest) -> GraphMessage {
        let Self { nodes, initializers, inputs, outputs, value_info, .. } = &self;
        let mut bytes =
            [nodes, &rest.fields, initializers, inputs, outputs, value_info].map(Vec::as_slice).concat();
        if !self.is_function && Span::of(&rest.fields).has(GRAPH_QUANTIZATION) {
            bytes = annotations::quantization(Span::of(&bytes), &self.renames, &rest.quantization_parameters);
        }
        GraphMessage { bytes, new_weights: self.new_weights }
    }
}

fn named(info: &Info, name: &[u8]) -> Vec<u8> {
    replace(Span::of(&info.0), &[INFO_NAME], field(INFO_NAME, name))
}

impl GraphMessage {
    pub fn into_function(self, name: &[u8]) -> FunctionMessage {
        let bytes = [field(FUNCTION_NAME, name), self.bytes].concat().into();
        FunctionMessage { bytes, new_weights: self.new_weights }
    }
}

impl ModelFile {
    /// The model with this graph and these functions in the place of its own.
    pub fn with_graphs(&self, main: &GraphMessage, functions: &[FunctionMessage]) -> Result<Self, LoadError> {
        let mut outline = replace(Span::of(&self.outline), &[MODEL_GRAPH], field(MODEL_GRAPH, &main.bytes));
        let mut new_weights = main.new_weights.clone();
        if !self.functions.is_empty() || !functions.is_empty() {
            let mut fields = Vec::new();
            for function in functions {
                push_field(&mut fields, MODEL_FUNCTION, &function.bytes);
                new_weights.add(&function.new_weights);
            }
            outline = replace(Span::of(&outline), &[MODEL_FUNCTION], fields);
        }
        self.with_outline(outline, &new_weights)
    }
}
