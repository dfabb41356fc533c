//! Writes a model again with other declared types. Every other byte is copied from the original.

use super::{
    AttributeValue, Declared, Dim, GraphRef, ModelFile, Name, Node,
    splice::{Piece, Span, Spliced, field, int_field, replace},
};
use crate::tensor::DType;
use bytes::Bytes;
use foldhash::HashMap;
use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    sync::Arc,
};

/// The field numbers of `proto/onnx.proto`.
mod number {
    pub const MODEL_GRAPH: u32 = 7;
    pub const GRAPH_NODE: u32 = 1;
    pub const GRAPH_INPUT: u32 = 11;
    pub const GRAPH_OUTPUT: u32 = 12;
    pub const GRAPH_VALUE_INFO: u32 = 13;
    pub const NODE_ATTRIBUTE: u32 = 5;
    pub const ATTRIBUTE_GRAPH: u32 = 6;
    pub const INFO_NAME: u32 = 1;
    pub const INFO_TYPE: u32 = 2;
    pub const TYPE_TENSOR: u32 = 1;
    pub const TYPE_SEQUENCE: u32 = 4;
    pub const TYPE_MAP: u32 = 5;
    pub const TYPE_OPAQUE: u32 = 7;
    pub const TYPE_SPARSE: u32 = 8;
    pub const TYPE_OPTIONAL: u32 = 9;
    pub const TENSOR_DTYPE: u32 = 1;
    pub const TENSOR_SHAPE: u32 = 2;
    pub const CONTAINER_ELEMENT: u32 = 1;
    pub const MAP_KEY: u32 = 1;
    pub const MAP_VALUE: u32 = 2;
    pub const SHAPE_DIM: u32 = 1;
    pub const DIM_VALUE: u32 = 1;
    pub const DIM_NAME: u32 = 2;
}
use number::*;

/// Protobuf libraries refuse a longer message.
const MAX_MESSAGE: usize = i32::MAX as usize;
/// A longer run of bytes is read from the file, so that its pages never enter this process.
const MAX_MAPPED_RUN: usize = 1 << 16;

/// A type to store, whose size names need not be among the model's names. Whatever it leaves open,
/// be it [`Declared::Nothing`] or a dtype, stays as the file has it.
pub type NewType = Declared<Bytes>;

/// The new declarations of one graph.
#[derive(Default)]
pub struct GraphEdit {
    /// An input that is not here stays as it is.
    pub inputs: HashMap<Name, NewType>,
    /// For outputs and `value_info`. An entry of `value_info` that is not here loses its type.
    pub types: HashMap<Name, NewType>,
    /// Those of `types` that get a new entry in `value_info`.
    pub added: Vec<Name>,
}

/// A changed model that is ready to be written.
pub struct Rewritten {
    model: Arc<ModelFile>,
    spliced: Spliced,
}

impl Rewritten {
    /// A graph without an edit is kept whole, with the graphs in it.
    pub fn new(model: Arc<ModelFile>, edits: &HashMap<GraphRef, GraphEdit>) -> Self {
        let spliced = Editor { model: &model, edits }.holder(Span::of(&model.bytes), MODEL_GRAPH, model.main);
        Self { model, spliced }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        if self.spliced.length > MAX_MESSAGE && self.model.bytes.len() <= MAX_MESSAGE {
            return Err(io::Error::other(
                "it would pass protobuf's limit of 2 GiB; store the weights as external data",
            ));
        }
        self.spliced.pieces.iter().try_for_each(|piece| match piece {
            Piece::New(bytes) => out.write_all(bytes),
            Piece::Kept(range) => self.copy(range.clone(), out),
        })
    }

    fn copy(&self, range: Range<usize>, out: &mut impl Write) -> io::Result<()> {
        let Some(mut file) = self.model.file.as_ref().filter(|_| range.len() > MAX_MAPPED_RUN) else {
            return out.write_all(&self.model.bytes[range]);
        };
        file.seek(SeekFrom::Start(range.start as u64))?;
        match io::copy(&mut file.take(range.len() as u64), out)? == range.len() as u64 {
            true => Ok(()),
            false => Err(io::Error::other("the model was cut short while it was being copied")),
        }
    }
}

/// Walks the bytes beside the decoded model, which has the same lists in the same order.
struct Editor<'a> {
    model: &'a ModelFile,
    edits: &'a HashMap<GraphRef, GraphEdit>,
}

impl Editor<'_> {
    /// A message whose field `number` is a graph. If that field is repeated, its parts are one graph.
    fn holder(&self, message: Span, number: u32, reference: GraphRef) -> Spliced {
        let (mut out, graph) = (Spliced::default(), &self.model[reference]);
        let Some(edit) = self.edits.get(&reference) else {
            out.keep(message);
            return out;
        };
        let nodes = graph.nodes.iter().map(|&node| &self.model[node]);
        let holders: HashMap<_, _> = nodes
            .filter(|node| node.subgraphs().next().is_some())
            .map(|node| (node.position, node))
            .collect();
        let mut nodes = (0..).map(|position| holders.get(&position).copied());
        let [mut inputs, mut outputs, mut infos] = [&graph.inputs, &graph.outputs, &graph.value_info]
            .map(|list| list.iter().map(|entry| entry.name));
        let mut parts_left = message.contents(number).count();
        for outer in message.fields() {
            let Some(part) = outer.content(number) else {
                out.keep(outer.whole);
                continue;
            };
            let mut body = Spliced::default();
            for inner in part.fields() {
                let (content, list) = (inner.content(inner.number).unwrap_or_default(), inner.number);
                let new_type = match list {
                    GRAPH_INPUT => inputs.next().and_then(|name| edit.inputs.get(&name)),
                    GRAPH_OUTPUT => outputs.next().and_then(|name| edit.types.get(&name)),
                    GRAPH_VALUE_INFO => infos.next().and_then(|name| edit.types.get(&name)),
                    _ => None,
                };
                let holder = if list == GRAPH_NODE { nodes.next().flatten() } else { None };
                match (new_type, holder) {
                    (_, Some(node)) => body.nest(list, self.node(content, node)),
                    (None, _) if list == GRAPH_VALUE_INFO => body.add(untyped(content)),
                    (None | Some(Declared::Nothing), _) => body.keep(inner.whole),
                    (Some(ty), _) => body.add(field(list, &with_type(content, INFO_TYPE, ty))),
                }
            }
            parts_left -= 1;
            for name in edit.added.iter().filter(|_| parts_left == 0) {
                let named = field(INFO_NAME, self.model.names.bytes(*name));
                body.add(field(GRAPH_VALUE_INFO, &with_type(Span::of(&named), INFO_TYPE, &edit.types[name])));
            }
            out.nest(number, body);
        }
        out
    }

    fn node(&self, message: Span, node: &Node) -> Spliced {
        let (mut out, mut attributes) = (Spliced::default(), node.attributes.iter());
        for field in message.fields() {
            match field.content(NODE_ATTRIBUTE).and_then(|content| Some((content, &attributes.next()?.value)))
            {
                Some((content, &AttributeValue::Graph(graph))) => {
                    out.nest(NODE_ATTRIBUTE, self.holder(content, ATTRIBUTE_GRAPH, graph));
                }
                _ => out.keep(field.whole),
            }
        }
        out
    }
}

/// An entry of `value_info` without its type, or nothing if that leaves only its name.
fn untyped(info: Span) -> Vec<u8> {
    match info.fields().all(|field| matches!(field.number, INFO_NAME | INFO_TYPE)) {
        true => Vec::new(),
        false => field(GRAPH_VALUE_INFO, &replace(info, &[INFO_TYPE], Vec::new())),
    }
}

/// A message with `ty` in its field `number`. Denotations and unknown fields of the old type stay.
fn with_type(message: Span, number: u32, ty: &NewType) -> Vec<u8> {
    let old = message.contents(number).last().unwrap_or_default();
    let old_kind = |kind| old.contents(kind).last().unwrap_or_default();
    let (kind, content) = match ty {
        Declared::Nothing => return message.bytes.to_vec(),
        Declared::Tensor(dtype, dims) => {
            let kind = if old.contents(TYPE_SPARSE).next().is_some() { TYPE_SPARSE } else { TYPE_TENSOR };
            let tensor = with_dtype(old_kind(kind), TENSOR_DTYPE, *dtype);
            (kind, with_shape(Span::of(&tensor), dims.as_deref()))
        }
        Declared::Sequence(item) => {
            (TYPE_SEQUENCE, with_type(old_kind(TYPE_SEQUENCE), CONTAINER_ELEMENT, item))
        }
        Declared::Optional(item) => {
            (TYPE_OPTIONAL, with_type(old_kind(TYPE_OPTIONAL), CONTAINER_ELEMENT, item))
        }
        Declared::Map(key, value) => {
            let map = with_dtype(old_kind(TYPE_MAP), MAP_KEY, *key);
            (TYPE_MAP, with_type(Span::of(&map), MAP_VALUE, value))
        }
    };
    let kinds = [TYPE_TENSOR, TYPE_SEQUENCE, TYPE_MAP, TYPE_OPAQUE, TYPE_SPARSE, TYPE_OPTIONAL];
    replace(message, &[number], field(number, &replace(old, &kinds, field(kind, &content))))
}

fn with_dtype(message: Span, number: u32, dtype: Option<DType>) -> Vec<u8> {
    dtype.map_or_else(
        || message.bytes.to_vec(),
        |dtype| replace(message, &[number], int_field(number, dtype as i64)),
    )
}

fn with_shape(tensor: Span, dims: Option<&[Dim<Bytes>]>) -> Vec<u8> {
    let Some(dims) = dims else { return replace(tensor, &[TENSOR_SHAPE], Vec::new()) };
    let old = tensor.contents(TENSOR_SHAPE).last().unwrap_or_default();
    // An axis's denotation means nothing at another rank.
    let same_rank = old.contents(SHAPE_DIM).count() == dims.len();
    let mut old_dims = old.contents(SHAPE_DIM).filter(|_| same_rank);
    let dim = |dim: &Dim<Bytes>| {
        let size = match dim {
            Dim::Fixed(size) => int_field(DIM_VALUE, *size),
            Dim::Named(name) => field(DIM_NAME, name),
            Dim::Open => Vec::new(),
        };
        field(SHAPE_DIM, &replace(old_dims.next().unwrap_or_default(), &[DIM_VALUE, DIM_NAME], size))
    };
    let shape = replace(old, &[SHAPE_DIM], dims.iter().flat_map(dim).collect());
    replace(tensor, &[TENSOR_SHAPE], field(TENSOR_SHAPE, &shape))
}
