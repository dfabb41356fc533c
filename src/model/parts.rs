//! Takes a model apart into messages that keep their bytes. [`super::assemble`] puts them together again.

use super::{
    AttributeValue, Function, ModelFile, Name, NewType, Node, Piece,
    fields::*,
    outline, proto,
    splice::{Span, field, int_field, replace},
    types::with_type,
};
use crate::tensor::{DType, Element, Tensor};
use bytes::Bytes;
use foldhash::HashMap;
use half::{bf16, f16};
use prost::Message;

/// The entry of an input, an output or an inner value, with its type and whatever describes it.
#[derive(Clone, Default)]
pub struct Info(pub(super) Bytes);

/// A stored tensor.
#[derive(Clone)]
pub struct Data {
    pub(super) message: Bytes,
    pub(super) is_sparse: bool,
}

/// An attribute, with its name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AttributeMessage(pub(super) Bytes);

/// What a graph or a function has besides its nodes. The lists are in the order of the decoded ones.
#[derive(Clone, Default)]
pub struct GraphParts {
    pub inputs: Vec<Info>,
    pub outputs: Vec<Info>,
    pub value_info: Vec<Info>,
    pub initializers: Vec<Data>,
    pub rest: Rest,
}

/// The fields that no rewrite looks at: names, doc strings, metadata and unknown ones.
#[derive(Clone, Default)]
pub struct Rest(pub(super) Vec<u8>);

impl Info {
    pub fn name(&self) -> &[u8] {
        last(&self.0, INFO_NAME)
    }

    pub fn has_type(&self) -> bool {
        !last(&self.0, INFO_TYPE).is_empty()
    }

    pub fn with_type(&self, ty: &NewType) -> Self {
        Self(with_type(Span::of(&self.0), INFO_TYPE, ty).into())
    }

    pub fn without_type(&self) -> Self {
        Self(replace(Span::of(&self.0), &[INFO_TYPE], Vec::new()).into())
    }
}

impl Data {
    /// A tensor whose elements are all numbers.
    pub fn of(tensor: &Tensor) -> Option<Self> {
        let (dtype, dims) = (tensor.dtype?, tensor.shape.as_ref()?.iter().map(|size| size.as_int()));
        let width = usize::from(dtype.bits().filter(|bits| bits % 8 == 0)? / 8);
        let mut raw = Vec::new();
        for &element in tensor.elements()?.iter() {
            raw.extend(to_bits(dtype, element)?.to_le_bytes().get(..width)?);
        }
        Some(Self::raw(dtype, dims.collect::<Option<_>>()?, raw))
    }

    pub fn ints(values: &[i64]) -> Self {
        Self::raw(
            DType::Int64,
            vec![values.len() as i64],
            values.iter().flat_map(|x| x.to_le_bytes()).collect(),
        )
    }

    fn raw(dtype: DType, dims: Vec<i64>, raw: Vec<u8>) -> Self {
        let message =
            proto::Tensor { dims, dtype: Some(dtype as i32), raw: Some(raw.into()), ..Default::default() };
        Self { message: message.encode_to_vec().into(), is_sparse: false }
    }

    /// The same bytes in another shape.
    pub fn with_dims(&self, dims: &[i64]) -> Option<Self> {
        let dims = dims.iter().flat_map(|&dim| int_field(DATA_DIMS, dim)).collect();
        let message = (!self.is_sparse).then(|| replace(Span::of(&self.message), &[DATA_DIMS], dims))?;
        Some(Self { message: message.into(), is_sparse: false })
    }

    /// All of it but its name, if that is at most `most` bytes. Equal contents are equal tensors.
    pub fn content(&self, most: usize) -> Option<Vec<u8>> {
        (self.message.len() <= most).then(|| self.named(b""))
    }

    pub(super) fn named(&self, name: &[u8]) -> Vec<u8> {
        let rename = |message: &[u8]| match last(message, DATA_NAME) == name {
            true => message.to_vec(),
            false if name.is_empty() => replace(Span::of(message), &[DATA_NAME], Vec::new()),
            false => replace(Span::of(message), &[DATA_NAME], field(DATA_NAME, name)),
        };
        if !self.is_sparse {
            return rename(&self.message);
        }
        let values = field(SPARSE_VALUES, &rename(last(&self.message, SPARSE_VALUES)));
        replace(Span::of(&self.message), &[SPARSE_VALUES], values)
    }
}

fn to_bits(dtype: DType, element: Element) -> Option<u64> {
    Some(match (dtype, element) {
        (DType::Float64, Element::Float(value)) => value.to_bits(),
        (DType::Float32, Element::Float(value)) => (value as f32).to_bits().into(),
        (DType::Float16, Element::Float(value)) => f16::from_f64(value).to_bits().into(),
        (DType::Bfloat16, Element::Float(value)) => bf16::from_f64(value).to_bits().into(),
        (_, Element::Int(value)) => dtype.range().and(value.as_int())?.cast_unsigned(),
        _ => return None,
    })
}

impl AttributeMessage {
    /// `None` for a kind of value that is not written.
    pub fn new(name: &str, value: &AttributeValue) -> Option<Self> {
        let named =
            proto::Attribute { name: Some(Bytes::copy_from_slice(name.as_bytes())), ..Default::default() };
        let message = match value {
            AttributeValue::Float(value) => proto::Attribute { float: Some(*value), kind: Some(1), ..named },
            AttributeValue::Int(value) => proto::Attribute { int: Some(*value), kind: Some(2), ..named },
            AttributeValue::Text(text) => {
                proto::Attribute { text: Some(text.to_string().into()), kind: Some(3), ..named }
            }
            AttributeValue::Floats(all) => proto::Attribute { floats: all.to_vec(), kind: Some(6), ..named },
            AttributeValue::Ints(all) => proto::Attribute { ints: all.to_vec(), kind: Some(7), ..named },
            _ => return None,
        };
        Some(Self(message.encode_to_vec().into()))
    }

    /// What a Constant holds.
    pub fn value(data: &Data) -> Self {
        let (name, number, kind) = if data.is_sparse { ("sparse_value", 22, 11) } else { ("value", 5, 4) };
        let fields =
            [field(ATTRIBUTE_NAME, name.as_bytes()), field(number, &data.named(b"")), int_field(20, kind)];
        Self(fields.concat().into())
    }

    pub fn name(&self) -> &[u8] {
        last(&self.0, ATTRIBUTE_NAME)
    }

    /// The dense tensor in it.
    pub fn data(&self) -> Option<Data> {
        let tensor = Span::of(&self.0).contents(5).last()?;
        Some(Data { message: self.0.slice_ref(tensor.bytes), is_sparse: false })
    }

    pub fn has_graph(&self) -> bool {
        Span::of(&self.0).contents(ATTRIBUTE_GRAPH).next().is_some()
    }

    pub fn graph(&self) -> GraphParts {
        GraphParts::of(&self.0, ATTRIBUTE_GRAPH)
    }
}

impl Node {
    /// In the order of the decoded ones.
    pub fn attribute_messages(&self) -> impl Iterator<Item = AttributeMessage> {
        let spans = Span::of(&self.bytes).contents(NODE_ATTRIBUTE);
        spans.map(|span| AttributeMessage(self.bytes.slice_ref(span.bytes)))
    }
}

impl GraphParts {
    /// The graph in the field `number`. If that is repeated, its parts are one graph.
    fn of(holder: &Bytes, number: u32) -> Self {
        let (mut parts, mut sparse) = (Self::default(), Vec::new());
        for part in Span::of(holder).contents(number).flat_map(Span::fields) {
            let message = || holder.slice_ref(part.content(part.number).unwrap_or_default().bytes);
            match part.number {
                GRAPH_NODE => {}
                GRAPH_INPUT => parts.inputs.push(Info(message())),
                GRAPH_OUTPUT => parts.outputs.push(Info(message())),
                GRAPH_VALUE_INFO => parts.value_info.push(Info(message())),
                GRAPH_INITIALIZER => parts.initializers.push(Data { message: message(), is_sparse: false }),
                GRAPH_SPARSE_INITIALIZER => sparse.push(Data { message: message(), is_sparse: true }),
                _ => parts.rest.0.extend(part.whole.bytes),
            }
        }
        parts.initializers.append(&mut sparse);
        parts
    }
}

/// The message of a function.
#[derive(Clone)]
pub struct FunctionMessage(pub(super) Bytes);

impl FunctionMessage {
    /// Its bytes in the file.
    pub fn size(&self) -> u64 {
        outline::pieces(&self.0).iter().map(Piece::length).sum()
    }

    pub fn parts(&self) -> GraphParts {
        let mut parts = GraphParts::default();
        for part in Span::of(&self.0).fields() {
            match part.number {
                FUNCTION_NAME | FUNCTION_NODE => {}
                FUNCTION_INPUT => parts.inputs.push(Info::default()),
                FUNCTION_OUTPUT => parts.outputs.push(Info::default()),
                FUNCTION_VALUE_INFO => {
                    parts
                        .value_info
                        .extend(part.content(part.number).map(|x| Info(self.0.slice_ref(x.bytes))));
                }
                _ => parts.rest.0.extend(part.whole.bytes),
            }
        }
        parts
    }
}

impl Function {
    pub fn key(&self) -> (Name, Name, Name) {
        (self.domain, self.name, self.overload)
    }
}

impl ModelFile {
    pub fn main_parts(&self) -> GraphParts {
        GraphParts::of(&self.outline, MODEL_GRAPH)
    }

    /// By the keys of [`Self::functions`].
    pub fn function_messages(&self) -> HashMap<(Name, Name, Name), FunctionMessage> {
        let keyed = |message: Span| {
            let text = |number| last(message.bytes, number);
            let domain =
                Some(text(FUNCTION_DOMAIN)).filter(|domain| domain != b"ai.onnx").unwrap_or_default();
            let [domain, name, overload] = [domain, text(FUNCTION_NAME), text(FUNCTION_OVERLOAD)]
                .map(|name| self.names.find_bytes(name).ok());
            Some(((domain?, name?, overload?), FunctionMessage(self.outline.slice_ref(message.bytes))))
        };
        Span::of(&self.outline).contents(MODEL_FUNCTION).filter_map(keyed).collect()
    }

    /// What it has that refers to tensors by name and is not decoded, so that no node may be changed.
    pub fn hidden_references(&self) -> Option<&'static str> {
        let lists_graphs = |node: &Node| {
            node.attributes.iter().any(|attribute| matches!(attribute.value, AttributeValue::Other))
                && node
                    .attribute_messages()
                    .any(|x| Span::of(&x.0).contents(ATTRIBUTE_GRAPHS).next().is_some())
        };
        let is_for_training = Span::of(&self.outline).contents(MODEL_TRAINING).next().is_some();
        let for_training = is_for_training.then_some("graphs for training");
        for_training.or(self.nodes.iter().any(lists_graphs).then_some("an attribute with a list of graphs"))
    }
}

/// The text in a field. As in protobuf, the last one counts.
fn last(message: &[u8], number: u32) -> &[u8] {
    Span::of(message).contents(number).last().unwrap_or_default().bytes
}
