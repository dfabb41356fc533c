//! Fills an array, element by element.

use super::{Array, Estimate, width};
use crate::tensor::DType;
use half::{bf16, f16};

pub struct Builder {
    dtype: DType,
    dims: Vec<usize>,
    width: usize,
    bytes: Vec<u8>,
    /// Ends with the last error that is not 0.
    errors: Vec<f32>,
    may_stay_unrounded: bool,
}

impl Builder {
    pub fn new(dtype: DType, dims: &[usize]) -> Option<Self> {
        let bytes = Vec::with_capacity(Array::length_of(dtype, dims)?);
        let (dims, width) = (dims.to_vec(), width(dtype)?);
        Some(Self { dtype, dims, width, bytes, errors: Vec::new(), may_stay_unrounded: false })
    }

    /// Counts the rounding to float16 as an error, since a runtime may hand on the float32 that it computed.
    pub fn maybe_unrounded(self) -> Self {
        Self { may_stay_unrounded: self.dtype == DType::Float16, ..self }
    }

    /// Copies an element of an array of the same dtype.
    pub fn push_from(&mut self, array: &Array, at: usize) -> Option<()> {
        if array.dtype != self.dtype {
            return None;
        }
        self.note_error(array.error(at));
        self.bytes.extend_from_slice(array.element(at)?);
        Some(())
    }

    /// Adds an element whose bits are all 0.
    pub fn push_zero(&mut self) {
        self.bytes.resize(self.bytes.len() + self.width, 0);
    }

    /// An integer wraps around. A float is the nearest one.
    pub fn push_int(&mut self, value: i128) -> Option<()> {
        match self.dtype {
            DType::Bool => self.bytes.push((value != 0).into()),
            DType::Float64 => self.push_float((value as f64).into())?,
            dtype if dtype.is_integer() => self.bytes.extend_from_slice(&value.to_le_bytes()[..self.width]),
            _ => self.push_float(f64::from(value as f32).into())?,
        }
        Some(())
    }

    /// Rounds to the dtype. An error that is too small to change the rounding vanishes.
    /// `None` if the error has no bound.
    pub fn push_float(&mut self, float: Estimate) -> Option<()> {
        let error = self.error_after_rounding(float)?;
        let narrowed = error as f32;
        self.note_error(if f64::from(narrowed) < error { narrowed.next_up() } else { narrowed });
        match self.dtype {
            DType::Float32 => self.bytes.extend((float.value as f32).to_le_bytes()),
            DType::Float64 => self.bytes.extend(float.value.to_le_bytes()),
            DType::Float16 => self.bytes.extend(f16::from_f32(float.value as f32).to_le_bytes()),
            DType::Bfloat16 => self.bytes.extend(bf16::from_f32(float.value as f32).to_le_bytes()),
            _ => return None,
        }
        Some(())
    }

    fn error_after_rounding(&self, Estimate { value, error }: Estimate) -> Option<f64> {
        if error == 0.0 && (!self.may_stay_unrounded || !value.is_finite()) {
            return Some(0.0);
        }
        let rounded = self.round(value);
        let mut greatest = if self.dtype == DType::Float64 { value.abs() * f64::EPSILON } else { 0.0 };
        for end in [value - error, value + error] {
            let unrounded = if self.may_stay_unrounded { f64::from(end as f32) } else { self.round(end) };
            for other in [self.round(end), unrounded].into_iter().filter(|&other| other != rounded) {
                let distance = (other - rounded).abs();
                if !distance.is_finite() {
                    return None;
                }
                greatest = greatest.max(distance);
            }
        }
        Some(greatest)
    }

    /// Runtimes reach the floats of 16 bits by way of float32.
    fn round(&self, value: f64) -> f64 {
        match self.dtype {
            DType::Float64 => value,
            DType::Float16 => f16::from_f32(value as f32).into(),
            DType::Bfloat16 => bf16::from_f32(value as f32).into(),
            _ => (value as f32).into(),
        }
    }

    fn note_error(&mut self, error: f32) {
        if error != 0.0 {
            self.errors.resize(self.bytes.len() / self.width, 0.0);
            self.errors.push(error);
        }
    }

    /// `None` unless it has as many elements as its sizes ask for.
    pub fn finish(self) -> Option<Array> {
        let errors = if self.errors.is_empty() { None } else { Some(self.errors.into()) };
        Some(Array { errors, ..Array::new(self.dtype, &self.dims, self.bytes.into())? })
    }
}
