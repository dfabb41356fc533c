//! Renames tensors and sizes wherever the main graph and its subgraphs mention them. Every other byte is copied.

use super::{
    LoadError, ModelFile,
    data::NewWeights,
    fields::*,
    splice::{Span, push_field},
};
use foldhash::HashMap;

/// New names by the old ones. All change at once, so two may swap.
#[derive(Default)]
pub struct NewNames {
    pub tensors: HashMap<Vec<u8>, String>,
    pub sizes: HashMap<Vec<u8>, String>,
}

/// The messages on the way to a name, and the two kinds of names.
#[derive(Clone, Copy)]
enum Owner {
    Model,
    Function,
    /// Its tensor is the function's own, but its sizes are the model's.
    FunctionInfo,
    Graph,
    Node,
    Attribute,
    Devices,
    Sharding,
    Quantization,
    Parameter,
    Sparse,
    Data,
    Info,
    Type,
    Container,
    Map,
    TensorType,
    Shape,
    Dim,
    TensorName,
    SizeName,
}

impl Owner {
    fn field(self, number: u32) -> Option<Self> {
        use Owner::*;
        Some(match (self, number) {
            (Model, MODEL_GRAPH) | (Attribute, ATTRIBUTE_GRAPH) => Graph,
            (Model, MODEL_FUNCTION) => Function,
            (Function, FUNCTION_VALUE_INFO) => FunctionInfo,
            (Graph, GRAPH_NODE) => Node,
            (Graph, GRAPH_INITIALIZER) | (Sparse, SPARSE_VALUES) => Data,
            (Graph, GRAPH_SPARSE_INITIALIZER) => Sparse,
            (Graph, GRAPH_INPUT | GRAPH_OUTPUT | GRAPH_VALUE_INFO) => Info,
            (Graph, GRAPH_QUANTIZATION) => Quantization,
            (Quantization, QUANTIZATION_PARAMETER) => Parameter,
            (Node, NODE_ATTRIBUTE) => Attribute,
            (Node, NODE_DEVICES) => Devices,
            (Devices, DEVICES_SHARDING) => Sharding,
            (Info | FunctionInfo, INFO_TYPE)
            | (Attribute, ATTRIBUTE_TYPE)
            | (Container, CONTAINER_ELEMENT) => Type,
            (Map, MAP_VALUE) => Type,
            (Type, TYPE_TENSOR | TYPE_SPARSE) => TensorType,
            (Type, TYPE_SEQUENCE | TYPE_OPTIONAL) => Container,
            (Type, TYPE_MAP) => Map,
            (TensorType, TENSOR_SHAPE) => Shape,
            (Shape, SHAPE_DIM) => Dim,
            (Dim, DIM_NAME) => SizeName,
            (Node, NODE_INPUT | NODE_OUTPUT) | (Data, DATA_NAME) | (Info, INFO_NAME) => TensorName,
            (Sharding, SHARDING_TENSOR) | (Quantization, QUANTIZATION_TENSOR) | (Parameter, ENTRY_VALUE) => {
                TensorName
            }
            _ => return None,
        })
    }
}

impl NewNames {
    /// Decoding has bounded the depth of all these messages.
    fn apply(&self, message: Span, holder: Owner) -> Vec<u8> {
        let names = match holder {
            Owner::TensorName => Some(&self.tensors),
            Owner::SizeName => Some(&self.sizes),
            _ => None,
        };
        if let Some(names) = names {
            return names.get(message.bytes).map_or(message.bytes, String::as_bytes).to_vec();
        }
        let mut bytes = Vec::with_capacity(message.bytes.len());
        for part in message.fields() {
            match holder.field(part.number).zip(part.content(part.number)) {
                Some((inner, content)) => push_field(&mut bytes, part.number, &self.apply(content, inner)),
                None => bytes.extend(part.whole.bytes),
            }
        }
        bytes
    }
}

impl ModelFile {
    /// The model with these names. The tensors of functions have names of their own, which stay.
    pub fn with_names(&self, names: &NewNames) -> Result<Self, LoadError> {
        self.with_outline(names.apply(Span::of(&self.outline), Owner::Model), &NewWeights::default())
    }
}
