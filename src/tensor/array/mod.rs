//! A tensor with all its elements, as constants are evaluated.
//!
//! The elements are bytes, as a model stores them, so code that only moves them is the same for every dtype.
//! Where a runtime's kernel decides the last bits of a float, the array also has a bound on the difference.

mod builder;
mod offsets;

pub use builder::Builder;
pub use offsets::{OUTSIDE, broadcast_strides, offsets, strides};

use super::{DType, Element, Tensor};
use bytes::Bytes;
use half::{bf16, f16};
use std::sync::Arc;

#[derive(Clone)]
pub struct Array {
    dtype: DType,
    dims: Vec<usize>,
    /// The bytes of one element.
    width: usize,
    /// Row-major and little-endian.
    bytes: Bytes,
    /// The [`Estimate::error`] of each element, unless all are 0.
    errors: Option<Arc<Vec<f32>>>,
}

/// A float, and how far from it the one that a runtime computes may be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

impl From<f64> for Estimate {
    fn from(value: f64) -> Self {
        Self { value, error: 0.0 }
    }
}

impl Array {
    /// The most bytes in one array.
    pub const MAX_BYTES: usize = 256 << 20;

    /// The bytes of such an array. `None` if those are too many, or an element is not whole bytes.
    pub fn length_of(dtype: DType, dims: &[usize]) -> Option<usize> {
        // An empty array may still have axes that are too long to loop over.
        let spanned = dims.iter().try_fold(width(dtype)?, |bytes, &size| bytes.checked_mul(size.max(1)))?;
        if spanned > Self::MAX_BYTES {
            return None;
        }
        Some(if dims.contains(&0) { 0 } else { spanned })
    }

    pub fn new(dtype: DType, dims: &[usize], bytes: Bytes) -> Option<Self> {
        if Self::length_of(dtype, dims)? != bytes.len() {
            return None;
        }
        Some(Self { dtype, dims: dims.to_vec(), width: width(dtype)?, bytes, errors: None })
    }

    /// A small tensor whose elements are all numbers.
    pub fn of(tensor: &Tensor) -> Option<Self> {
        let mut array = Builder::new(tensor.dtype?, &tensor.small_shape()?)?;
        for element in tensor.elements()?.iter() {
            match *element {
                Element::Float(value) => array.push_float(value.into())?,
                _ => array.push_int(element.size().as_int()?.into())?,
            }
        }
        array.finish()
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / self.width
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Whether a runtime computes these very elements.
    pub fn is_exact(&self) -> bool {
        self.errors.is_none()
    }

    /// The same elements in another shape.
    pub fn reshaped(&self, dims: &[usize]) -> Option<Self> {
        Some(Self { errors: self.errors.clone(), ..Self::new(self.dtype, dims, self.bytes.clone())? })
    }

    fn element(&self, at: usize) -> Option<&[u8]> {
        self.bytes.get(at.checked_mul(self.width)?..)?.get(..self.width)
    }

    fn error(&self, at: usize) -> f32 {
        self.errors.as_ref().and_then(|errors| errors.get(at).copied()).unwrap_or(0.0)
    }

    /// An integer, or a bool as 0 or 1, by its row-major place.
    pub fn int(&self, at: usize) -> Option<i128> {
        let bytes = self.element(at)?;
        let bits = bytes.iter().rev().fold(0, |bits: u64, &byte| bits << 8 | u64::from(byte));
        Some(match self.dtype {
            DType::Bool => (bits != 0).into(),
            DType::Int8 => (bits as i8).into(),
            DType::Int16 => (bits as i16).into(),
            DType::Int32 => (bits as i32).into(),
            DType::Int64 => (bits as i64).into(),
            DType::Uint8 | DType::Uint16 | DType::Uint32 | DType::Uint64 => bits.into(),
            _ => return None,
        })
    }

    /// A float of 16 bits or more, by its row-major place.
    pub fn float(&self, at: usize) -> Option<Estimate> {
        let bytes = self.element(at)?;
        let value = match self.dtype {
            DType::Float32 => f32::from_le_bytes(bytes.try_into().ok()?).into(),
            DType::Float64 => f64::from_le_bytes(bytes.try_into().ok()?),
            DType::Float16 => f16::from_le_bytes(bytes.try_into().ok()?).into(),
            DType::Bfloat16 => bf16::from_le_bytes(bytes.try_into().ok()?).into(),
            _ => return None,
        };
        Some(Estimate { value, error: self.error(at).into() })
    }

    /// A float about which there is no doubt.
    pub fn exact_float(&self, at: usize) -> Option<f64> {
        self.float(at).filter(|float| float.error == 0.0).map(|float| float.value)
    }

    pub fn ints(&self) -> Option<Vec<i64>> {
        (0..self.count()).map(|at| self.int(at)?.try_into().ok()).collect()
    }

    /// The greatest magnitude of a finite float, with the greatest error of any.
    pub fn magnitude(&self) -> Estimate {
        let mut greatest = Estimate::default();
        for float in (0..self.count()).map_while(|at| self.float(at)) {
            greatest.error = greatest.error.max(float.error);
            if float.value.is_finite() {
                greatest.value = greatest.value.max(float.value.abs());
            }
        }
        greatest
    }

    /// The elements at these places, in an array of these sizes.
    pub fn take(&self, dims: &[usize], places: impl Iterator<Item = usize>) -> Option<Self> {
        let mut taken = Builder::new(self.dtype, dims)?;
        for at in places {
            taken.push_from(self, at)?;
        }
        taken.finish()
    }
}

fn width(dtype: DType) -> Option<usize> {
    dtype.bits().filter(|bits| bits % 8 == 0).map(|bits| usize::from(bits / 8))
}
