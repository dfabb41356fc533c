//! Writes a type into a message that may already have one.

use super::{
    Declared, Dim,
    fields::*,
    splice::{Span, field, int_field, replace},
};
use crate::tensor::DType;
use bytes::Bytes;

/// A type to store, whose size names need not be among the model's names. Whatever it leaves open,
/// be it [`Declared::Nothing`] or a dtype, stays as the file has it.
pub type NewType = Declared<Bytes>;

/// A message with `ty` in its field `number`. Denotations and unknown fields of the old type stay.
pub(super) fn with_type(message: Span, number: u32, ty: &NewType) -> Vec<u8> {
    let old = message.merged(number);
    let old = Span::of(&old);
    let (kind, content) = match ty {
        Declared::Nothing => return message.bytes.to_vec(),
        Declared::Tensor(dtype, dims) => {
            let kind = if old.has(TYPE_SPARSE) { TYPE_SPARSE } else { TYPE_TENSOR };
            let tensor = with_dtype(Span::of(&old.merged(kind)), TENSOR_DTYPE, *dtype);
            (kind, with_shape(Span::of(&tensor), dims.as_deref()))
        }
        Declared::Sequence(item) => {
            (TYPE_SEQUENCE, with_type(Span::of(&old.merged(TYPE_SEQUENCE)), CONTAINER_ELEMENT, item))
        }
        Declared::Optional(item) => {
            (TYPE_OPTIONAL, with_type(Span::of(&old.merged(TYPE_OPTIONAL)), CONTAINER_ELEMENT, item))
        }
        Declared::Map(key, value) => {
            let map = with_dtype(Span::of(&old.merged(TYPE_MAP)), MAP_KEY, *key);
            (TYPE_MAP, with_type(Span::of(&map), MAP_VALUE, value))
        }
    };
    let kinds = [TYPE_TENSOR, TYPE_SEQUENCE, TYPE_MAP, TYPE_OPAQUE, TYPE_SPARSE, TYPE_OPTIONAL];
    replace(message, &[number], field(number, &replace(old, &kinds, field(kind, &content))))
}

/// A message whose type in the field `number` has `dtype` for its tensor, or for those that it contains.
pub(super) fn with_element_dtype(message: Span, number: u32, dtype: DType) -> Vec<u8> {
    let old = message.merged(number);
    let old = Span::of(&old);
    let kinds = [TYPE_TENSOR, TYPE_SPARSE, TYPE_SEQUENCE, TYPE_OPTIONAL];
    let Some(kind) = kinds.into_iter().find(|&kind| old.has(kind)) else { return message.bytes.to_vec() };
    let content = old.merged(kind);
    let content = match kind {
        TYPE_TENSOR | TYPE_SPARSE => with_dtype(Span::of(&content), TENSOR_DTYPE, Some(dtype)),
        _ => with_element_dtype(Span::of(&content), CONTAINER_ELEMENT, dtype),
    };
    replace(message, &[number], field(number, &replace(old, &[kind], field(kind, &content))))
}

/// Whether the type in the field `number` is a tensor with a shape.
pub(super) fn has_tensor_shape(message: Span, number: u32) -> bool {
    Span::of(&Span::of(&message.merged(number)).merged(TYPE_TENSOR)).has(TENSOR_SHAPE)
}

fn with_dtype(message: Span, number: u32, dtype: Option<DType>) -> Vec<u8> {
    dtype.map_or_else(
        || message.bytes.to_vec(),
        |dtype| replace(message, &[number], int_field(number, dtype as i64)),
    )
}

fn with_shape(tensor: Span, dims: Option<&[Dim<Bytes>]>) -> Vec<u8> {
    let Some(dims) = dims else { return replace(tensor, &[TENSOR_SHAPE], Vec::new()) };
    let old = tensor.merged(TENSOR_SHAPE);
    let old = Span::of(&old);
    // An axis's denotation means nothing at another rank.
    let same_rank = old.contents(SHAPE_DIM).count() == dims.len();
    let mut old_dims = old.contents(SHAPE_DIM).filter(|_| same_rank);
    let dim = |dim: &Dim<Bytes>| {
        let size = match dim {
            Dim::Fixed(size) => int_field(DIM_VALUE, *size),
            Dim::Named(name) => field(DIM_NAME, name),
            Dim::Open => Vec::new(),
        };
        field(SHAPE_DIM, &replace(old_dims.next().unwrap_or_default(), &[DIM_VALUE, DIM_NAME], size))
    };
    let shape = replace(old, &[SHAPE_DIM], dims.iter().flat_map(dim).collect());
    replace(tensor, &[TENSOR_SHAPE], field(TENSOR_SHAPE, &shape))
}
