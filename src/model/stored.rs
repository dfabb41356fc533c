//! Tensors that are stored in a model. Only small ones have their elements read.

mod payload;

pub use payload::DataFault;
pub(super) use payload::{Payload, payloads, raw_payload, typed_field};

use super::{
    Data, Name, Names,
    external::External,
    fields::DATA_RAW,
    outline::Mark,
    proto,
    splice::merge,
    weight::{element_count, raw_length},
};
use crate::{
    base::limits::{MAX_ELEMENTS, MAX_RANK, MAX_WEIGHT_ELEMENTS},
    symbolic::Size,
    tensor::{DType, Element, Tensor},
};
use bytes::Bytes;
use half::{bf16, f16};
use prost::{DecodeError, Message};
use smallvec::SmallVec;

/// The most bytes that the message of a small tensor can need: a key and a varint per element.
const MAX_MESSAGE: usize = 11 * MAX_ELEMENTS + 4096;

/// A decoded initializer, or the tensor in an attribute. [`Self::weight`] reads a large one's elements.
pub struct Stored {
    pub name: Name,
    pub dtype: Option<DType>,
    pub dims: SmallVec<[i64; 4]>,
    data: Data,
    content: Content,
    has_spare_data: bool,
}

enum Content {
    /// The bytes of `raw_data`.
    Raw(Bytes),
    /// The elements are in the message's typed fields, or are a weight that the outline leaves out.
    Fields,
    External(Box<External>),
    /// The values that are not 0, and their indices.
    Sparse(Box<[Stored; 2]>),
}

impl Data {
    /// The tensor without its name, for an [`AttributeValue`](super::AttributeValue).
    pub fn decode(&self) -> Result<Stored, DecodeError> {
        Stored::decode(self.clone(), &mut Names::with_capacity(0)).map(|x| Stored { name: Name::EMPTY, ..x })
    }
}

impl Stored {
    pub(super) fn decode(data: Data, names: &mut Names) -> Result<Self, DecodeError> {
        if data.is_sparse { Self::sparse(data, names) } else { Self::dense(data, names) }
    }

    fn dense(data: Data, names: &mut Names) -> Result<Self, DecodeError> {
        let message = proto::Tensor::decode(data.message.clone())?;
        let (mut has_typed_data, mut ends_with_raw_weight) = (false, false);
        if !message.raw().is_empty() {
            for (number, payload) in payloads(&data.message) {
                match payload {
                    _ if number != DATA_RAW => has_typed_data = true,
                    Payload::Bytes(_) => ends_with_raw_weight = false,
                    Payload::Mark(_) => ends_with_raw_weight = true,
                }
            }
        }
        Ok(Self {
            name: names.add(message.name()),
            dtype: DType::from_code(message.dtype().into()),
            dims: SmallVec::from_slice(&message.dims),
            has_spare_data: has_typed_data,
            content: match (message.location(), message.raw) {
                (1, _) => Content::External(External::new(message.external).into()),
                (_, Some(raw)) if !raw.is_empty() && !ends_with_raw_weight => Content::Raw(raw),
                _ => Content::Fields,
            },
            data,
        })
    }

    fn sparse(data: Data, names: &mut Names) -> Result<Self, DecodeError> {
        let message = proto::SparseTensor::decode(data.message.clone())?;
        let values = Self::dense(Data::dense(merge(message.values).unwrap_or_default()), names)?;
        let indices = Self::dense(Data::dense(merge(message.indices).unwrap_or_default()), names)?;
        Ok(Self {
            name: values.name,
            dtype: values.dtype,
            dims: message.dims.into(),
            has_spare_data: false,
            content: Content::Sparse([values, indices].into()),
            data,
        })
    }

    /// The tensor's message, to store it again.
    pub fn data(&self) -> &Data {
        &self.data
    }

    pub fn is_sparse(&self) -> bool {
        self.data.is_sparse
    }

    /// Whether the tensor has typed data beside its `raw_data`, which is what counts.
    pub fn has_spare_data(&self) -> bool {
        self.has_spare_data
    }

    /// Whether the tensor is a large one that a rewrite made.
    pub(super) fn is_new(&self) -> bool {
        matches!(raw_payload(&self.data.message), Some(Payload::Mark(Mark { new_weight: Some(_), .. })))
    }

    /// The tensor's type, with its elements if it is small and they can be read.
    pub fn tensor(&self) -> Tensor {
        if self.dims.len() > MAX_RANK {
            return Tensor::unranked().of(self.dtype);
        }
        let size = |&dim: &i64| if dim < 0 { Size::Unknown } else { Size::Int(dim) };
        let tensor = Tensor::new(self.dims.iter().map(size)).of(self.dtype);
        match self.followed_count().and_then(|count| self.elements(count).filter(|read| read.len() == count))
        {
            Some(elements) => tensor.with_elements(elements.iter().copied()),
            None => tensor,
        }
    }

    /// The bytes that the tensor takes in data files.
    pub fn external_length(&self) -> u64 {
        let external = self.dense_parts().iter().filter(|part| part.external().is_some());
        external.filter_map(Self::raw_length).fold(0, u64::saturating_add)
    }

    /// The tensor itself, or the values and the indices of a sparse one.
    pub fn dense_parts(&self) -> &[Self] {
        match &self.content {
            Content::Sparse(parts) => &parts[..],
            _ => std::slice::from_ref(self),
        }
    }

    pub(super) fn external(&self) -> Option<&External> {
        match &self.content {
            Content::External(external) => Some(external),
            _ => None,
        }
    }

    /// The bytes that the elements take in `raw_data`.
    pub fn raw_length(&self) -> Option<u64> {
        raw_length(self.dtype?, self.count()?)
    }

    /// The number of elements, if the tensor is small enough for them to be read.
    pub fn followed_count(&self) -> Option<usize> {
        let is_index = matches!(self.dtype, Some(DType::Int64 | DType::Int32));
        let most = if is_index { MAX_ELEMENTS } else { MAX_WEIGHT_ELEMENTS };
        self.count()?.try_into().ok().filter(|&count| count <= most)
    }

    fn count(&self) -> Option<u64> {
        element_count(&self.dims)
    }

    fn elements(&self, count: usize) -> Option<Elements> {
        let dtype = self.dtype?;
        let width = dtype.bits().filter(|bits| bits % 8 == 0).map(|bits| usize::from(bits / 8))?;
        let unpack = |raw: &[u8]| {
            let chunks = (raw.len() == count * width).then(|| raw.chunks_exact(width))?;
            let bits =
                |chunk: &[u8]| chunk.iter().rev().fold(0, |bits: u64, &byte| bits << 8 | u64::from(byte));
            let mut elements = Elements::new();
            for chunk in chunks {
                elements.push(from_bits(dtype, bits(chunk))?);
            }
            Some(elements)
        };
        if count == 0 {
            return Some(Elements::new());
        }
        let message = &self.data.message;
        match &self.content {
            Content::Raw(raw) => unpack(raw),
            Content::External(external) => unpack(external.bytes.get()?),
            Content::Fields if message.len() <= MAX_MESSAGE && raw_payload(message).is_none() => {
                let data = proto::TensorData::decode(message.clone()).ok()?;
                let ints = data.int32s.into_iter().map(i64::from).chain(data.int64s).map(i64::cast_unsigned);
                let floats = data.floats.into_iter().map(|value| value.to_bits().into());
                let doubles = data.doubles.into_iter().map(f64::to_bits);
                ints.chain(data.uint64s)
                    .chain(floats)
                    .chain(doubles)
                    .map(|bits| from_bits(dtype, bits))
                    .collect()
            }
            Content::Fields => None,
            Content::Sparse(parts) => self.scattered(parts, count),
        }
    }

    fn scattered(&self, parts: &[Stored; 2], count: usize) -> Option<Elements> {
        let [values, indices] = parts.each_ref().map(Self::tensor);
        // An index is flat, or has one coordinate for each axis.
        let extents = if indices.rank()? == 1 { &[0][..] } else { &self.dims };
        let mut elements = Elements::from_elem(from_bits(self.dtype?, 0)?, count);
        for (value, index) in values.elements()?.iter().zip(indices.elements()?.chunks(extents.len().max(1)))
        {
            let flat =
                index.iter().zip(extents).fold(Size::ZERO, |flat, (at, &extent)| flat * extent + at.size());
            *elements.get_mut(usize::try_from(flat.as_int()?).ok()?)? = *value;
        }
        Some(elements)
    }
}

type Elements = SmallVec<[Element; 4]>;

fn from_bits(dtype: DType, bits: u64) -> Option<Element> {
    let int = |value: i64| Some(Element::Int(Size::Int(value)));
    match dtype {
        DType::Float64 => Some(Element::Float(f64::from_bits(bits))),
        DType::Float32 => Some(Element::Float(f32::from_bits(bits as u32).into())),
        DType::Float16 => Some(Element::Float(f16::from_bits(bits as u16).into())),
        DType::Bfloat16 => Some(Element::Float(bf16::from_bits(bits as u16).into())),
        DType::Bool => int((bits != 0).into()),
        DType::Int8 => int((bits as i8).into()),
        DType::Int16 => int((bits as i16).into()),
        DType::Int32 => int((bits as i32).into()),
        DType::Int64 => int(bits.cast_signed()),
        DType::Uint8 | DType::Uint16 | DType::Uint32 | DType::Uint64 => {
            bits.try_into().map_or(Some(Element::UNKNOWN), int)
        }
        _ => None,
    }
}
