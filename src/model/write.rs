//! Writes a model, with the weights of the source that it was made from.

use super::{
    ModelFile, Piece,
    outline::{self, MAX_MESSAGE},
};
use std::{
    io::{self, Write},
    sync::Arc,
};

/// Weights pass through a buffer of this size.
const BUFFER: usize = 1 << 18;

/// A changed model that is ready to be written.
pub struct Rewritten {
    pub model: Arc<ModelFile>,
    pieces: Vec<Piece>,
}

impl Rewritten {
    pub fn new(model: Arc<ModelFile>) -> Self {
        Self { pieces: outline::pieces(&model.outline), model }
    }

    /// The bytes that [`Self::write`] gives.
    pub fn size(&self) -> u64 {
        self.pieces.iter().map(Piece::length).sum()
    }

    /// The parts of the file, in order.
    pub fn pieces(&self) -> io::Result<&[Piece]> {
        if self.size() > MAX_MESSAGE && self.model.size() <= MAX_MESSAGE {
            return Err(io::Error::other(
                "it would pass protobuf's limit of 2 GiB; store the weights as external data",
            ));
        }
        Ok(&self.pieces)
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let mut buffer = vec![0; BUFFER];
        self.pieces()?.iter().try_for_each(|piece| match piece {
            Piece::Bytes(bytes) => out.write_all(bytes),
            Piece::Weight(place) => place.clone().step_by(BUFFER).try_for_each(|at| {
                let part = &mut buffer[..(place.end - at).min(BUFFER as u64) as usize];
                self.model.source.read_at(at, part).map_err(|error| {
                    io::Error::other(format!("the model cannot be read while it is being copied: {error}"))
                })?;
                out.write_all(part)
            }),
        })
    }
}

impl ModelFile {
    /// The bytes of the file that it was read or made from.
    pub fn size(&self) -> u64 {
        self.source.size()
    }
}
