//! Tells where a model's external data is, and points it to other places.

use super::{
    LoadError, ModelFile, Stored,
    outline::Kind,
    proto,
    splice::{Span, field, push_field, replace},
};
use crate::base::limits::MAX_NESTING;
use prost::Message;
use std::ops::Range;

const DATA_EXTERNAL: u32 = 13;

/// From a file's name and an offset in it, to the new name and the new place.
pub type Relocation<'a> = &'a dyn Fn(&[u8], u64) -> Option<(&'a str, Range<u64>)>;

impl ModelFile {
    /// Each place in a file of external data that it refers to. `None` is a place that cannot be told.
    pub fn external_parts(&self) -> impl Iterator<Item = (&[u8], Option<Range<u64>>)> {
        self.stored().flat_map(Stored::external_parts).map(|(stored, external)| {
            (external.location(), stored.raw_length().and_then(|needed| external.span(Some(needed)).ok()))
        })
    }

    /// The same model, with some of its external tensors elsewhere.
    pub fn relocated(&self, relocation: Relocation) -> Result<Self, LoadError> {
        self.with_outline(relocate(Span::of(&self.outline), Kind::Model, relocation, 0))
    }
}

fn relocate(message: Span, kind: Kind, relocation: Relocation, depth: usize) -> Vec<u8> {
    if kind == Kind::Tensor {
        return relocate_tensor(message, relocation).unwrap_or_else(|| message.bytes.into());
    }
    let mut bytes = Vec::new();
    for part in message.fields() {
        match kind.of_field(part.number).zip(part.content(part.number)).filter(|_| depth < 4 * MAX_NESTING) {
            Some((kind, inner)) => {
                push_field(&mut bytes, part.number, &relocate(inner, kind, relocation, depth + 1))
            }
            None => bytes.extend(part.whole.bytes),
        }
    }
    bytes
}

/// Other entries are dropped: a checksum is that of the old file.
fn relocate_tensor(tensor: Span, relocation: Relocation) -> Option<Vec<u8>> {
    let entries = tensor.contents(DATA_EXTERNAL).map(|entry| proto::Entry::decode(entry.bytes).ok());
    let old = super::external::External::new(entries.collect::<Option<_>>()?);
    let (name, place) = relocation(old.location(), old.span(None).ok()?.start)?;
    let length = (place.end - place.start).to_string();
    let entries = [("location", name.to_owned()), ("offset", place.start.to_string()), ("length", length)];
    let entry = |(key, value): (&'static str, String)| {
        field(
            DATA_EXTERNAL,
            &proto::Entry { key: Some(key.into()), value: Some(value.into()) }.encode_to_vec(),
        )
    };
    Some(replace(tensor, &[DATA_EXTERNAL], entries.map(entry).concat()))
}
