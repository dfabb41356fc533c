//! Reads a weight's elements, a bounded number at a time.

use super::{Extent, Storage, Weight, WeightError, raw_length};
use crate::tensor::DType;
use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
    mem::swap,
};

/// The elements in each chunk but the last. The chunks of two weights of one shape therefore line up,
/// whatever their dtypes, and a chunk of packed elements has whole bytes.
const CHUNK_ELEMENTS: u64 = 1 << 16;

/// Consecutive elements of a weight.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub dtype: DType,
    /// The row-major index in the weight of the first element.
    pub offset: u64,
    pub bytes: &'a [u8],
}

/// The chunks of a weight, in order. They share one buffer, so this is no `Iterator`.
pub struct Chunks<'a> {
    weight: &'a Weight,
    reader: BufReader<Extents>,
    offset: u64,
    buffer: Vec<u8>,
    spare: Vec<u8>,
}

impl Weight {
    /// Starts to read: `while let Some(chunk) = chunks.next_chunk()? { .. }`.
    pub fn chunks(&self) -> Result<Chunks<'_>, WeightError> {
        let (extents, capacity) = match &*self.storage {
            Storage::Raw(extents) => (extents.clone(), 0),
            Storage::Varints(extents) => (extents.clone(), self.count.clamp(1, CHUNK_ELEMENTS) as usize),
            Storage::Computed(compute) => (vec![Extent::in_memory(compute()?)], 0),
            Storage::External { files, location, range } => {
                let source = files.open_range(location, range).map_err(|problem| self.error(problem))?;
                (vec![Extent { source, range: range.clone() }], 0)
            }
        };
        let reader = BufReader::with_capacity(capacity, Extents(extents.into()));
        Ok(Chunks { weight: self, reader, offset: 0, buffer: Vec::new(), spare: Vec::new() })
    }

    /// All elements at once. The caller decides by [`Self::length`] whether they fit in memory.
    pub fn read(&self) -> Result<Vec<u8>, WeightError> {
        let mut bytes = Vec::new();
        let length = usize::try_from(self.length()).unwrap_or(usize::MAX);
        bytes.try_reserve_exact(length).map_err(|_| self.error("it does not fit in memory"))?;
        let mut chunks = self.chunks()?;
        while let Some(chunk) = chunks.next_chunk()? {
            bytes.extend(chunk.bytes);
        }
        Ok(bytes)
    }

    pub(in crate::model) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut chunks = self.chunks()?;
        while let Some(chunk) = chunks.next_chunk()? {
            out.write_all(chunk.bytes)?;
        }
        Ok(())
    }
}

impl Chunks<'_> {
    pub fn next_chunk(&mut self) -> Result<Option<Chunk<'_>>, WeightError> {
        let (weight, offset) = (self.weight, self.offset);
        let count = CHUNK_ELEMENTS.min(weight.count - offset);
        if count == 0 {
            return Ok(None);
        }
        self.offset += count;
        let length = |dtype| raw_length(dtype, count).unwrap_or_default() as usize;
        let mut dtype = weight.stored_dtype;
        self.buffer.resize(length(dtype), 0);
        self.fill_buffer().map_err(|error| match &*weight.storage {
            Storage::External { location, .. } => weight.error(format!(
                "its data file `{}` cannot be read: {error}",
                String::from_utf8_lossy(location)
            )),
            _ => weight.error(error),
        })?;
        for map in &weight.maps {
            self.spare.clear();
            self.spare.resize(length(map.dtype), 0);
            (map.function)(Chunk { dtype, offset, bytes: &self.buffer }, &mut self.spare);
            swap(&mut self.buffer, &mut self.spare);
            dtype = map.dtype;
        }
        Ok(Some(Chunk { dtype, offset, bytes: &self.buffer }))
    }

    fn fill_buffer(&mut self) -> io::Result<()> {
        if !matches!(*self.weight.storage, Storage::Varints(_)) {
            return self.reader.read_exact(&mut self.buffer);
        }
        // A varint holds one element, or one byte of packed ones.
        let dtype = self.weight.stored_dtype;
        let width = raw_length(dtype, 1).unwrap_or(1) as usize;
        for element in self.buffer.chunks_exact_mut(width) {
            let value = read_varint(&mut self.reader)?;
            let value = if dtype == DType::Bool { (value != 0).into() } else { value };
            element.copy_from_slice(&value.to_le_bytes()[..width]);
        }
        if self.offset == self.weight.count && !self.reader.fill_buf()?.is_empty() {
            return Err(io::Error::other("it has more values than its shape needs"));
        }
        Ok(())
    }
}

fn read_varint(reader: &mut impl BufRead) -> io::Result<u64> {
    let mut value = 0;
    for (shift, byte) in (0..64).step_by(7).zip(reader.bytes()) {
        let byte = byte?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(io::Error::other("it has fewer values than its shape needs, or a damaged one"))
}

/// Reads extents one after the other.
struct Extents(VecDeque<Extent>);

impl Read for Extents {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(Extent { source, range }) = self.0.front_mut() {
            if range.is_empty() {
                self.0.pop_front();
                continue;
            }
            let length = (range.end - range.start).min(buffer.len() as u64) as usize;
            source.read_at(range.start, &mut buffer[..length])?;
            range.start += length as u64;
            return Ok(length);
        }
        Ok(0)
    }
}
