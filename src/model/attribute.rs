//! The message of an attribute, as a rewrite copies it or makes it anew.

use super::{
    AttributeValue, Data, Declared, Dim, GraphMessage, GraphParts, ModelFile, Node,
    data::NewWeights,
    fields::*,
    proto,
    splice::{Span, field, int_field, replace},
    types::with_type,
};
use bytes::Bytes;
use itertools::Itertools;
use prost::Message;

// The numbers by which an attribute states its kind.
const FLOAT: i32 = 1;
const INT: i32 = 2;
const TEXT: i32 = 3;
const TENSOR: i32 = 4;
const FLOATS: i32 = 6;
const INTS: i32 = 7;
const TEXTS: i32 = 8;
const SPARSE_TENSOR: i32 = 11;
const TYPE: i32 = 13;

/// An attribute, with its name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AttributeMessage {
    pub(super) bytes: Bytes,
    pub(super) new_weights: NewWeights,
}

/// A value that cannot be written as an attribute.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the attribute `{name}`: {problem}")]
pub struct AttributeError {
    name: String,
    problem: &'static str,
}

impl AttributeMessage {
    fn of(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), new_weights: NewWeights::default() }
    }

    /// An attribute of any kind. Names and graphs in `value` are those of `model`.
    pub fn new(name: &str, value: &AttributeValue, model: &ModelFile) -> Result<Self, AttributeError> {
        let refuse = |problem| AttributeError { name: name.into(), problem };
        let encode_text = |text: &str| {
            if text.contains(char::REPLACEMENT_CHARACTER) {
                return Err(refuse("its text may stand for bytes that are not UTF-8"));
            }
            Ok(Bytes::copy_from_slice(text.as_bytes()))
        };
        let of_kind = |kind| proto::Attribute {
            name: Some(Bytes::copy_from_slice(name.as_bytes())),
            kind: Some(kind),
            ..Default::default()
        };
        let message = match value {
            AttributeValue::Float(value) => proto::Attribute { float: Some(*value), ..of_kind(FLOAT) },
            AttributeValue::Int(value) => proto::Attribute { int: Some(*value), ..of_kind(INT) },
            AttributeValue::Text(text) => {
                proto::Attribute { text: Some(encode_text(text)?), ..of_kind(TEXT) }
            }
            AttributeValue::Floats(values) => proto::Attribute { floats: values.to_vec(), ..of_kind(FLOATS) },
            AttributeValue::Ints(values) => proto::Attribute { ints: values.to_vec(), ..of_kind(INTS) },
            AttributeValue::Texts(texts) => {
                let texts = texts.iter().map(|text| encode_text(text)).try_collect()?;
                proto::Attribute { texts, ..of_kind(TEXTS) }
            }
            AttributeValue::Tensor(stored) => return Ok(Self::tensor(name, stored.data())),
            AttributeValue::Type(declared) if **declared == Declared::Nothing => {
                return Err(refuse("its type is not known"));
            }
            AttributeValue::Type(declared) => {
                let ty = declared.map_dims(&|dim| match *dim {
                    Dim::Fixed(size) => Dim::Fixed(size),
                    Dim::Named(name) => Dim::Named(Bytes::copy_from_slice(model.names.bytes(name))),
                    Dim::Open => Dim::Open,
                });
                return Ok(Self::of(with_type(
                    Span::of(&of_kind(TYPE).encode_to_vec()),
                    ATTRIBUTE_TYPE,
                    &ty,
                )));
            }
            AttributeValue::Graph(graph) => {
                let mut holders =
                    model.attributes_where(|x| matches!(x, AttributeValue::Graph(x) if x == graph));
                return holders
                    .next()
                    .map(|x| x.renamed(name))
                    .ok_or_else(|| refuse("no node has its graph"));
            }
            // A reference must state its kind, which only the file's own references to that name tell.
            AttributeValue::Reference(to) => {
                let others = model.attributes_where(|x| matches!(x, AttributeValue::Reference(x) if x == to));
                let kinds =
                    others.filter_map(|other| Some(proto::Attribute::decode(other.bytes).ok()?.kind()));
                let kind =
                    kinds.dedup().exactly_one().map_err(|_| refuse("the kind it refers to is not known"))?;
                proto::Attribute { reference: Some(model.names.bytes(*to).to_vec().into()), ..of_kind(kind) }
            }
            AttributeValue::Other => return Err(refuse("its kind of value is not read")),
        };
        Ok(Self::of(message.encode_to_vec()))
    }

    /// An attribute that holds a tensor.
    pub fn tensor(name: &str, data: &Data) -> Self {
        let (number, kind) = if data.is_sparse {
            (ATTRIBUTE_SPARSE_TENSOR, SPARSE_TENSOR)
        } else {
            (ATTRIBUTE_TENSOR, TENSOR)
        };
        let fields = [
            field(ATTRIBUTE_NAME, name.as_bytes()),
            field(number, &data.named(b"")),
            int_field(ATTRIBUTE_KIND, kind.into()),
        ];
        Self { bytes: fields.concat().into(), new_weights: data.new_weights.clone() }
    }

    /// The attribute of a Constant that gives this tensor.
    pub fn value(data: &Data) -> Self {
        Self::tensor(if data.is_sparse { "sparse_value" } else { "value" }, data)
    }

    /// The same value, of whatever kind and byte for byte, under another name.
    pub fn renamed(&self, name: &str) -> Self {
        let bytes = replace(Span::of(&self.bytes), &[ATTRIBUTE_NAME], field(ATTRIBUTE_NAME, name.as_bytes()));
        Self { bytes: bytes.into(), new_weights: self.new_weights.clone() }
    }

    pub fn with_graph(&self, graph: &GraphMessage) -> Self {
        let bytes = replace(Span::of(&self.bytes), &[ATTRIBUTE_GRAPH], field(ATTRIBUTE_GRAPH, &graph.bytes));
        Self { bytes: bytes.into(), new_weights: graph.new_weights.clone() }
    }

    pub fn name(&self) -> &[u8] {
        Span::of(&self.bytes).text(ATTRIBUTE_NAME)
    }

    /// The dense tensor that the attribute holds.
    pub fn data(&self) -> Option<Data> {
        let pieces = Span::of(&self.bytes).contents(ATTRIBUTE_TENSOR);
        let message = super::splice::merge(pieces.map(|piece| self.bytes.slice_ref(piece.bytes)))?;
        Some(Data { new_weights: self.new_weights.clone(), ..Data::dense(message) })
    }

    pub fn has_graph(&self) -> bool {
        Span::of(&self.bytes).has(ATTRIBUTE_GRAPH)
    }

    pub fn graph(&self) -> GraphParts {
        GraphParts::of(&self.bytes, ATTRIBUTE_GRAPH)
    }
}

impl Node {
    /// The messages of [`Node::attributes`], in their order.
    pub fn attribute_messages(&self) -> impl Iterator<Item = AttributeMessage> {
        let spans = Span::of(&self.bytes).contents(NODE_ATTRIBUTE);
        spans.map(|span| AttributeMessage::of(self.bytes.slice_ref(span.bytes)))
    }
}

impl ModelFile {
    fn attributes_where(
        &self,
        is_wanted: impl Fn(&AttributeValue) -> bool,
    ) -> impl Iterator<Item = AttributeMessage> {
        let all = self.nodes.iter().flat_map(|node| node.attributes.iter().zip(node.attribute_messages()));
        all.filter(move |(attribute, _)| is_wanted(&attribute.value)).map(|(_, message)| message)
    }
}
