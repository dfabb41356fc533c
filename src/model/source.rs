//! Where a model's bytes come from. They are asked for by ranges, so that weights are never fetched.

use bytes::Bytes;
use std::io;

/// A file, a buffer, or whatever else can give any part of itself.
pub trait Source: Send + Sync {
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
