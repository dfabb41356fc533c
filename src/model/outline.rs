//! The outline of a model: its file with a small mark in the place of each large weight.
//!
//! An outline is a model to the decoder and to whatever rewrites it, so neither ever meets a weight.
//! [`parts`] puts the weights back for writing.

use super::{
    Source,
    error::Problem,
    fields::*,
    splice::{Field, Span, field, header},
};
use crate::base::limits::{MAX_ELEMENTS, MAX_NESTING};
use memchr::memmem;
use prost::encoding::{WireType, decode_key, decode_varint};
use std::ops::Range;

/// Protobuf libraries refuse a longer message.
pub(super) const MAX_MESSAGE: u64 = i32::MAX as u64;
/// The data of a tensor whose elements are followed is no longer than this, even as varints.
const MAX_KEPT: u64 = 10 * MAX_ELEMENTS as u64;
/// Messages in messages: a nested graph takes three, for a node, an attribute and itself.
pub(super) const MAX_DEPTH: usize = 4 * MAX_NESTING;
/// The text with which a mark begins.
const MARK: &[u8] = b"\xc7weight\x00left\xf9out\x9b";
/// Reads start small after each weight, since another may follow at once.
const CHUNKS: Range<u64> = 1 << 12..1 << 18;

/// The messages on the way to a weight.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Model,
    Training,
    Function,
    Graph,
    Node,
    Attribute,
    Sparse,
    Tensor,
    Weight,
}

impl Kind {
    pub fn of_field(self, number: u32) -> Option<Self> {
        Some(match (self, number) {
            (Self::Model, MODEL_GRAPH)
            | (Self::Training, TRAINING_INITIALIZATION | TRAINING_ALGORITHM)
            | (Self::Attribute, ATTRIBUTE_GRAPH | ATTRIBUTE_GRAPHS) => Self::Graph,
            (Self::Model, MODEL_TRAINING) => Self::Training,
            (Self::Model, MODEL_FUNCTION) => Self::Function,
            (Self::Graph, GRAPH_NODE) | (Self::Function, FUNCTION_NODE) => Self::Node,
            (Self::Node, NODE_ATTRIBUTE) | (Self::Function, FUNCTION_DEFAULT) => Self::Attribute,
            (Self::Graph, GRAPH_SPARSE_INITIALIZER)
            | (Self::Attribute, ATTRIBUTE_SPARSE_TENSOR | ATTRIBUTE_SPARSE_TENSORS) => Self::Sparse,
            (Self::Graph, GRAPH_INITIALIZER)
            | (Self::Attribute, ATTRIBUTE_TENSOR | ATTRIBUTE_TENSORS)
            | (Self::Sparse, SPARSE_VALUES | SPARSE_INDICES) => Self::Tensor,
            (Self::Tensor, DATA_FLOATS | DATA_INT32S | DATA_INT64S | DATA_RAW..=DATA_UINT64S) => Self::Weight,
            _ => return None,
        })
    }
}

pub(super) fn read(source: &dyn Source) -> Result<Vec<u8>, Problem> {
    let mut reader = Reader { source, bytes: Vec::new(), done: 0, at: 0, chunk: CHUNKS.start, marks: 0 };
    reader.message(Kind::Model, source.size(), 0)?;
    // A mark that came with the file would be taken for a weight.
    if memmem::find_iter(&reader.bytes, MARK).count() == reader.marks {
        Ok(reader.bytes)
    } else {
        Err(Problem::BadField)
    }
}

struct Reader<'a> {
    source: &'a dyn Source,
    /// The outline so far, and from `done` on what has been read ahead.
    bytes: Vec<u8>,
    done: usize,
    /// The offset in the source of `bytes[done]`.
    at: u64,
    chunk: u64,
    marks: usize,
}

impl Reader<'_> {
    fn message(&mut self, kind: Kind, end: u64, depth: usize) -> Result<(), Problem> {
        let overrun = || if depth == 0 { Problem::CutOff } else { Problem::BadField };
        let mut groups = 0usize;
        while self.at < end {
            // A key and a varint take ten bytes each at most.
            let ahead = self.peek(20.min(end - self.at))?;
            let mut rest = ahead;
            let broken = |_| {
                if ahead.len() < 10 && ahead[ahead.len() - 1] > 0x7f { overrun() } else { Problem::BadField }
            };
            let (number, wire_type) = decode_key(&mut rest).map_err(broken)?;
            let length = match wire_type {
                WireType::LengthDelimited => decode_varint(&mut rest).map_err(|_| overrun())?,
                WireType::Varint => decode_varint(&mut rest).map(|_| 0).map_err(|_| overrun())?,
                WireType::ThirtyTwoBit => 4,
                WireType::SixtyFourBit => 8,
                WireType::StartGroup | WireType::EndGroup => {
                    groups =
                        groups.saturating_add_signed(if wire_type == WireType::StartGroup { 1 } else { -1 });
                    0
                }
            };
            let head = ahead.len() - rest.len();
            let start = self.at + head as u64;
            let stop = start.checked_add(length).filter(|&stop| stop <= end).ok_or_else(overrun)?;
            match kind.of_field(number).filter(|_| length > MAX_KEPT && groups == 0 && depth < MAX_DEPTH) {
                None => self.keep(stop - self.at)?,
                Some(Kind::Weight) => self.leave_out(number, start..stop),
                Some(inner) => {
                    let header_start = self.done;
                    self.keep(head as u64)?;
                    self.message(inner, stop, depth + 1)?;
                    let shorter = header(number, (self.done - header_start - head) as u64);
                    self.done = self.done + shorter.len() - head;
                    self.bytes.splice(header_start..header_start + head, shorter);
                }
            }
        }
        Ok(())
    }

    /// The next bytes, which the source must have.
    fn peek(&mut self, length: u64) -> Result<&[u8], Problem> {
        let (held, ahead) = (self.bytes.len(), (self.bytes.len() - self.done) as u64);
        if length > ahead {
            let more = (length - ahead).max(self.chunk).min(self.source.size() - self.at - ahead);
            if held as u64 + more > MAX_MESSAGE {
                return Err(Problem::TooLarge);
            }
            self.bytes.resize(held + more as usize, 0);
            self.source.read_at(self.at + ahead, &mut self.bytes[held..]).map_err(Problem::Io)?;
            self.chunk = (2 * self.chunk).min(CHUNKS.end);
        }
        Ok(&self.bytes[self.done..][..length as usize])
    }

    fn keep(&mut self, length: u64) -> Result<(), Problem> {
        self.done += self.peek(length)?.len();
        self.at += length;
        Ok(())
    }

    fn leave_out(&mut self, number: u32, range: Range<u64>) {
        self.at = range.end;
        self.bytes.truncate(self.done);
        self.bytes.extend(Mark { field: number, range, new_weight: None }.encode());
        self.done = self.bytes.len();
        self.chunk = CHUNKS.start;
        self.marks += 1;
    }
}

/// What an outline has in the place of a weight.
pub(super) struct Mark {
    /// The number of the tensor's field that holds the weight.
    pub field: u32,
    /// The weight's bytes in the source. Of a new weight, only the length counts.
    pub range: Range<u64>,
    /// The id of a weight that a rewrite made, which is never 0.
    pub new_weight: Option<u64>,
}

impl Mark {
    pub fn encode(&self) -> Vec<u8> {
        let numbers = [self.field.into(), self.range.start, self.range.end, self.new_weight.unwrap_or(0)];
        field(MARK_FIELD, &[MARK, numbers.map(u64::to_le_bytes).as_flattened()].concat())
    }

    /// The mark that a field of a tensor is, if it is one.
    pub fn of(field: Field) -> Option<Self> {
        Self::decode(field.content(MARK_FIELD)?.bytes)
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let numbers: &[[u8; 8]; 4] = bytes.strip_prefix(MARK)?.as_chunks().0.first_chunk()?;
        let [field, start, end, id] = numbers.map(u64::from_le_bytes);
        Some(Self { field: field.try_into().ok()?, range: start..end, new_weight: (id != 0).then_some(id) })
    }

    pub fn length(&self) -> u64 {
        self.range.end - self.range.start
    }
}

/// The ids of the new weights that an outline has marks for.
pub(super) fn new_weight_ids(outline: &[u8]) -> impl Iterator<Item = u64> {
    memmem::find_iter(outline, MARK).filter_map(|start| Mark::decode(&outline[start..])?.new_weight)
}

/// A part of the file that an outline stands for.
pub(super) enum Part {
    Weight(Mark),
    Bytes(Vec<u8>),
}

impl Part {
    /// In bytes.
    pub fn length(&self) -> u64 {
        match self {
            Self::Weight(mark) => mark.length(),
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }
}

/// The message of this kind with its weights put back.
pub(super) fn parts(outline: &[u8], kind: Kind) -> Vec<Part> {
    let marks: Vec<usize> = memmem::find_iter(outline, MARK).collect();
    expand(Span::of(outline), kind, &marks)
}

/// `marks` are the offsets of the marks in the whole outline.
fn expand(message: Span, kind: Kind, marks: &[usize]) -> Vec<Part> {
    let mut parts = Vec::new();
    for field in message.fields() {
        let range = field.whole.range();
        let next_mark = marks.get(marks.partition_point(|&at| at < range.start));
        let has_mark = next_mark.is_some_and(|&at| at < range.end);
        let inner = kind.of_field(field.number).zip(field.content(field.number));
        if let Some(mark) = Mark::of(field).filter(|_| kind == Kind::Tensor) {
            parts.extend([Part::Bytes(header(mark.field, mark.length())), Part::Weight(mark)]);
        } else if let Some((kind, content)) = inner.filter(|_| has_mark && kind != Kind::Tensor) {
            let mut inner = expand(content, kind, marks);
            let length = inner.iter().map(Part::length).fold(0, u64::saturating_add);
            parts.push(Part::Bytes(header(field.number, length)));
            parts.append(&mut inner);
        } else if let Some(Part::Bytes(last)) = parts.last_mut() {
            last.extend(field.whole.bytes);
        } else {
            parts.push(Part::Bytes(field.whole.bytes.to_vec()));
        }
    }
    parts
}
