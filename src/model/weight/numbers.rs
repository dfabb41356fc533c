//! Reading elements of any dtype, to compare and scan them.

use super::Chunk;
use crate::{
    model::{
        Stored,
        fields::DATA_STRINGS,
        stored::{Payload, payloads},
    },
    tensor::DType,
};

impl Chunk<'_> {
    /// The elements of the four floats, and of integers and bools of whole bytes. Large integers are rounded.
    pub fn as_numbers(self) -> Option<Vec<f64>> {
        let Some(range) = self.dtype.range() else { return self.floats() };
        let bits = self.dtype.bits().filter(|&bits| bits >= 8)?;
        let number = |bytes: &[u8]| {
            let unsigned = bytes.iter().rev().fold(0, |all: i128, &byte| all << 8 | i128::from(byte));
            (if unsigned > range.hi && range.lo < 0 { unsigned - (1 << bits) } else { unsigned }) as f64
        };
        Some(self.bytes.chunks_exact(usize::from(bits / 8)).map(number).collect())
    }

    /// The positions in the chunk of the elements that are NaN.
    pub fn nans(self) -> Vec<usize> {
        let is_nan: fn(u8) -> bool = match self.dtype {
            DType::Float8E4M3Fn => |byte| byte & 0x7f == 0x7f,
            DType::Float8E4M3Fnuz | DType::Float8E5M2Fnuz => |byte| byte == 0x80,
            DType::Float8E5M2 => |byte| byte & 0x7f > 0x7c,
            DType::Float8E8M0 => |byte| byte == 0xff,
            _ => {
                let floats = self.floats().unwrap_or_default();
                return (0..floats.len()).filter(|&at| floats[at].is_nan()).collect();
            }
        };
        (0..self.bytes.len()).filter(|&at| is_nan(self.bytes[at])).collect()
    }
}

impl Stored {
    /// The elements of a dense tensor of strings, if the model's outline holds them all.
    pub fn strings(&self) -> Option<Vec<&[u8]>> {
        if self.dtype != Some(DType::String) || self.is_sparse() || self.external().is_some() {
            return None;
        }
        let string = |(number, payload)| match payload {
            Payload::Bytes(bytes) if number == DATA_STRINGS => Some(bytes),
            _ => None,
        };
        payloads(&self.data().message).map(string).collect()
    }
}
