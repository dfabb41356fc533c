//! Takes a model apart into messages that keep their bytes. [`super::assemble`] puts them together again.

use super::{
    AttributeValue, Data, Function, ModelFile, Name, NewType, Node, annotations,
    data::NewWeights,
    fields::*,
    header::short_domain,
    outline::{self, Kind, Part},
    splice::{Span, replace},
    types::with_type,
};
use bytes::Bytes;
use foldhash::{HashMap, HashSet};

/// The entry of an input, an output or an inner value, with its type and whatever describes it.
#[derive(Clone, Default)]
pub struct Info(pub(super) Bytes);

/// What a graph or a function has besides its nodes. The lists are in the order of the decoded ones.
#[derive(Clone, Default)]
pub struct GraphParts {
    pub inputs: Vec<Info>,
    pub outputs: Vec<Info>,
    pub value_info: Vec<Info>,
    pub initializers: Vec<Data>,
    pub rest: Rest,
}

/// The fields that no rewrite looks at: names, doc strings, metadata, annotations and unknown ones.
#[derive(Clone, Default)]
pub struct Rest {
    pub(super) fields: Vec<u8>,
    /// The initializers that the quantization annotations name as scales and zero points.
    pub(super) quantization_parameters: HashMap<Vec<u8>, Data>,
}

impl Info {
    pub fn name(&self) -> &[u8] {
        Span::of(&self.0).text(INFO_NAME)
    }

    pub fn has_type(&self) -> bool {
        !Span::of(&self.0).merged(INFO_TYPE).is_empty()
    }

    /// Whether it is declared as a tensor with a rank.
    pub fn has_shape(&self) -> bool {
        super::types::has_tensor_shape(Span::of(&self.0), INFO_TYPE)
    }

    pub fn with_type(&self, ty: &NewType) -> Self {
        Self(with_type(Span::of(&self.0), INFO_TYPE, ty).into())
    }

    /// The same shape and containers, around another dtype. It stays without a type if it has none.
    pub fn with_dtype(&self, dtype: crate::tensor::DType) -> Self {
        Self(super::types::with_element_dtype(Span::of(&self.0), INFO_TYPE, dtype).into())
    }

    pub fn without_type(&self) -> Self {
        Self(replace(Span::of(&self.0), &[INFO_TYPE], Vec::new()).into())
    }
}

impl GraphParts {
    /// The graph in the field `number`. If that is repeated, its pieces are one graph.
    pub(super) fn of(holder: &Bytes, number: u32) -> Self {
        let (mut parts, mut sparse) = (Self::default(), Vec::new());
        for part in Span::of(holder).contents(number).flat_map(Span::fields) {
            let message = || holder.slice_ref(part.content(part.number).unwrap_or_default().bytes);
            match part.number {
                GRAPH_NODE => {}
                GRAPH_INPUT => parts.inputs.push(Info(message())),
                GRAPH_OUTPUT => parts.outputs.push(Info(message())),
                GRAPH_VALUE_INFO => parts.value_info.push(Info(message())),
                GRAPH_INITIALIZER => parts.initializers.push(Data::dense(message())),
                GRAPH_SPARSE_INITIALIZER => sparse.push(Data::sparse(message())),
                _ => parts.rest.fields.extend(part.whole.bytes),
            }
        }
        parts.rest.quantization_parameters = parts.quantization_parameters();
        parts.initializers.append(&mut sparse);
        parts
    }

    /// An initializer that is also an input is left out: whether it stays is a matter of the interface.
    fn quantization_parameters(&self) -> HashMap<Vec<u8>, Data> {
        let mut names: HashSet<&[u8]> = annotations::parameter_names(Span::of(&self.rest.fields)).collect();
        if names.is_empty() {
            return HashMap::default();
        }
        for input in &self.inputs {
            names.remove(input.name());
        }
        let named = self.initializers.iter().map(|data| (Span::of(&data.message).text(DATA_NAME), data));
        named
            .filter(|(name, _)| names.contains(name))
            .map(|(name, data)| (name.to_vec(), data.clone()))
            .collect()
    }
}

/// The message of a function.
#[derive(Clone)]
pub struct FunctionMessage {
    pub(super) bytes: Bytes,
    pub(super) new_weights: NewWeights,
}

impl FunctionMessage {
    /// The bytes that the function takes in the file.
    pub fn size(&self) -> u64 {
        outline::parts(&self.bytes, Kind::Function).iter().map(Part::length).sum()
    }

    pub fn parts(&self) -> GraphParts {
        let mut parts = GraphParts::default();
        for part in Span::of(&self.bytes).fields() {
            match part.number {
                FUNCTION_NAME | FUNCTION_NODE => {}
                FUNCTION_INPUT => parts.inputs.push(Info::default()),
                FUNCTION_OUTPUT => parts.outputs.push(Info::default()),
                FUNCTION_VALUE_INFO => {
                    let info = part.content(part.number).map(|info| Info(self.bytes.slice_ref(info.bytes)));
                    parts.value_info.extend(info);
                }
                _ => parts.rest.fields.extend(part.whole.bytes),
            }
        }
        parts
    }
}

impl Function {
    /// The function's key in [`ModelFile::functions`].
    pub fn key(&self) -> (Name, Name, Name) {
        (self.domain, self.name, self.overload)
    }
}

impl ModelFile {
    pub fn main_parts(&self) -> GraphParts {
        GraphParts::of(&self.outline, MODEL_GRAPH)
    }

    /// The message of each function, by its key in [`Self::functions`].
    pub fn function_messages(&self) -> HashMap<(Name, Name, Name), FunctionMessage> {
        let keyed = |message: Span| {
            let find = |text| self.names.find_bytes(text).ok();
            let domain = find(short_domain(message.text(FUNCTION_DOMAIN)))?;
            let key = (domain, find(message.text(FUNCTION_NAME))?, find(message.text(FUNCTION_OVERLOAD))?);
            let bytes = self.outline.slice_ref(message.bytes);
            Some((key, FunctionMessage { bytes, new_weights: NewWeights::default() }))
        };
        Span::of(&self.outline).contents(MODEL_FUNCTION).filter_map(keyed).collect()
    }

    /// A part of the model that refers to tensors by name and is not decoded, so that no node may be changed.
    pub fn hidden_references(&self) -> Option<&'static str> {
        let lists_graphs = |node: &Node| {
            node.attributes.iter().any(|attribute| matches!(attribute.value, AttributeValue::Other))
                && node.attribute_messages().any(|message| Span::of(&message.bytes).has(ATTRIBUTE_GRAPHS))
        };
        if Span::of(&self.outline).has(MODEL_TRAINING) {
            Some("graphs for training")
        } else if self.nodes.iter().any(lists_graphs) {
            Some("an attribute with a list of graphs")
        } else {
            None
        }
    }
}
