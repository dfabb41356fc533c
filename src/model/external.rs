//! Finds the tensors that a model keeps in data files. An absent file is ordinary, and no fault.

use super::{ModelFile, Source, Stored, proto};
use bytes::Bytes;
use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexMap;
use itertools::Itertools;
use std::{
    io,
    ops::Range,
    path::{Component, Path},
    sync::{Arc, OnceLock},
};

/// Further faults are left out.
const MAX_FAULTS: usize = 4;
/// Why a data file is not opened, whether its name or a link leads there.
pub const OUTSIDE_FOLDER: &str = "it is outside the model's folder";

/// Opens a data file by the name that the model has for it. `None` is a file that is absent.
/// An opener must refuse a file that the model may not read.
pub type Opener = dyn Fn(&str) -> io::Result<Option<Arc<dyn Source>>> + Send + Sync;

/// What is known of the data files of a model that was read. The models that are made from it share this.
#[derive(Default)]
pub(super) struct DataFiles {
    /// `None` for a model that came without a folder.
    opener: Option<Box<Opener>>,
    by_location: HashMap<Vec<u8>, DataFile>,
}

enum DataFile {
    /// The bytes of the tensors that are small enough to be followed, by their ranges.
    Sound(HashMap<Range<u64>, Bytes>),
    Absent,
    /// Why none of the file is read.
    Faulty(String),
}

/// Where the model says that a tensor's data is.
pub(super) struct External {
    entries: Vec<proto::Entry>,
    /// Set for a small tensor, once its file has passed the checks.
    pub bytes: OnceLock<Bytes>,
}

impl External {
    pub fn new(entries: Vec<proto::Entry>) -> Self {
        Self { entries, bytes: OnceLock::new() }
    }

    /// The file, as the model names it.
    pub fn location(&self) -> &[u8] {
        self.entry("location").unwrap_or_default()
    }

    /// As in ONNX Runtime, the last entry of a key counts.
    fn entry(&self, key: &str) -> Option<&[u8]> {
        self.entries.iter().rfind(|entry| entry.key() == key.as_bytes()).map(proto::Entry::value)
    }

    /// The tensor's bytes in the file. `needed` is their number, if the dtype and shape give one.
    pub fn range(&self, needed: Option<u64>) -> Result<Range<u64>, String> {
        let number = |key: &str| {
            let parse = |text| String::from_utf8_lossy(text).trim().parse::<u64>();
            self.entry(key).map(parse).transpose().map_err(|_| format!("has an invalid {key}"))
        };
        let start = number("offset")?.unwrap_or(0);
        match (number("length")?.filter(|&length| length > 0), needed) {
            (Some(length), Some(needed)) if length != needed => {
                Err(format!("has a length of {length} bytes, but needs {needed}"))
            }
            (length, needed) => Ok(start..start.saturating_add(length.or(needed).unwrap_or(0))),
        }
    }
}

/// Whether a path has neither a root nor `..`. Links on the way may still lead anywhere.
pub fn is_plain_relative(location: &Path) -> bool {
    location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl DataFiles {
    /// Whether the model that was read has external data.
    pub fn were_used(&self) -> bool {
        !self.by_location.is_empty()
    }

    fn open(&self, location: &str) -> Result<Option<Arc<dyn Source>>, String> {
        let file = match &self.opener {
            Some(open) => open(location).map_err(|error| error.to_string())?,
            None => None,
        };
        if file.is_none() && !is_plain_relative(Path::new(location)) {
            return Err(OUTSIDE_FOLDER.into());
        }
        Ok(file)
    }

    /// Opens a sound file that has this range. The error continues a sentence about a tensor.
    pub fn open_range(&self, location: &[u8], range: &Range<u64>) -> Result<Arc<dyn Source>, String> {
        let name = String::from_utf8_lossy(location);
        let file = match self.by_location.get(location) {
            Some(DataFile::Faulty(problem)) => Err(problem.clone()),
            _ => self.open(&name),
        };
        match file {
            Ok(Some(file)) if range.end <= file.size() => Ok(file),
            Ok(Some(file)) => {
                Err(format!("it ends at {}, but its data file `{name}` has {} bytes", range.end, file.size()))
            }
            Ok(None) if self.opener.is_none() => {
                Err(format!("the model came without a path, so its data file `{name}` cannot be found"))
            }
            Ok(None) => Err(format!("its data file `{name}` is absent")),
            Err(problem) => Err(format!("its data file `{name}` is not read: {problem}")),
        }
    }
}

impl ModelFile {
    /// Checks the data files, reads the small tensors in them, and keeps the means to read the others.
    pub(super) fn open_data_files(&mut self, opener: Option<Box<Opener>>) {
        let mut by_location = HashMap::<_, Vec<_>>::default();
        for (stored, external) in self.external_tensors() {
            by_location.entry(external.location()).or_default().push((stored, external));
        }
        let mut files = DataFiles { opener, by_location: HashMap::default() };
        // A tensor without a location is malformed, and is reported as that.
        for (location, tensors) in by_location.into_iter().filter(|(location, _)| !location.is_empty()) {
            let file = match files.open(&String::from_utf8_lossy(location)) {
                Ok(Some(file)) => {
                    self.read_small(&*file, &tensors).map_or_else(DataFile::Faulty, DataFile::Sound)
                }
                Ok(None) => DataFile::Absent,
                Err(problem) => DataFile::Faulty(problem),
            };
            files.by_location.insert(location.to_vec(), file);
        }
        self.link(files.into());
    }

    /// Gives the small tensors their bytes, and notes what is wrong with the files that this model uses.
    pub(super) fn link(&mut self, files: Arc<DataFiles>) {
        let mut faults = IndexMap::<_, _, RandomState>::default();
        for (stored, external) in self.external_tensors() {
            match files.by_location.get(external.location()) {
                Some(DataFile::Sound(small)) => {
                    if let Some(bytes) = external.range(stored.raw_length()).ok().and_then(|x| small.get(&x))
                    {
                        external.bytes.get_or_init(|| bytes.clone());
                    }
                }
                Some(DataFile::Faulty(problem)) => _ = faults.insert(external.location(), problem),
                Some(DataFile::Absent) | None => {}
            }
        }
        let describe = |(location, problem)| {
            format!("the data file `{}` is not read: {problem}", String::from_utf8_lossy(location))
        };
        self.data_faults = faults.into_iter().sorted().take(MAX_FAULTS).map(describe).collect();
        self.data_files = files;
    }

    /// One tensor that does not fit discredits the whole file: it may be a Git LFS pointer, whose
    /// text would pass for the elements of the first few.
    fn read_small(
        &self,
        file: &dyn Source,
        tensors: &[(&Stored, &External)],
    ) -> Result<HashMap<Range<u64>, Bytes>, String> {
        let (length, mut small) = (file.size(), HashMap::default());
        for &(stored, external) in tensors {
            let name = &self[stored.name];
            let range =
                external.range(stored.raw_length()).map_err(|problem| format!("`{name}` {problem}"))?;
            if range.end > length {
                return Err(format!(
                    "it has {length} bytes, but `{name}` ends at {}; is it cut off, or a Git LFS pointer?",
                    range.end
                ));
            }
            if let Some(needed) = stored.followed_count().and(stored.raw_length()) {
                let mut bytes = vec![0; needed as usize];
                file.read_at(range.start, &mut bytes).map_err(|error| error.to_string())?;
                small.insert(range, bytes.into());
            }
        }
        Ok(small)
    }

    fn external_tensors(&self) -> impl Iterator<Item = (&Stored, &External)> {
        self.stored().flat_map(Stored::dense_parts).filter_map(|part| Some((part, part.external()?)))
    }

    /// The data file and the range of each external tensor. `None` is a range that cannot be told.
    pub fn external_ranges(&self) -> impl Iterator<Item = (&[u8], Option<Range<u64>>)> {
        self.external_tensors().map(|(stored, external)| {
            (external.location(), stored.raw_length().and_then(|needed| external.range(Some(needed)).ok()))
        })
    }

    /// The external tensors whose data file was not found, each with the name of that file.
    pub fn absent_tensors(&self) -> impl Iterator<Item = (&Stored, &[u8])> {
        let located = self.external_tensors().map(|(stored, external)| (stored, external.location()));
        located.filter(|(_, location)| {
            matches!(self.data_files.by_location.get(*location), Some(DataFile::Absent))
        })
    }

    /// Whether there was anywhere to look for data files. A model from a stream or from bytes has no folder.
    pub fn has_folder(&self) -> bool {
        self.data_files.opener.is_some()
    }

    /// A data file, if it is there and the model may read it.
    pub fn open_data_file(&self, location: &str) -> Option<Arc<dyn Source>> {
        self.data_files.open(location).ok().flatten()
    }
}
