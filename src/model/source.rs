//! Where a model's bytes come from. They are asked for by ranges, so that weights are never fetched.

use super::ModelFile;
use bytes::Bytes;
use std::{
    io::{self, Write},
    ops::Range,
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

/// Copies a range through a small buffer. `name` says in an error which file cannot be read.
pub fn copy_range(source: &dyn Source, name: &str, range: Range<u64>, out: &mut dyn Write) -> io::Result<()> {
    const BUFFER: u64 = 1 << 18;
    let mut buffer = vec![0; (range.end - range.start).min(BUFFER) as usize];
    for offset in range.clone().step_by(BUFFER as usize) {
        let chunk = &mut buffer[..(range.end - offset).min(BUFFER) as usize];
        source.read_at(offset, chunk).map_err(|error| {
            io::Error::other(format!("{name} cannot be read while it is being copied: {error}"))
        })?;
        out.write_all(chunk)?;
    }
    Ok(())
}

/// A source that someone else keeps open.
struct WeakSource {
    source: Weak<dyn Source>,
    size: u64,
}

impl Source for WeakSource {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.source.upgrade().ok_or_else(|| io::Error::other("it is closed"))?.read_at(offset, buffer)
    }
}

impl ModelFile {
    /// Hands the source to the caller. The file then closes when the caller drops it, however long the
    /// results that share this model live. Only reading and writing weights need it.
    pub fn take_source(&mut self) -> Arc<dyn Source> {
        let weak = WeakSource { source: Arc::downgrade(&self.source), size: self.source.size() };
        std::mem::replace(&mut self.source, Arc::new(weak))
    }
}
