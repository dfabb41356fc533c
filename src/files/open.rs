//! Opens a model, and its files of external data, by path.

use super::folder::Folder;
use crate::model::{LoadError, ModelFile, Opener, Source};
use bytes::Bytes;
use foldhash::HashMap;
use std::{
    fs::{File, Metadata},
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

/// What tells that a file has been written to.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), modified: metadata.modified().ok() }
    }
}

struct OpenFile {
    /// Threads that write one model share its position.
    file: Mutex<File>,
    /// The file as it was when the model was read. Weights of a later state would not belong to the graph.
    stamp: Stamp,
}

impl Source for OpenFile {
    fn size(&self) -> u64 {
        self.stamp.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        let read = file.read_exact(buffer);
        if Stamp::of(&file.metadata()?) != self.stamp {
            return Err(io::Error::other("it has changed since it was opened"));
        }
        read
    }
}

/// A pipe has no ranges, and is read whole.
fn source(path: &Path) -> io::Result<Arc<dyn Source>> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        return Ok(Arc::new(OpenFile { file: file.into(), stamp: Stamp::of(&metadata) }));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Arc::new(Bytes::from(bytes)))
}

impl ModelFile {
    pub fn open(path: &Path) -> Result<Self, LoadError> {
        if path.is_dir() {
            return Err(LoadError::Invalid("this is a folder; name the .onnx file in it".into()));
        }
        Self::read(source(path)?, Folder::of_model(path).map(opener))
    }
}

/// The only way in which a data file is opened.
fn opener(folder: Folder) -> Box<Opener> {
    let first_stamps = Mutex::new(HashMap::default());
    Box::new(move |location| {
        let Some(path) = folder.resolve(location.as_ref())? else { return Ok(None) };
        let file = File::open(&path)?;
        let current = Stamp::of(&file.metadata()?);
        let stamp =
            *first_stamps.lock().unwrap_or_else(PoisonError::into_inner).entry(path).or_insert(current);
        Ok(Some(Arc::new(OpenFile { file: file.into(), stamp })))
    })
}
