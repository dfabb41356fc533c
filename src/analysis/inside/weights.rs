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
/// A sparse weight and its partner are held as lists, up to this length.
const MAX_ENTRIES: usize = 1 << 20;
/// A float64 has every smaller integer.
const EXACT_BELOW: f64 = (1u64 << 53) as f64;

pub enum Elements<'a> {
    Stored(&'a Stored),
    /// Those of a Constant that lists its numbers, with their text.
    Listed(Weight, String),
}

#[derive(Clone, Copy)]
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

    /// A hash of the first elements.
    pub fn fingerprint(&self, model: &ModelFile) -> Option<u64> {
        Some(
            FixedState::default().hash_one(self.weight(model).ok()?.chunks().ok()?.next_chunk().ok()??.bytes),
        )
    }

    /// Whether there are enough elements to tell one weight from another, and too many to show.
    pub fn is_large(&self) -> bool {
        let count = self.dims().iter().try_fold(1i64, |count, &dim| count.checked_mul(dim));
        count.is_none_or(|count| count > MAX_SHOWN as i64)
    }

    fn sparse(&self) -> Option<&'a Stored> {
        if let Self::Stored(stored) = *self { stored.is_sparse().then_some(stored) } else { None }
    }

    /// The row-major place and the value of each element that is not 0, if all are read exactly.
    fn entries(&self, model: &ModelFile) -> Option<Vec<(u64, f64)>> {
        let (values, places) = match self.sparse() {
            Some(stored) => {
                (stored.dense_parts().first()?.weight(model, ""), Some(stored.sparse_places(model)?))
            }
            None => (self.weight(model), None),
        };
        let (values, mut entries) = (values.ok()?, Vec::new());
        let mut chunks = values.chunks().ok()?;
        while let Some(chunk) = chunks.next_chunk().ok()? {
            for (at, value) in (chunk.offset..).zip(chunk.as_numbers()?).filter(|(_, x)| x.to_bits() != 0) {
                if entries.len() > MAX_ENTRIES || (values.dtype().is_integer() && value.abs() >= EXACT_BELOW)
                {
                    return None;
                }
                let place = places.as_ref().map_or(Some(&at), |places| places.get(at as usize))?;
                entries.push((*place, value));
            }
        }
        entries.is_sorted_by(|a, b| a.0 < b.0).then_some(entries)
    }

    fn text(&self) -> Option<String> {
        if self.is_large() {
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
        let is_equal = |(a, b)| {
            let found = compare((old_model, &Elements::Stored(a)), (new_model, &Elements::Stored(b)));
            matches!(found, Comparison::Equal)
        };
        if a.is_sparse() && b.is_sparse() && a.dense_parts().iter().zip(b.dense_parts()).all(is_equal) {
            return Comparison::Equal;
        }
    }
    let found = if old.sparse().or(new.sparse()).is_some() {
        old.entries(old_model).zip(new.entries(new_model)).map(|(a, b)| compare_entries(&a, &b, is_retyped))
    } else {
        old.weight(old_model).and_then(|a| compare_elements(&a, &new.weight(new_model)?)).ok()
    };
    found.unwrap_or(if is_retyped { Comparison::Differs } else { Comparison::Unreadable })
}

/// The elements that differ, and the greatest difference.
#[derive(Default)]
struct Tally {
    count: u64,
    greatest: f64,
}

impl Tally {
    fn add(&mut self, pairs: impl Iterator<Item = (f64, f64)>) {
        for (a, b) in pairs.filter(|(a, b)| a.to_bits() != b.to_bits()) {
            let difference = (a - b).abs();
            self.count += 1;
            self.greatest = if difference.is_nan() { f64::INFINITY } else { self.greatest.max(difference) };
        }
    }

    /// `differs` tells of a change that the numbers need not show.
    fn verdict(self, differs: bool) -> Comparison {
        match (differs, self.count) {
            (false, 0) => Comparison::Equal,
            (true, 0) => Comparison::Differs,
            (_, count) => Comparison::DiffersBy { count, greatest: self.greatest },
        }
    }
}

fn compare_entries(old: &[(u64, f64)], new: &[(u64, f64)], is_retyped: bool) -> Comparison {
    let (pairs, mut tally) = (old.iter().merge_join_by(new, |a, b| a.0.cmp(&b.0)), Tally::default());
    tally.add(pairs.map(|pair| pair.map_any(|a| a.1, |b| b.1).or_default()));
    tally.verdict(is_retyped)
}

fn compare_elements(old: &Weight, new: &Weight) -> Result<Comparison, WeightError> {
    let is_retyped = old.dtype() != new.dtype();
    let (mut ours, mut theirs) = (old.chunks()?, new.chunks()?);
    let (mut tally, mut differs) = (Tally::default(), is_retyped);
    while let (Some(a), Some(b)) = (ours.next_chunk()?, theirs.next_chunk()?) {
        if !is_retyped && a.bytes == b.bytes {
            continue;
        }
        differs = true;
        let Some((a, b)) = a.as_numbers().zip(b.as_numbers()) else { return Ok(Comparison::Differs) };
        tally.add(a.into_iter().zip(b));
    }
    Ok(tally.verdict(differs))
}
