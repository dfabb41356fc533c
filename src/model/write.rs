//! Writes a model, with the weights that its outline leaves out.

use super::{
    ModelFile, Placement,
    outline::{self, Kind, MAX_MESSAGE, Mark, Part},
    source::copy_range,
};
use std::{
    io::{self, Write},
    ops::Range,
    sync::Arc,
};

/// A changed model that is ready to be written.
pub struct Rewritten {
    pub model: Arc<ModelFile>,
    parts: Vec<Part>,
    pub(super) placement: Option<Placement>,
}

/// A piece of a file that is being written.
pub enum Piece<'a> {
    /// These bytes of the file that the model was read from.
    Weight(Range<u64>),
    /// Anything else.
    Bytes(&'a [u8]),
}

impl Rewritten {
    pub fn new(model: Arc<ModelFile>) -> Self {
        Self { parts: outline::parts(&model.outline, Kind::Model), model, placement: None }
    }

    /// The bytes that [`Self::write`] gives.
    pub fn size(&self) -> u64 {
        self.parts.iter().map(Part::length).fold(0, u64::saturating_add)
    }

    pub(super) fn check_size(&self) -> io::Result<()> {
        if self.size() > MAX_MESSAGE {
            return Err(io::Error::other(format!(
                "with its weights inline the model has {} bytes, which is past protobuf's limit of 2 GiB; \
                 they must be external data, beside a file",
                self.size()
            )));
        }
        Ok(())
    }

    /// Gives the pieces of the file in order. New weights are computed on the way, a chunk at a time.
    pub fn for_each_piece(&self, mut take: impl FnMut(Piece) -> io::Result<()>) -> io::Result<()> {
        if self.placement == Some(Placement::External) {
            return Err(io::Error::other("external weights need a folder; write the model to a file"));
        }
        self.check_size()?;
        for part in &self.parts {
            match part {
                Part::Bytes(bytes) => take(Piece::Bytes(bytes))?,
                Part::Weight(Mark { new_weight: None, range, .. }) => take(Piece::Weight(range.clone()))?,
                Part::Weight(Mark { new_weight: Some(id), .. }) => {
                    let weight = self.model.new_weights.get(id);
                    let weight =
                        weight.ok_or_else(|| io::Error::other("a weight belongs to another model"))?;
                    let mut chunks = weight.chunks()?;
                    while let Some(chunk) = chunks.next_chunk()? {
                        take(Piece::Bytes(chunk.bytes))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Writes the model's file alone. Data files that it refers to stay where they are.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        self.for_each_piece(|piece| match piece {
            Piece::Bytes(bytes) => out.write_all(bytes),
            Piece::Weight(range) => copy_range(&*self.model.source, "the model", range, out),
        })
    }
}

impl ModelFile {
    /// The bytes of the file that the model was read or made from.
    pub fn size(&self) -> u64 {
        self.source.size()
    }
}
