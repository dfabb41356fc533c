//! Changes a protobuf message without decoding it, so that all other fields keep their bytes.

use bytes::Bytes;
use prost::encoding::{
    DecodeContext, WireType, decode_key, decode_varint, encode_key, encode_varint, skip_field,
};
use std::{borrow::Cow, ops::Range};

/// A part of the file.
#[derive(Clone, Copy, Default)]
pub(super) struct Span<'a> {
    pub bytes: &'a [u8],
    start: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub number: u32,
    /// The field with its key and length.
    pub whole: Span<'a>,
    /// The value, if that is a text or a message.
    content: Option<Span<'a>>,
}

impl<'a> Field<'a> {
    /// The field's text or message, if the field has this number.
    pub fn content(self, number: u32) -> Option<Span<'a>> {
        self.content.filter(|_| self.number == number)
    }

    /// The field's value without its key and length. The values of a repeated number, joined, are its packed form.
    pub fn payload(self) -> &'a [u8] {
        if let Some(content) = self.content {
            return content.bytes;
        }
        let mut bytes = self.whole.bytes;
        if decode_key(&mut bytes).is_ok() { bytes } else { &[] }
    }

    /// The field's integer, if it holds one alone.
    pub fn integer(self) -> Option<i64> {
        let mut bytes = self.whole.bytes;
        decode_key(&mut bytes).ok().filter(|&(_, wire_type)| wire_type == WireType::Varint)?;
        decode_varint(&mut bytes).ok().map(u64::cast_signed)
    }
}

impl<'a> Span<'a> {
    pub fn of(file: &'a [u8]) -> Self {
        Self { bytes: file, start: 0 }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.bytes.len()
    }

    fn split_at(self, at: usize) -> (Self, Self) {
        let (before, after) = self.bytes.split_at(at);
        (Self { bytes: before, ..self }, Self { bytes: after, start: self.start + at })
    }

    /// A malformed rest comes as one field of number 0.
    pub fn fields(mut self) -> impl Iterator<Item = Field<'a>> {
        std::iter::from_fn(
            #[inline(always)]
            move || {
                if self.bytes.is_empty() {
                    return None;
                }
                let (number, header, length) = measure(self.bytes).unwrap_or((0, None, self.bytes.len()));
                let whole;
                (whole, self) = self.split_at(length);
                Some(Field { number, whole, content: header.map(|header| whole.split_at(header).1) })
            },
        )
    }

    /// The texts or messages in the fields of this number.
    pub fn contents(self, number: u32) -> impl Iterator<Item = Self> {
        self.fields().filter_map(move |field| field.content(number))
    }

    pub fn has(self, number: u32) -> bool {
        self.contents(number).next().is_some()
    }

    /// The text in a field that is no list. As in protobuf, the last one counts.
    pub fn text(self, number: u32) -> &'a [u8] {
        self.contents(number).last().unwrap_or_default().bytes
    }

    /// The message in a field that is no list. As in protobuf, its pieces are merged.
    pub fn merged(self, number: u32) -> Cow<'a, [u8]> {
        let mut pieces = self.contents(number);
        let mut message = Cow::Borrowed(pieces.next().unwrap_or_default().bytes);
        for piece in pieces {
            message.to_mut().extend(piece.bytes);
        }
        message
    }
}

/// The message that comes in these pieces, if there are any.
pub(super) fn merge(pieces: impl IntoIterator<Item = Bytes>) -> Option<Bytes> {
    let mut pieces = pieces.into_iter().peekable();
    let first = pieces.next()?;
    if pieces.peek().is_none() {
        return Some(first);
    }
    Some(first.into_iter().chain(pieces.flatten()).collect())
}

/// The first field's number, where its content starts, and its length.
#[inline(always)]
fn measure(bytes: &[u8]) -> Option<(u32, Option<usize>, usize)> {
    // Most fields are short texts, with one byte for the key and one for the length.
    if let [key @ 8..0x80, length @ ..0x80, ref rest @ ..] = *bytes
        && key & 7 == 2
        && usize::from(length) <= rest.len()
    {
        return Some(((key >> 3).into(), Some(2), 2 + usize::from(length)));
    }
    let mut rest = bytes;
    let (number, wire_type) = decode_key(&mut rest).ok()?;
    if wire_type != WireType::LengthDelimited {
        skip_field(wire_type, number, &mut rest, DecodeContext::default()).ok()?;
        return Some((number, None, bytes.len() - rest.len()));
    }
    let length =
        usize::try_from(decode_varint(&mut rest).ok()?).ok().filter(|&length| length <= rest.len())?;
    let start = bytes.len() - rest.len();
    Some((number, Some(start), start + length))
}

/// The key and the length that go before a text or a message.
pub(super) fn header(number: u32, length: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut bytes);
    encode_varint(length, &mut bytes);
    bytes
}

/// A field that holds a text or a message.
pub(super) fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(content.len() + 8);
    push_field(&mut bytes, number, content);
    bytes
}

pub(super) fn push_field(message: &mut Vec<u8>, number: u32, content: &[u8]) {
    encode_key(number, WireType::LengthDelimited, message);
    encode_varint(content.len() as u64, message);
    message.extend(content);
}

pub(super) fn int_field(number: u32, value: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::int64::encode(number, &value, &mut bytes);
    bytes
}

/// A small message with `new` in the place of its fields of these numbers, or else at its end.
pub(super) fn replace(message: Span, numbers: &[u32], mut new: Vec<u8>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for field in message.fields() {
        if numbers.contains(&field.number) {
            bytes.append(&mut new);
        } else {
            bytes.extend(field.whole.bytes);
        }
    }
    bytes.append(&mut new);
    bytes
}
