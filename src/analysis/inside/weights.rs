//! Compares two weights chunk by chunk, so that neither is ever held.

use crate::{
    model::{AttributeValue, ModelFile, Stored, Weight, WeightError},
    tensor::{DType, Element},
};
use foldhash::fast::FixedState;
use itertools::Itertools;
use std::{fmt, hash::BuildHasher};

/// A weight of no more elements is shown with them.
const MAX_SHOWN: usize = 8;

pub enum Elements<'a> {
    Stored(&'a Stored),
    /// Those of a Constant that lists its numbers, with their text.
    Listed(Weight, String),
}

pub enum Comparison {
    Equal,
    /// The shapes differ, or the elements are no numbers that are read.
    Differs,
    DiffersBy {
        count: u64,
        greatest: f64,
    },
    Unreadable,
}

impl<'a> Elements<'a> {
    pub fn of_attribute(value: &'a AttributeValue) -> Option<Self> {
        let (dtype, is_list, bytes, text): (_, _, Vec<u8>, _) = match value {
            AttributeValue::Tensor(stored) => return Some(Self::Stored(stored)),
            AttributeValue::Int(int) => (DType::Int64, false, int.to_le_bytes().into(), int.to_string()),
            AttributeValue::Float(float) => {
                (DType::Float32, false, float.to_le_bytes().into(), float.to_string())
            }
            AttributeValue::Ints(all) => {
                let bytes = all.iter().flat_map(|int| int.to_le_bytes()).collect();
                (DType::Int64, true, bytes, all.iter().take(MAX_SHOWN).join(", "))
            }
            AttributeValue::Floats(all) => {
                let bytes = all.iter().flat_map(|float| float.to_le_bytes()).collect();
                (DType::Float32, true, bytes, all.iter().take(MAX_SHOWN).join(", "))
            }
            _ => return None,
        };
        let dims = Vec::from_iter(is_list.then_some(8 * bytes.len() as i64 / i64::from(dtype.bits()?)));
        Some(Self::Listed(Weight::from_bytes("", dtype, &dims, bytes.into()).ok()?, text))
    }

    pub fn dims(&self) -> &[i64] {
        match self {
            Self::Stored(stored) => &stored.dims,
            Self::Listed(weight, _) => weight.dims(),
        }
    }

    fn dtype(&self) -> Option<DType> {
        match self {
            Self::Stored(stored) => stored.dtype,
            Self::Listed(weight, _) => Some(weight.dtype()),
        }
    }

    fn weight(&self, model: &ModelFile) -> Result<Weight, WeightError> {
        match self {
            Self::Stored(stored) => stored.weight(model, ""),
            Self::Listed(weight, _) => Ok(weight.clone()),
        }
    }

    /// A hash of the first elements, if there are enough of them to tell one weight from another.
    pub fn fingerprint(&self, model: &ModelFile) -> Option<u64> {
        let weight = self.weight(model).ok().filter(|weight| weight.count() > MAX_SHOWN as u64)?;
        Some(FixedState::default().hash_one(weight.chunks().ok()?.next_chunk().ok()??.bytes))
    }

    fn text(&self) -> Option<String> {
        let count = self.dims().iter().try_fold(1i64, |count, &dim| count.checked_mul(dim))?;
        if count > MAX_SHOWN as i64 {
            return None;
        }
        let stored = match self {
            Self::Stored(stored) => stored,
            Self::Listed(_, text) => return Some(text.clone()),
        };
        let word = |element: &Element| match element.as_float() {
            Some(float) if stored.dtype == Some(DType::Float64) => float.to_string(),
            Some(float) => (float as f32).to_string(),
            None => element.size().to_string(),
        };
        let tensor = stored.tensor();
        Some(tensor.elements()?.iter().map(word).join(", "))
    }
}

/// `float32[64, 64]`, or `int64[2] {0, -1}`.
impl fmt::Display for Elements<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}[{}]", self.dtype().map_or("?", DType::name), self.dims().iter().format(", "))?;
        self.text().map_or(Ok(()), |text| write!(f, " {{{text}}}"))
    }
}

/// Whether two tensors of one model are shown to be equal.
pub fn are_equal(model: &ModelFile, a: &Stored, b: &Stored) -> bool {
    matches!(compare((model, &Elements::Stored(a)), (model, &Elements::Stored(b))), Comparison::Equal)
}

pub fn compare(
    (old_model, old): (&ModelFile, &Elements),
    (new_model, new): (&ModelFile, &Elements),
) -> Comparison {
    if old.dims() != new.dims() {
        return Comparison::Differs;
    }
    let is_retyped = old.dtype() != new.dtype();
    if let (Elements::Stored(a), Elements::Stored(b)) = (old, new) {
        if let Some((a, b)) = a.strings().zip(b.strings()) {
            return if a == b { Comparison::Equal } else { Comparison::Differs };
        }
        if a.is_sparse() && b.is_sparse() {
            let parts = a.dense_parts().iter().zip(b.dense_parts());
            let mut found = parts
                .map(|(a, b)| compare((old_model, &Elements::Stored(a)), (new_model, &Elements::Stored(b))));
            return found.find(|part| !matches!(part, Comparison::Equal)).unwrap_or(Comparison::Equal);
        }
    }
    let found = old.weight(old_model).and_then(|a| compare_elements(&a, &new.weight(new_model)?));
    found.unwrap_or(if is_retyped { Comparison::Differs } else { Comparison::Unreadable })
}

fn compare_elements(old: &Weight, new: &Weight) -> Result<Comparison, WeightError> {
    let is_retyped = old.dtype() != new.dtype();
    let (mut ours, mut theirs) = (old.chunks()?, new.chunks()?);
    let (mut count, mut greatest, mut differs) = (0, 0f64, is_retyped);
    while let (Some(a), Some(b)) = (ours.next_chunk()?, theirs.next_chunk()?) {
        if !is_retyped && a.bytes == b.bytes {
            continue;
        }
        differs = true;
        let Some((a, b)) = a.as_numbers().zip(b.as_numbers()) else { return Ok(Comparison::Differs) };
        for (a, b) in a.into_iter().zip(b).filter(|(a, b)| a.to_bits() != b.to_bits()) {
            let difference = (a - b).abs();
            count += 1;
            greatest = if difference.is_nan() { f64::INFINITY } else { greatest.max(difference) };
        }
    }
    Ok(match (differs, count) {
        (false, _) => Comparison::Equal,
        (true, 0) => Comparison::Differs,
        (true, _) => Comparison::DiffersBy { count, greatest },
    })
}
