//! Chunks of float16, bfloat16, float32 and float64 as numbers.

use super::{Chunk, Weight, WeightError};
use crate::tensor::DType;
use half::{bf16, f16};

const FLOATS: [DType; 4] = [DType::Float16, DType::Bfloat16, DType::Float32, DType::Float64];

impl Chunk<'_> {
    /// The elements, exactly. `None` for other dtypes than the four floats.
    pub fn floats(self) -> Option<Vec<f64>> {
        Some(match self.dtype {
            DType::Float16 => decode(self.bytes, |bytes| f16::from_le_bytes(bytes).into()),
            DType::Bfloat16 => decode(self.bytes, |bytes| bf16::from_le_bytes(bytes).into()),
            DType::Float32 => decode(self.bytes, |bytes| f32::from_le_bytes(bytes).into()),
            DType::Float64 => decode(self.bytes, f64::from_le_bytes),
            _ => return None,
        })
    }
}

impl Weight {
    /// [`Self::map`] from one of the four floats to another. `function` gets each element's row-major index
    /// and value. Its result is rounded to the nearest, and for the 16-bit floats by way of float32.
    pub fn map_floats(
        &self,
        dtype: DType,
        function: impl Fn(u64, f64) -> f64 + Send + Sync + 'static,
    ) -> Result<Self, WeightError> {
        if !FLOATS.contains(&self.dtype()) || !FLOATS.contains(&dtype) {
            return Err(self.error(format!("{} cannot be mapped to {dtype} as floats", self.dtype())));
        }
        self.map(dtype, move |chunk, out| {
            let old = chunk.floats().unwrap_or_default();
            let new = old.into_iter().zip(chunk.offset..).map(|(value, index)| function(index, value));
            // `from_f64` of the 16-bit floats overlooks low bits, and so misrounds near ties.
            match dtype {
                DType::Float16 => encode(new, out, |value| f16::from_f32(value as f32).to_le_bytes()),
                DType::Bfloat16 => encode(new, out, |value| bf16::from_f32(value as f32).to_le_bytes()),
                DType::Float32 => encode(new, out, |value| (value as f32).to_le_bytes()),
                _ => encode(new, out, f64::to_le_bytes),
            }
        })
    }
}

fn decode<const N: usize>(bytes: &[u8], value: impl Fn([u8; N]) -> f64) -> Vec<f64> {
    bytes.as_chunks().0.iter().copied().map(value).collect()
}

fn encode<const N: usize>(values: impl Iterator<Item = f64>, out: &mut [u8], bytes: impl Fn(f64) -> [u8; N]) {
    for (element, value) in out.as_chunks_mut().0.iter_mut().zip(values) {
        *element = bytes(value);
    }
}
