//! Finds where a stored tensor has its elements.

use super::{Extent, Storage, Weight, WeightError};
use crate::{
    model::{
        Data, ModelFile, Stored,
        external::External,
        fields::*,
        outline::Mark,
        stored::{Payload, payloads, raw_payload, typed_field},
    },
    tensor::DType,
};
use bytes::Bytes;
use std::mem::take;

/// [`ModelFile::packed`] reads no larger tensor.
const MAX_PACKED: u64 = 1 << 28;

impl Data {
    /// See [`Stored::weight`].
    pub fn weight(&self, model: &ModelFile, name: &str) -> Result<Weight, WeightError> {
        self.decode().map_err(|error| WeightError::new(name, error))?.weight(model, name)
    }
}

impl Stored {
    /// The row-major place of each value of a sparse tensor. The file gives those, or coordinates.
    pub fn sparse_places(&self, model: &ModelFile) -> Option<Vec<u64>> {
        let [_, indices] = self.dense_parts() else { return None };
        let (weight, mut numbers) = (indices.weight(model, "").ok()?, Vec::new());
        let mut chunks = weight.chunks().ok()?;
        while let Some(chunk) = chunks.next_chunk().ok()? {
            numbers.extend(chunk.as_numbers()?.into_iter().map(|number| number as u64));
        }
        if indices.dims.len() == 1 {
            return Some(numbers);
        }
        let step =
            |place: u64, (&at, &dim): (&u64, &i64)| place.checked_mul(dim.unsigned_abs())?.checked_add(at);
        let rows = numbers.chunks(self.dims.len().max(1));
        rows.map(|row| row.iter().zip(self.dims.iter()).try_fold(0, step)).collect()
    }

    /// The elements of a dense tensor of `model`. None is read yet, but a data file that is absent or short
    /// is an error already. `name` is for errors, since the tensor of a Constant has none of its own.
    pub fn weight(&self, model: &ModelFile, name: &str) -> Result<Weight, WeightError> {
        if self.is_sparse() {
            return Err(WeightError::new(name, "it is sparse"));
        }
        let dtype = self.dtype.ok_or_else(|| WeightError::new(name, "it has no dtype that is known"))?;
        let empty = Weight::new(name, dtype, &self.dims, Storage::Raw(Vec::new()))?;
        if let Some(external) = self.external() {
            return in_data_file(empty, external, model);
        }
        let message = &self.data().message;
        let (field, extents) = match raw_payload(message) {
            Some(Payload::Mark(Mark { new_weight: Some(id), .. })) => {
                let new = self.data().new_weights.get(id).or(model.new_weights.get(&id));
                let new = new.ok_or_else(|| empty.error("it belongs to another model"))?;
                // The tensor may have been given another shape since.
                let reshaped =
                    Weight { name: empty.name, dims: empty.dims, count: empty.count, ..new.clone() };
                return reshaped.expect_length(new.length());
            }
            Some(Payload::Bytes(bytes)) => (DATA_RAW, vec![Extent::in_memory(message.slice_ref(bytes))]),
            Some(mark) => (DATA_RAW, extents([mark].into_iter(), model)),
            None => {
                let field = typed_field(dtype, 0).0;
                let own = payloads(message).filter(|(number, _)| *number == field);
                (field, extents(own.map(|(_, payload)| payload), model))
            }
        };
        let length = extents.iter().map(|extent| extent.range.end - extent.range.start).sum();
        if matches!(field, DATA_RAW | DATA_FLOATS | DATA_DOUBLES) {
            return Weight { storage: Storage::Raw(extents).into(), ..empty }.expect_length(length);
        }
        if matches!(dtype, DType::Float6E2M3 | DType::Float6E3M2) {
            return Err(empty.error(format!("{dtype} is read only from `raw_data`")));
        }
        if length < typed_field(dtype, empty.count).1 {
            return Err(empty.error("it has fewer values than its shape needs"));
        }
        Ok(Weight { storage: Storage::Varints(extents).into(), ..empty })
    }
}

fn in_data_file(empty: Weight, external: &External, model: &ModelFile) -> Result<Weight, WeightError> {
    let range =
        external.range(Some(empty.length())).map_err(|problem| empty.error(format!("it {problem}")))?;
    let (files, location) = (model.data_files.clone(), external.location().to_vec());
    files.open_range(&location, &range).map_err(|problem| empty.error(problem))?;
    Ok(Weight { storage: Storage::External { files, location, range }.into(), ..empty })
}

/// Payloads that the outline holds are joined, since an unpacked field has one for each element.
fn extents<'a>(payloads: impl Iterator<Item = Payload<'a>>, model: &ModelFile) -> Vec<Extent> {
    let (mut extents, mut held) = (Vec::new(), Vec::new());
    for payload in payloads {
        match payload {
            Payload::Bytes(bytes) => held.extend(bytes),
            Payload::Mark(mark) => {
                extents.push(Extent::in_memory(Bytes::from(take(&mut held))));
                extents.push(Extent { source: model.source.clone(), range: mark.range });
            }
        }
    }
    extents.push(Extent::in_memory(held.into()));
    extents
}

impl ModelFile {
    /// The bytes of a dense tensor's elements, if they can be read, are not too many, and are whole bytes each.
    pub fn packed(&self, data: &Data) -> Option<Vec<u8>> {
        let weight = data.weight(self, "").ok()?;
        if weight.length() > MAX_PACKED || weight.dtype().bits()? % 8 != 0 {
            return None;
        }
        weight.read().ok()
    }
}
