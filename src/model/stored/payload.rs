//! The fields in which a stored tensor has its elements, and whether they hold what its dtype and shape
//! call for. Only lengths are looked at.

use super::{Content, Stored};
use crate::{
    model::{fields::*, outline::Mark, splice::Span},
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

/// The value of one field of a tensor, without its key and length.
pub enum Payload<'a> {
    Bytes(&'a [u8]),
    /// The value is a weight, which the outline leaves out.
    Mark(Mark),
}

impl Payload<'_> {
    fn length(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Mark(mark) => mark.length(),
        }
    }
}

/// The fields of a tensor that hold elements, each with its number.
pub fn payloads(tensor: &[u8]) -> impl Iterator<Item = (u32, Payload<'_>)> {
    Span::of(tensor).fields().filter_map(|field| match field.number {
        DATA_FLOATS..=DATA_INT64S | DATA_RAW..=DATA_UINT64S => {
            Some((field.number, Payload::Bytes(field.payload())))
        }
        _ => Mark::of(field).map(|mark| (mark.field, Payload::Mark(mark))),
    })
}

/// The tensor's `raw_data`, unless that is empty. As in protobuf, the last one counts.
pub fn raw_payload(tensor: &[u8]) -> Option<Payload<'_>> {
    let (_, raw) = payloads(tensor).filter(|(number, _)| *number == DATA_RAW).last()?;
    (raw.length() > 0).then_some(raw)
}

impl Stored {
    pub fn data_fault(&self) -> Option<DataFault> {
        let Some(dtype) = self.dtype else { return Some(DataFault::NoDtype) };
        let Some(count) = self.count() else { return Some(DataFault::BadShape) };
        match &self.content {
            Content::Raw(raw) => self.raw_fault(raw.len() as u64),
            Content::Fields => match raw_payload(&self.data.message) {
                Some(raw) => self.raw_fault(raw.length()),
                None => self.typed_fault(dtype, count),
            },
            Content::External(external) => external.location().is_empty().then_some(DataFault::WrongField),
            Content::Sparse(parts) if parts[0].count() == Some(0) => None,
            Content::Sparse(parts) => parts.iter().find_map(Self::data_fault),
        }
    }

    /// Whether `raw_data` is there but empty, although there are elements. ONNX Runtime then reads no other field.
    pub fn has_empty_raw_data(&self) -> bool {
        let last_raw = || payloads(&self.data.message).filter(|(number, _)| *number == DATA_RAW).last();
        matches!(self.content, Content::Fields)
            && self.count() != Some(0)
            && last_raw().is_some_and(|(_, raw)| raw.length() == 0)
    }

    fn raw_fault(&self, has: u64) -> Option<DataFault> {
        match self.raw_length() {
            Some(needs) => (has != needs).then_some(DataFault::Length { has, needs, unit: "bytes" }),
            None if self.dtype == Some(DType::String) => Some(DataFault::WrongField),
            None => Some(DataFault::BadShape),
        }
    }

    fn typed_fault(&self, dtype: DType, count: u64) -> Option<DataFault> {
        let (own_field, needs) = typed_field(dtype, count);
        let (mut has, mut has_other_field) = (0, false);
        for (number, payload) in payloads(&self.data.message) {
            if number != own_field {
                has_other_field |= number != DATA_RAW;
                continue;
            }
            has += match (number, &payload) {
                (DATA_STRINGS, _) => 1,
                (DATA_FLOATS, _) => payload.length() / 4,
                (DATA_DOUBLES, _) => payload.length() / 8,
                (_, Payload::Bytes(varints)) => varints.iter().filter(|&&byte| byte < 0x80).count() as u64,
                // To count the varints of a weight would be to read it.
                (_, Payload::Mark(_)) => return None,
            };
        }
        if has == needs {
            None
        } else if has == 0 && has_other_field {
            Some(DataFault::WrongField)
        } else {
            Some(DataFault::Length { has, needs, unit: "values" })
        }
    }
}

/// The field for a dtype's elements, and how many values `count` of them take in it.
pub fn typed_field(dtype: DType, count: u64) -> (u32, u64) {
    match (dtype, dtype.bits()) {
        (DType::Float32, _) => (DATA_FLOATS, count),
        (DType::Complex64, _) => (DATA_FLOATS, count.saturating_mul(2)),
        (DType::Float64, _) => (DATA_DOUBLES, count),
        (DType::Complex128, _) => (DATA_DOUBLES, count.saturating_mul(2)),
        (DType::String, _) => (DATA_STRINGS, count),
        (DType::Int64, _) => (DATA_INT64S, count),
        (DType::Uint32 | DType::Uint64, _) => (DATA_UINT64S, count),
        (_, Some(bits @ (2 | 4))) => (DATA_INT32S, count.div_ceil((8 / bits).into())),
        _ => (DATA_INT32S, count),
    }
}
