//! The message of a stored tensor, as a rewrite moves it around or makes it anew.

use super::{
    Weight, WeightError,
    fields::*,
    outline::Mark,
    proto,
    splice::{Span, field, int_field, replace},
};
use crate::{
    base::limits::MAX_ELEMENTS,
    tensor::{DType, Element, Tensor},
};
use bytes::Bytes;
use half::{bf16, f16};
use prost::Message;
use std::{
    hash::{Hash, Hasher},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

/// The fields of a tensor that hold its elements, or say where they are.
pub(super) const ELEMENT_FIELDS: [u32; 10] = [
    DATA_FLOATS,
    DATA_INT32S,
    DATA_STRINGS,
    DATA_INT64S,
    DATA_RAW,
    DATA_DOUBLES,
    DATA_UINT64S,
    DATA_EXTERNAL,
    DATA_LOCATION,
    MARK_FIELD,
];

/// A stored tensor, for an initializer or an attribute. [`super::weight`] reads and changes its elements.
#[derive(Clone)]
pub struct Data {
    pub(super) message: Bytes,
    pub(super) is_sparse: bool,
    pub(super) new_weights: NewWeights,
}

/// The weights that the marks in a message stand for, by their ids, as far as no model holds them yet.
#[derive(Clone, Default)]
pub(super) struct NewWeights(pub Vec<Arc<(u64, Weight)>>);

impl NewWeights {
    pub fn get(&self, id: u64) -> Option<&Weight> {
        self.0.iter().find(|new| new.0 == id).map(|new| &new.1)
    }

    pub fn add(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }
}

/// The ids are in the message's bytes, which therefore decide alone whether two messages are equal.
impl PartialEq for NewWeights {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for NewWeights {}

impl Hash for NewWeights {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Data {
    pub(super) fn dense(message: Bytes) -> Self {
        Self { message, is_sparse: false, new_weights: NewWeights::default() }
    }

    pub(super) fn sparse(message: Bytes) -> Self {
        Self { is_sparse: true, ..Self::dense(message) }
    }

    pub fn is_sparse(&self) -> bool {
        self.is_sparse
    }

    /// A tensor whose elements are all numbers.
    pub fn of(tensor: &Tensor) -> Option<Self> {
        let dtype = tensor.dtype?;
        let dims = tensor.shape.as_ref()?.iter().map(|size| size.as_int()).collect::<Option<_>>()?;
        let width = usize::from(dtype.bits().filter(|bits| bits % 8 == 0)? / 8);
        let mut raw = Vec::new();
        for &element in tensor.elements()?.iter() {
            raw.extend(to_bits(dtype, element)?.to_le_bytes().get(..width)?);
        }
        Some(Self::raw(dtype, dims, raw))
    }

    /// A list of int64.
    pub fn ints(values: &[i64]) -> Self {
        let raw = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        Self::raw(DType::Int64, vec![values.len() as i64], raw)
    }

    /// A tensor of strings, in row-major order.
    pub fn strings<'t>(dims: &[i64], texts: impl Iterator<Item = &'t str>) -> Self {
        let mut fields: Vec<u8> = dims.iter().flat_map(|&dim| int_field(DATA_DIMS, dim)).collect();
        fields.extend(int_field(DATA_DTYPE, DType::String as i64));
        fields.extend(texts.flat_map(|text| field(DATA_STRINGS, text.as_bytes())));
        Self::dense(fields.into())
    }

    fn raw(dtype: DType, dims: Vec<i64>, raw: Vec<u8>) -> Self {
        let message =
            proto::Tensor { dims, dtype: Some(dtype as i32), raw: Some(raw.into()), ..Default::default() };
        Self::dense(message.encode_to_vec().into())
    }

    /// A new tensor with the dtype, shape and elements of `weight`. See [`Self::with_weight`].
    pub fn from_weight(weight: Weight) -> Result<Self, WeightError> {
        Self::dense(Bytes::new()).with_weight(weight)
    }

    /// This tensor's name, doc string and metadata, with the dtype, shape and elements of `weight`.
    ///
    /// A small weight is read now, so that inference can follow its elements. A large one is read when the
    /// model is written, and [`super::placement`] decides in which file it goes.
    pub fn with_weight(&self, weight: Weight) -> Result<Self, WeightError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let mut fields: Vec<u8> = weight.dims().iter().flat_map(|&dim| int_field(DATA_DIMS, dim)).collect();
        fields.extend(int_field(DATA_DTYPE, weight.dtype() as i64));
        let mut new_weights = NewWeights::default();
        if weight.count() <= MAX_ELEMENTS as u64 {
            fields.extend(field(DATA_RAW, &weight.read()?));
        } else {
            let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
            fields.extend(Mark { field: DATA_RAW, range: 0..weight.length(), new_weight: Some(id) }.encode());
            new_weights.0.push(Arc::new((id, weight)));
        }
        let old: &[u8] = if self.is_sparse { &[] } else { &self.message };
        let replaced = [&[DATA_DIMS, DATA_DTYPE], &ELEMENT_FIELDS[..]].concat();
        Ok(Self { new_weights, ..Self::dense(replace(Span::of(old), &replaced, fields).into()) })
    }

    /// The same bytes in another shape. `None` for a sparse tensor.
    pub fn with_dims(&self, dims: &[i64]) -> Option<Self> {
        if self.is_sparse {
            return None;
        }
        let dims = dims.iter().flat_map(|&dim| int_field(DATA_DIMS, dim)).collect();
        Some(Self { message: replace(Span::of(&self.message), &[DATA_DIMS], dims).into(), ..self.clone() })
    }

    /// The message without the name, if it has at most `most` bytes. Equal contents are equal tensors.
    pub fn content(&self, most: usize) -> Option<Vec<u8>> {
        (self.message.len() <= most).then(|| self.named(b""))
    }

    /// The message with this name. A sparse tensor goes by the name of its values.
    pub(super) fn named(&self, name: &[u8]) -> Vec<u8> {
        let message = Span::of(&self.message);
        if !self.is_sparse {
            return renamed(message, name);
        }
        let values = renamed(Span::of(&message.merged(SPARSE_VALUES)), name);
        replace(message, &[SPARSE_VALUES], field(SPARSE_VALUES, &values))
    }
}

fn renamed(tensor: Span, name: &[u8]) -> Vec<u8> {
    if tensor.text(DATA_NAME) == name {
        return tensor.bytes.to_vec();
    }
    replace(tensor, &[DATA_NAME], if name.is_empty() { Vec::new() } else { field(DATA_NAME, name) })
}

fn to_bits(dtype: DType, element: Element) -> Option<u64> {
    Some(match (dtype, element) {
        (DType::Float64, Element::Float(value)) => value.to_bits(),
        (DType::Float32, Element::Float(value)) => (value as f32).to_bits().into(),
        (DType::Float16, Element::Float(value)) => f16::from_f64(value).to_bits().into(),
        (DType::Bfloat16, Element::Float(value)) => bf16::from_f64(value).to_bits().into(),
        (_, Element::Int(value)) => dtype.range().and(value.as_int())?.cast_unsigned(),
        _ => return None,
    })
}
