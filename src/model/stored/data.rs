//! Whether a stored tensor has the data that its dtype and shape call for. Only lengths are looked at.

use super::{Data, Stored};
use crate::{
    model::{outline::left_out, splice::Span},
    tensor::DType,
};

pub enum DataFault {
    NoDtype,
    /// A size is negative, or their product is past 64 bits.
    BadShape,
    WrongField,
    Length {
        has: u64,
        needs: u64,
        unit: &'static str,
    },
}

// The fields of a tensor that can hold its data.
const FLOATS: u32 = 4;
const INT32S: u32 = 5;
const STRINGS: u32 = 6;
const INT64S: u32 = 7;
const RAW: u32 = 9;
const DOUBLES: u32 = 10;
const UINT64S: u32 = 11;

impl Stored {
    pub fn is_sparse(&self) -> bool {
        matches!(self.data, Data::Sparse(_))
    }

    pub fn has_spare_data(&self) -> bool {
        self.has_spare_data
    }

    pub fn data_fault(&self) -> Option<DataFault> {
        let Some(dtype) = self.dtype else { return Some(DataFault::NoDtype) };
        let Some(count) = self.count() else { return Some(DataFault::BadShape) };
        let message = match &self.data {
            Data::Raw(raw) => return self.raw_fault(raw.len() as u64),
            Data::Typed(message) => message,
            Data::External(external) => {
                return external.location().is_empty().then_some(DataFault::WrongField);
            }
            Data::Sparse(parts) if parts[0].count() == Some(0) => return None,
            Data::Sparse(parts) => return parts.iter().find_map(Self::data_fault),
        };
        let (own, needs) = typed_field(dtype, count);
        let (mut has, mut has_other) = (0, false);
        for field in Span::of(message).fields() {
            let content = field.content(field.number).map(|content| content.bytes);
            let weight = content.and_then(left_out).map(|(number, place)| (number, place.end - place.start));
            let (number, length) = weight.unwrap_or((field.number, content.map_or(0, |x| x.len() as u64)));
            has += match (number, content) {
                (RAW, _) if length > 0 => return self.raw_fault(length),
                (FLOATS | INT32S | STRINGS | INT64S | DOUBLES | UINT64S, _) if number != own => {
                    has_other = true;
                    0
                }
                _ if number != own => 0,
                (STRINGS, _) | (_, None) => 1,
                (FLOATS, _) => length / 4,
                (DOUBLES, _) => length / 8,
                // To count the varints of a weight would be to read it.
                _ if weight.is_some() => return None,
                (_, Some(varints)) => varints.iter().filter(|&&byte| byte < 0x80).count() as u64,
            };
        }
        match has {
            _ if has == needs => None,
            0 if has_other => Some(DataFault::WrongField),
            _ => Some(DataFault::Length { has, needs, unit: "values" }),
        }
    }

    fn raw_fault(&self, has: u64) -> Option<DataFault> {
        match self.raw_length() {
            Some(needs) => (has != needs).then_some(DataFault::Length { has, needs, unit: "bytes" }),
            None if self.dtype == Some(DType::String) => Some(DataFault::WrongField),
            None => Some(DataFault::BadShape),
        }
    }
}

pub(super) fn has_typed_data(message: &[u8]) -> bool {
    Span::of(message)
        .fields()
        .any(|x| matches!(x.number, FLOATS | INT32S | STRINGS | INT64S | DOUBLES | UINT64S))
}

/// The field for a dtype's elements, and how many values `count` of them take in it.
fn typed_field(dtype: DType, count: u64) -> (u32, u64) {
    match (dtype, dtype.bits()) {
        (DType::Float32, _) => (FLOATS, count),
        (DType::Complex64, _) => (FLOATS, count.saturating_mul(2)),
        (DType::Float64, _) => (DOUBLES, count),
        (DType::Complex128, _) => (DOUBLES, count.saturating_mul(2)),
        (DType::String, _) => (STRINGS, count),
        (DType::Int64, _) => (INT64S, count),
        (DType::Uint32 | DType::Uint64, _) => (UINT64S, count),
        (_, Some(bits @ (2 | 4))) => (INT32S, count.div_ceil((8 / bits).into())),
        _ => (INT32S, count),
    }
}
