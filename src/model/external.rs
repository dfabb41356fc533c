//! Finds the tensors that a model keeps in other files. An absent file is ordinary, and no fault.

use super::{ModelFile, Stored, load, proto};
use bytes::Bytes;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::{
    fs::{self, File},
    ops::Range,
    path::{Component, Path},
    sync::OnceLock,
};

/// Further faults are left out.
const MAX_FAULTS: usize = 4;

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
    fn span(&self, needed: Option<u64>) -> Result<Range<u64>, String> {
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
    /// Gives the small tensors their bytes. Returns why some files were not used.
    pub(super) fn link_external(&self, folder: &Path) -> Vec<String> {
        let mut by_file = IndexMap::<_, Vec<_>, RandomState>::default();
        for (stored, external) in self.stored().flat_map(Stored::external_parts) {
            by_file.entry(external.location()).or_default().push((stored, external));
        }
        by_file.sort_keys();
        let link = |(location, tensors): (&[u8], Vec<_>)| {
            let location = String::from_utf8_lossy(location);
            let problem = self.link_file(folder, Path::new(&*location), &tensors).err()?;
            Some(format!("the data file `{location}` is not read: {problem}"))
        };
        let mut faults: Vec<_> = by_file.into_iter().filter_map(link).collect();
        faults.truncate(MAX_FAULTS);
        faults
    }

    /// One tensor that does not fit discredits the whole file: it may be a Git LFS pointer, whose
    /// text would pass for the elements of the first few.
    fn link_file(
        &self,
        folder: &Path,
        location: &Path,
        tensors: &[(&Stored, &External)],
    ) -> Result<(), String> {
        if !stays_inside(location) {
            return Err("it is outside the model's folder".into());
        }
        let path = folder.join(location);
        let Some(length) = fs::metadata(&path).ok().filter(fs::Metadata::is_file).map(|file| file.len())
        else {
            return Ok(());
        };
        let mut small = Vec::new();
        for &(stored, external) in tensors {
            let name = &self[stored.name];
            let span = external.span(stored.raw_length()).map_err(|problem| format!("`{name}` {problem}"))?;
            if span.end > length {
                return Err(format!(
                    "it has {length} bytes, but `{name}` ends at {}; is it cut off, or a Git LFS pointer?",
                    span.end
                ));
            }
            small.extend(stored.followed_count().map(|_| (external, span.start as usize..span.end as usize)));
        }
        if !small.is_empty() {
            let file =
                File::open(path).and_then(|file| load::map(&file)).map_err(|error| error.to_string())?;
            for (external, span) in small.into_iter().filter(|(_, span)| span.end <= file.len()) {
                let _ = external.bytes.set(file.slice(span));
            }
        }
        Ok(())
    }
}
