//! Where a model's bytes come from. They are asked for by ranges, so that weights are never fetched.

use super::ModelFile;
use bytes::Bytes;
use std::{
    io,
    sync::{Arc, Weak},
};

/// A file, a buffer, or whatever else can give any part of itself.
pub trait Source: Send + Sync {
    /// In bytes.
    fn size(&self) -> u64;

    /// Fills the whole buffer with the bytes from `offset` on.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}

impl Source for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let part = usize::try_from(offset).ok().and_then(|start| self.get(start..)?.get(..buffer.len()));
        buffer.copy_from_slice(part.ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }
}

/// A source that someone else keeps open.
struct Lent {
    source: Weak<dyn Source>,
    size: u64,
}

impl Source for Lent {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.source.upgrade().ok_or_else(|| io::Error::other("it is closed"))?.read_at(offset, buffer)
    }
}

impl ModelFile {
    /// Hands the source to the caller. It then closes when the caller drops it, however long the
    /// results that share this model live. Only writing needs it.
    pub fn take_source(&mut self) -> Arc<dyn Source> {
        let lent = Lent { source: Arc::downgrade(&self.source), size: self.source.size() };
        std::mem::replace(&mut self.source, Arc::new(lent))
    }
}
