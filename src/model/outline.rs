//! The outline of a model: its file with a small mark in the place of each large weight.
//!
//! An outline is a model to the decoder and to whatever rewrites it, so neither ever meets a weight.
//! [`pieces`] puts the weights back for writing.

use super::{
    Source,
    error::Problem,
    splice::{Span, field, header},
};
use crate::base::limits::{MAX_ELEMENTS, MAX_NESTING};
use memchr::memmem;
use prost::encoding::{WireType, decode_key, decode_varint};
use std::ops::Range;

/// Protobuf libraries refuse a longer message.
pub(super) const MAX_MESSAGE: u64 = i32::MAX as u64;
/// The data of a tensor whose elements are followed is no longer than this, even as varints.
const MAX_KEPT: u64 = 10 * MAX_ELEMENTS as u64;
/// A mark is the field of the highest number. It holds this text, and the weight's place in the source.
const MARK_FIELD: u32 = (1 << 29) - 1;
const MARK: &[u8] = b"\xc7weight\x00left\xf9out\x9b";
/// Reads start small after each weight, since another may follow at once.
const CHUNKS: Range<u64> = 1 << 12..1 << 18;

/// The messages on the way to a weight.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Model,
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
            (Self::Model, 7) | (Self::Attribute, 6 | 11) => Self::Graph,
            (Self::Model, 25) => Self::Function,
            (Self::Graph, 1) | (Self::Function, 7) => Self::Node,
            (Self::Node, 5) | (Self::Function, 11) => Self::Attribute,
            (Self::Graph, 15) | (Self::Attribute, 22 | 23) => Self::Sparse,
            (Self::Graph, 5) | (Self::Attribute, 5 | 10) | (Self::Sparse, 1 | 2) => Self::Tensor,
            (Self::Tensor, 4 | 5 | 7 | 9..=11) => Self::Weight,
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
    /// The place in the source of `bytes[done]`.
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
            match kind
                .of_field(number)
                .filter(|_| length > MAX_KEPT && groups == 0 && depth < 4 * MAX_NESTING)
            {
                None => self.keep(stop - self.at)?,
                Some(Kind::Weight) => self.leave_out(number, start..stop),
                Some(inner) => {
                    let place = self.done;
                    self.keep(head as u64)?;
                    self.message(inner, stop, depth + 1)?;
                    let shorter = header(number, (self.done - place - head) as u64);
                    self.done = self.done + shorter.len() - head;
                    self.bytes.splice(place..place + head, shorter);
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

    fn leave_out(&mut self, number: u32, place: Range<u64>) {
        let numbers = [number.into(), place.start, place.end].map(u64::to_le_bytes);
        self.bytes.truncate(self.done);
        self.bytes.extend(field(MARK_FIELD, &[MARK, numbers.as_flattened()].concat()));
        (self.done, self.at, self.chunk) = (self.bytes.len(), place.end, CHUNKS.start);
        self.marks += 1;
    }
}

/// The field number and the place in the source of the weight that a mark stands for.
pub(super) fn left_out(mark: &[u8]) -> Option<(u32, Range<u64>)> {
    let (&[number, start, end], []) = mark.strip_prefix(MARK)?.as_chunks() else { return None };
    let [number, start, end] = [number, start, end].map(u64::from_le_bytes);
    Some((number.try_into().ok()?, start..end))
}

/// A part of a file that is being written.
pub enum Piece {
    /// These bytes of the source.
    Weight(Range<u64>),
    /// Anything else.
    Bytes(Vec<u8>),
}

impl Piece {
    /// In bytes.
    pub fn length(&self) -> u64 {
        match self {
            Self::Weight(place) => place.end - place.start,
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }
}

/// The file that an outline stands for.
pub(super) fn pieces(outline: &[u8]) -> Vec<Piece> {
    let marks: Vec<usize> = memmem::find_iter(outline, MARK).collect();
    let mut pieces = Vec::new();
    expand(Span::of(outline), &marks, &mut pieces);
    pieces
}

fn expand(message: Span, marks: &[usize], pieces: &mut Vec<Piece>) {
    for field in message.fields() {
        let place = field.whole.place();
        let has_mark =
            marks.get(marks.partition_point(|&at| at < place.start)).is_some_and(|&at| at < place.end);
        let Some(content) = field.content(field.number).filter(|_| has_mark) else {
            match pieces.last_mut() {
                Some(Piece::Bytes(last)) => last.extend(field.whole.bytes),
                _ => pieces.push(Piece::Bytes(field.whole.bytes.to_vec())),
            }
            continue;
        };
        let (mut number, mut inner) = (field.number, Vec::new());
        match left_out(content.bytes) {
            Some((own, place)) => (number, inner) = (own, vec![Piece::Weight(place)]),
            None => expand(content, marks, &mut inner),
        }
        pieces.push(Piece::Bytes(header(number, inner.iter().map(Piece::length).sum())));
        pieces.append(&mut inner);
    }
}
