//! Opens a model, and its files of external data, by path.

use super::folder::Folder;
use crate::model::{LoadError, ModelFile, Opener, Source};
use bytes::Bytes;
use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

struct OpenFile {
    /// Threads that write one model share its position.
    file: Mutex<File>,
    size: u64,
}

impl Source for OpenFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }
}

/// A pipe has no ranges, and is read whole.
fn source(path: &Path) -> io::Result<Arc<dyn Source>> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        return Ok(Arc::new(OpenFile { file: file.into(), size: metadata.len() }));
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
    Box::new(move |location| folder.resolve(location.as_ref())?.map(|path| source(&path)).transpose())
}
