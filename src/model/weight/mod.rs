//! The elements of a stored tensor of any size: reading them, and making new ones.
//!
//! A [`Weight`] is a range of a file, bytes in memory, or a function mapped over another weight. A mapped
//! function runs chunk by chunk whenever the weight is read or written, so casting 10 GB takes no more
//! memory than copying it.
//!
//! | to | call |
//! |---|---|
//! | find a tensor's elements | [`Stored::weight`](super::Stored::weight), [`Data::weight`](super::Data::weight) |
//! | read them | [`Weight::chunks`], [`Weight::read`] |
//! | change them | [`Weight::map`], [`Weight::map_floats`] |
//! | make new ones | [`Weight::from_bytes`], [`Weight::computed`] |
//! | store them in a model | [`Data::with_weight`](super::Data::with_weight), [`Data::from_weight`](super::Data::from_weight) |
//!
//! Elements always come as in `raw_data`, whichever field the file has them in: row-major and
//! little-endian, with those of under 8 bits packed.

mod chunks;
mod floats;
mod locate;
mod numbers;

pub use chunks::Chunk;

use super::{Source, external::DataFiles};
use crate::tensor::DType;
use bytes::Bytes;
use std::{fmt::Display, io, ops::Range, sync::Arc};

/// The elements of a dense tensor. A clone shares them.
#[derive(Clone)]
pub struct Weight {
    /// The tensor's name, for errors.
    name: Arc<str>,
    dims: Arc<[i64]>,
    count: u64,
    storage: Arc<Storage>,
    stored_dtype: DType,
    /// The functions that are applied to each chunk of the storage, in order.
    maps: Vec<Map>,
}

enum Storage {
    /// As in `raw_data`. A field of the model's file may come in several extents.
    Raw(Vec<Extent>),
    /// As in `int32_data`, `int64_data` and `uint64_data`.
    Varints(Vec<Extent>),
    /// A function gives all the bytes, each time that they are read.
    Computed(Box<dyn Fn() -> Result<Bytes, WeightError> + Send + Sync>),
    /// The file is open only while it is read, since a model may have thousands.
    External { files: Arc<DataFiles>, location: Vec<u8>, range: Range<u64> },
}

/// A range of a file or of a buffer.
#[derive(Clone)]
struct Extent {
    source: Arc<dyn Source>,
    range: Range<u64>,
}

#[derive(Clone)]
struct Map {
    dtype: DType,
    function: Arc<MapFunction>,
}

type MapFunction = dyn Fn(Chunk, &mut [u8]) + Send + Sync;

/// Why the elements of a tensor cannot be had. The text names the tensor, and its data file if it has one.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the tensor `{name}`: {problem}")]
pub struct WeightError {
    name: String,
    problem: String,
}

impl WeightError {
    pub fn new(name: &str, problem: impl Display) -> Self {
        Self { name: name.into(), problem: problem.to_string() }
    }
}

impl From<WeightError> for io::Error {
    fn from(error: WeightError) -> Self {
        Self::other(error)
    }
}

impl Extent {
    fn in_memory(bytes: Bytes) -> Self {
        Self { range: 0..bytes.size(), source: Arc::new(bytes) }
    }
}

impl Weight {
    /// A weight in memory, such as a folded constant. `name` is for errors.
    #[allow(dead_code)]
    pub fn from_bytes(name: &str, dtype: DType, dims: &[i64], bytes: Bytes) -> Result<Self, WeightError> {
        let length = bytes.size();
        let weight = Self::new(name, dtype, dims, Storage::Raw(vec![Extent::in_memory(bytes)]))?;
        weight.expect_length(length)
    }

    /// A weight that is in memory only while it is read. `compute` must give the same bytes each time.
    pub fn computed(
        name: &str,
        dtype: DType,
        dims: &[i64],
        compute: impl Fn() -> Result<Bytes, WeightError> + Send + Sync + 'static,
    ) -> Result<Self, WeightError> {
        Self::new(name, dtype, dims, Storage::Computed(Box::new(compute)))
    }

    fn new(name: &str, dtype: DType, dims: &[i64], storage: Storage) -> Result<Self, WeightError> {
        let count = element_count(dims).ok_or_else(|| WeightError::new(name, "its shape is impossible"))?;
        let (dims, storage) = (dims.into(), storage.into());
        let weight = Self { name: name.into(), dims, count, storage, stored_dtype: dtype, maps: Vec::new() };
        weight.check_dtype(dtype)?;
        Ok(weight)
    }

    fn check_dtype(&self, dtype: DType) -> Result<(), WeightError> {
        match raw_length(dtype, self.count) {
            Some(_) => Ok(()),
            None if dtype.bits().is_none() => Err(self.error(format!("a {dtype} has no fixed size"))),
            None => Err(self.error("its shape is impossible")),
        }
    }

    fn expect_length(self, length: u64) -> Result<Self, WeightError> {
        if length != self.length() {
            return Err(self.error(format!("it has {length} bytes of data, but needs {}", self.length())));
        }
        Ok(self)
    }

    fn error(&self, problem: impl Display) -> WeightError {
        WeightError::new(&self.name, problem)
    }

    pub fn dtype(&self) -> DType {
        self.maps.last().map_or(self.stored_dtype, |map| map.dtype)
    }

    pub fn dims(&self) -> &[i64] {
        &self.dims
    }

    /// The number of elements.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The bytes that the elements take.
    pub fn length(&self) -> u64 {
        raw_length(self.dtype(), self.count).unwrap_or_default()
    }

    /// A weight of the same shape, with elements of `dtype`. `function` gets each chunk of this weight, and
    /// zeroed room for as many new elements. It may run several times, and must give the same bytes each time.
    #[allow(dead_code)]
    pub fn map(
        &self,
        dtype: DType,
        function: impl Fn(Chunk, &mut [u8]) + Send + Sync + 'static,
    ) -> Result<Self, WeightError> {
        self.check_dtype(dtype)?;
        let mut mapped = self.clone();
        mapped.maps.push(Map { dtype, function: Arc::new(function) });
        Ok(mapped)
    }
}

/// `None` if a size is negative, or the product is past 64 bits.
pub(super) fn element_count(dims: &[i64]) -> Option<u64> {
    dims.iter().try_fold(1, |count: u64, &dim| count.checked_mul(dim.try_into().ok()?))
}

/// The bytes that so many elements take in `raw_data`.
pub(super) fn raw_length(dtype: DType, count: u64) -> Option<u64> {
    Some(count.checked_mul(dtype.bits()?.into())?.div_ceil(8))
}
