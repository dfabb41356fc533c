//! Tensors that are stored in a model. Only small ones have their elements read.

mod data;

pub use data::DataFault;

use super::{Name, Names, external::External, proto};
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

pub struct Stored {
    pub name: Name,
    pub dtype: Option<DType>,
    pub dims: SmallVec<[i64; 4]>,
    data: Data,
    /// Whether it has typed data beside the raw, which counts.
    has_spare_data: bool,
}

enum Data {
    Raw(Bytes),
    /// The whole message, whose typed fields have the elements.
    Typed(Bytes),
    External(Box<External>),
    /// The values that are not 0, and where they are.
    Sparse(Box<[Stored; 2]>),
}

impl Stored {
    pub(super) fn dense(bytes: Bytes, names: &mut Names) -> Result<Self, DecodeError> {
        let message = proto::Tensor::decode(bytes.clone())?;
        Ok(Self {
            name: names.add(message.name()),
            dtype: DType::from_code(message.dtype().into()),
            dims: SmallVec::from_slice(&message.dims),
            has_spare_data: !message.raw().is_empty() && data::has_typed_data(&bytes),
            data: match (message.location(), message.raw) {
                (1, _) => Data::External(External::new(message.external).into()),
                (_, Some(raw)) if !raw.is_empty() => Data::Raw(raw),
                _ => Data::Typed(bytes),
            },
        })
    }

    pub(super) fn sparse(message: proto::SparseTensor, names: &mut Names) -> Result<Self, DecodeError> {
        let values = Self::dense(message.values.unwrap_or_default(), names)?;
        let places = Self::dense(message.indices.unwrap_or_default(), names)?;
        let (name, dtype) = (values.name, values.dtype);
        Ok(Self {
            name,
            dtype,
            dims: message.dims.into(),
            has_spare_data: false,
            data: Data::Sparse([values, places].into()),
        })
    }

    /// Its type, with its elements if it is small and they can be read.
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

    /// The bytes that it takes in other files.
    pub fn external_length(&self) -> u64 {
        self.external_parts().filter_map(|(part, _)| part.raw_length()).fold(0, u64::saturating_add)
    }

    /// Itself, or the two halves of a sparse tensor, as far as they are in other files.
    pub(super) fn external_parts(&self) -> impl Iterator<Item = (&Self, &External)> {
        let parts =
            if let Data::Sparse(parts) = &self.data { &parts[..] } else { std::slice::from_ref(self) };
        parts.iter().filter_map(|part| match &part.data {
            Data::External(external) => Some((part, &**external)),
            _ => None,
        })
    }

    /// The bytes that its elements take when packed.
    pub(super) fn raw_length(&self) -> Option<u64> {
        Some(self.count()?.checked_mul(self.dtype?.bits()?.into())?.div_ceil(8))
    }

    /// The number of its elements, if it is small enough for them to be read.
    pub(super) fn followed_count(&self) -> Option<usize> {
        let is_index = matches!(self.dtype, Some(DType::Int64 | DType::Int32));
        let most = if is_index { MAX_ELEMENTS } else { MAX_WEIGHT_ELEMENTS };
        self.count()?.try_into().ok().filter(|&count| count <= most)
    }

    fn count(&self) -> Option<u64> {
        self.dims.iter().try_fold(1, |count: u64, &dim| count.checked_mul(dim.try_into().ok()?))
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
        match &self.data {
            _ if count == 0 => Some(Elements::new()),
            Data::Raw(raw) => unpack(raw),
            Data::External(external) => unpack(external.bytes.get()?),
            Data::Typed(message) if message.len() <= MAX_MESSAGE => {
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
            Data::Typed(_) => None,
            Data::Sparse(parts) => self.scattered(parts, count),
        }
    }

    fn scattered(&self, parts: &[Stored; 2], count: usize) -> Option<Elements> {
        let [values, places] = parts.each_ref().map(Self::tensor);
        // A place is one flat index, or one coordinate per axis.
        let extents = if places.rank()? == 1 { &[0][..] } else { &self.dims };
        let mut elements = Elements::from_elem(from_bits(self.dtype?, 0)?, count);
        for (value, place) in values.elements()?.iter().zip(places.elements()?.chunks(extents.len().max(1))) {
            let flat =
                place.iter().zip(extents).fold(Size::ZERO, |flat, (at, &extent)| flat * extent + at.size());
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
