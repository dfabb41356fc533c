//! Decides which weights are written into the model's file, and which into a data file of its own.
//!
//! [`Rewritten::with_placement`] moves all weights in or out. Without it each stays where it is, and a large
//! new weight goes out if the original had external ones, or if the file would pass 2 GiB. A stream has no
//! folder for a data file, so there new weights are always inline.

use super::{
    Data, ModelFile, Rewritten, Stored, Weight, WeightError,
    data::{ELEMENT_FIELDS, NewWeights},
    fields::*,
    header::entry,
    outline::{Kind, MAX_MESSAGE},
    splice::{Span, field, int_field, replace},
    tensors::{Found, edit_tensors},
};
use bytes::Bytes;
use foldhash::HashMap;
use itertools::Itertools;
use sha2::{Digest, Sha256};
use std::io::{self, Read, Write};

/// A smaller tensor is not moved out: the reference to it would take nearly as much room.
const MIN_EXTERNAL: u64 = 1024;
/// A weight of this many bytes starts a page on any system, so that a runtime can map it from the file.
const MIN_MAPPED: u64 = 1 << 20;
/// Windows maps files in units of 64 KiB, and no other system needs more.
const PAGE: u64 = 1 << 16;
/// The others start a cache line, which is enough for any dtype and for vector loads.
const CACHE_LINE: u64 = 64;

/// Where all weights are to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In the model's file.
    Inline,
    /// In one data file that is named after the model, aligned, and with equal weights stored once.
    /// Small tensors are inline, since runtimes need those that decide a shape while they load.
    External,
}

impl Rewritten {
    /// The same model with its weights moved, once it is written. It is an error if a data file is absent or
    /// short, or if inline weights would pass 2 GiB. External ones can only be saved to a path.
    pub fn with_placement(self, placement: Placement) -> io::Result<Self> {
        let mut new_weights = NewWeights::default();
        let outline = edit_tensors::<io::Error>(&self.model.outline, Kind::Model, &mut |found| {
            let stored = found.decode()?;
            if stored.external().is_none() {
                return Ok(None);
            }
            let inline = stored.data().with_weight(found.weight(&stored, &self.model)?)?;
            new_weights.add(&inline.new_weights);
            Ok(Some(inline.message.into()))
        })?;
        let model = self.model.with_outline(outline, &new_weights).map_err(io::Error::other)?;
        let mut placed = Self::new(model.into());
        placed.placement = Some(placement);
        if placement == Placement::Inline {
            placed.check_size()?;
        }
        Ok(placed)
    }

    /// The bytes of the weights that [`Placement::External`] moves, equal ones counted each time.
    pub fn movable_bytes(&self) -> u64 {
        let large = self.model.stored().filter(|stored| !stored.is_sparse() && is_large(stored));
        large.filter_map(Stored::raw_length).fold(0, u64::saturating_add)
    }

    fn moves_all_out(&self) -> bool {
        match self.placement {
            Some(placement) => placement == Placement::External,
            None => self.size() > MAX_MESSAGE,
        }
    }

    /// Whether weights that are inline so far may go to a data file when the model is saved.
    pub fn has_weights_to_move(&self) -> bool {
        let has_new = !self.model.new_weights.is_empty();
        self.moves_all_out() || (self.placement.is_none() && has_new && self.model.data_files.were_used())
    }

    /// Lays out the model's own data file. It also gets the tensors of the data files that `is_repacked` names.
    pub fn own_data_file(&self, is_repacked: &dyn Fn(&[u8]) -> bool) -> io::Result<OwnDataFile> {
        let model = &self.model;
        let (moves_all, moves_new) = (self.moves_all_out(), self.has_weights_to_move());
        if !moves_new && !model.external_ranges().any(|(location, _)| is_repacked(location)) {
            return Ok(OwnDataFile::default());
        }
        let mut moved = Vec::new();
        edit_tensors::<io::Error>(&model.outline, Kind::Model, &mut |found| {
            let stored = found.decode()?;
            let is_moved = match stored.external() {
                Some(external) => is_repacked(external.location()),
                None => {
                    found.may_be_external
                        && is_large(&stored)
                        && (moves_all || (moves_new && stored.is_new()))
                }
            };
            moved.push(if is_moved { Some(found.weight(&stored, model)?) } else { None });
            Ok(None)
        })?;
        Ok(OwnDataFile::lay_out(moved)?)
    }
}

fn is_large(stored: &Stored) -> bool {
    stored.followed_count().is_none() && stored.raw_length().is_some_and(|length| length >= MIN_EXTERNAL)
}

impl Found<'_> {
    fn decode(&self) -> io::Result<Stored> {
        Data::dense(Bytes::copy_from_slice(self.message)).decode().map_err(io::Error::other)
    }

    fn weight(&self, stored: &Stored, model: &ModelFile) -> Result<Weight, WeightError> {
        stored.weight(model, &String::from_utf8_lossy(self.name))
    }
}

/// The layout of a data file that is made for one model.
#[derive(Default)]
pub struct OwnDataFile {
    /// The distinct weights, each with its offset.
    weights: Vec<(u64, Weight)>,
    /// For each tensor of the model, in the order of [`edit_tensors`], its index in `weights` if it is moved.
    tensors: Vec<Option<usize>>,
}

impl OwnDataFile {
    /// Only weights that begin alike are read to their end to find the equal ones.
    fn lay_out(moved: Vec<Option<Weight>>) -> Result<Self, WeightError> {
        let lengths = moved.iter().flatten().map(Weight::length).counts();
        let beginning = |weight: &Weight| {
            let chunks = usize::from(lengths[&weight.length()] > 1);
            Ok((weight.length(), digest(weight, chunks)?))
        };
        let beginnings: Vec<_> = moved.iter().flatten().map(beginning).try_collect()?;
        let repeats = beginnings.iter().counts();
        let mut beginnings = beginnings.iter();
        let (mut file, mut by_content) = (Self::default(), HashMap::default());
        for weight in moved {
            let Some((weight, beginning)) = weight.and_then(|weight| Some((weight, beginnings.next()?)))
            else {
                file.tensors.push(None);
                continue;
            };
            let whole = if repeats[beginning] > 1 { Some(digest(&weight, usize::MAX)?) } else { None };
            let index = *by_content.entry((beginning, whole)).or_insert_with(|| file.append(weight));
            file.tensors.push(Some(index));
        }
        Ok(file)
    }

    fn append(&mut self, weight: Weight) -> usize {
        let alignment = if weight.length() >= MIN_MAPPED { PAGE } else { CACHE_LINE };
        self.weights.push((self.size().next_multiple_of(alignment), weight));
        self.weights.len() - 1
    }

    /// Whether the model needs no such file.
    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.weights.last().map_or(0, |(offset, weight)| offset + weight.length())
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut end = 0;
        for (offset, weight) in &self.weights {
            io::copy(&mut io::repeat(0).take(offset - end), out)?;
            weight.write(out)?;
            end = offset + weight.length();
        }
        Ok(())
    }

    /// The model that the file was laid out for, now referring to the file as `location`.
    /// Other entries of a moved tensor are dropped: a checksum is that of the old file.
    pub fn referring_model(&self, model: &ModelFile, location: &str) -> io::Result<Rewritten> {
        let mut tensors = self.tensors.iter();
        let outline = edit_tensors::<io::Error>(&model.outline, Kind::Model, &mut |found| {
            let Some(&Some(index)) = tensors.next() else { return Ok(None) };
            let (offset, weight) = &self.weights[index];
            let entries = [
                ("location", location.into()),
                ("offset", offset.to_string()),
                ("length", weight.length().to_string()),
            ];
            let entries =
                entries.map(|(key, value)| field(DATA_EXTERNAL, &entry(key.as_bytes(), value.as_bytes())));
            let fields = [entries.concat(), int_field(DATA_LOCATION, 1)].concat();
            Ok(Some(replace(Span::of(found.message), &ELEMENT_FIELDS, fields)))
        })?;
        let model = model.with_outline(outline, &NewWeights::default()).map_err(io::Error::other)?;
        Ok(Rewritten::new(model.into()))
    }
}

/// A hash of the weight's first so many chunks.
fn digest(weight: &Weight, most_chunks: usize) -> Result<[u8; 32], WeightError> {
    let (mut hasher, mut chunks) = (Sha256::new(), weight.chunks()?);
    for _ in 0..most_chunks {
        let Some(chunk) = chunks.next_chunk()? else { break };
        hasher.update(chunk.bytes);
    }
    Ok(hasher.finalize().into())
}
