//! Finds the tensors that a model keeps in other files. An absent file is ordinary, and no fault.

use super::{ModelFile, Source, Stored, proto};
use bytes::Bytes;
use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexMap;
use std::{
    io,
    ops::Range,
    path::{Component, Path},
    sync::{Arc, OnceLock},
};

/// Further faults are left out.
const MAX_FAULTS: usize = 4;

/// A file, and a range of it.
type Place = (Vec<u8>, Range<u64>);

#[derive(Clone, Default)]
pub(super) struct SmallTensors {
    /// Their bytes, by file and place.
    bytes: Arc<HashMap<Place, Bytes>>,
    /// For the rare rewrite that has to read a larger one.
    reopen: Option<Arc<Reopen>>,
}

type Reopen = dyn Fn(&str) -> io::Result<Option<Arc<dyn Source>>> + Send + Sync;

/// Opens a file by the name that the model has for it. `None` is a file that is absent.
type Open<'a> = &'a dyn Fn(&str) -> io::Result<Option<Arc<dyn Source>>>;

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

    fn entry(&self, key: &str) -> Option<&[u8]> {
        self.entries.iter().find(|entry| entry.key() == key.as_bytes()).map(proto::Entry::value)
    }

    /// Its place in the file. `needed` is its length, if the dtype and shape give one.
    pub fn span(&self, needed: Option<u64>) -> Result<Range<u64>, String> {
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

/// Only the text of the path counts. Links may lead anywhere, as they do in a download cache.
pub fn stays_inside(location: &Path) -> bool {
    location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl ModelFile {
    /// Gives the small tensors their bytes, and notes why some files were not used.
    pub fn link_external(&mut self, open: Open) {
        let mut by_file = IndexMap::<_, Vec<_>, RandomState>::default();
        for (stored, external) in self.stored().flat_map(Stored::external_parts) {
            by_file.entry(external.location()).or_default().push((stored, external));
        }
        by_file.sort_keys();
        let (mut small, mut faults) = (HashMap::default(), Vec::new());
        for (location, tensors) in by_file {
            let name = String::from_utf8_lossy(location);
            match self.read_small(open, &name, &tensors) {
                Ok(read) => {
                    small.extend(read.into_iter().map(|(span, bytes)| ((location.to_vec(), span), bytes)))
                }
                Err(problem) => faults.push(format!("the data file `{name}` is not read: {problem}")),
            }
        }
        faults.truncate(MAX_FAULTS);
        self.link(SmallTensors { bytes: small.into(), reopen: None }, faults);
    }

    /// The same, and keeps the means to open the files again.
    #[cfg(not(target_family = "wasm"))]
    pub fn link_and_keep(&mut self, open: Arc<Reopen>) {
        self.link_external(&*open);
        self.small_external.reopen = Some(open);
    }

    /// The file of a tensor's data and its place there, if the files are at hand and sound.
    pub(super) fn find_external(
        &self,
        external: &External,
        length: u64,
    ) -> Option<(Arc<dyn Source>, Range<u64>)> {
        let location =
            std::str::from_utf8(external.location()).ok().filter(|name| stays_inside(Path::new(name)))?;
        let open = self.small_external.reopen.as_ref().filter(|_| self.data_faults.is_empty())?;
        Some((open(location).ok()??, external.span(Some(length)).ok()?))
    }

    /// For a model that is made from `other`.
    pub(super) fn link_like(&mut self, other: &Self) {
        self.link(other.small_external.clone(), other.data_faults.clone());
    }

    fn link(&mut self, small: SmallTensors, faults: Vec<String>) {
        for (stored, external) in self.stored().flat_map(Stored::external_parts) {
            let place = external.span(stored.raw_length()).map(|span| (external.location().to_vec(), span));
            if let Some(bytes) = place.ok().and_then(|place| small.bytes.get(&place)) {
                let _ = external.bytes.set(bytes.clone());
            }
        }
        (self.small_external, self.data_faults) = (small, faults);
    }

    /// One tensor that does not fit discredits the whole file: it may be a Git LFS pointer, whose
    /// text would pass for the elements of the first few.
    fn read_small(
        &self,
        open: Open,
        location: &str,
        tensors: &[(&Stored, &External)],
    ) -> Result<Vec<(Range<u64>, Bytes)>, String> {
        if !stays_inside(Path::new(location)) {
            return Err("it is outside the model's folder".into());
        }
        let Some(file) = open(location).map_err(|error| error.to_string())? else { return Ok(Vec::new()) };
        let (length, mut small) = (file.size(), Vec::new());
        for &(stored, external) in tensors {
            let name = &self[stored.name];
            let span = external.span(stored.raw_length()).map_err(|problem| format!("`{name}` {problem}"))?;
            if span.end > length {
                return Err(format!(
                    "it has {length} bytes, but `{name}` ends at {}; is it cut off, or a Git LFS pointer?",
                    span.end
                ));
            }
            if let Some(needed) = stored.followed_count().and(stored.raw_length()) {
                let mut bytes = vec![0; needed as usize];
                file.read_at(span.start, &mut bytes).map_err(|error| error.to_string())?;
                small.push((span, bytes.into()));
            }
        }
        Ok(small)
    }
}
