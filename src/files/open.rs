//! Opens a model, and its files of external data, by path.

use crate::model::{LoadError, ModelFile, Source};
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
        let mut model = Self::read(source(path)?)?;
        // Links are not resolved: in a cache of links, the data is beside the link.
        if let Some(folder) = path.parent().map(Path::to_owned) {
            model.link_and_keep(Arc::new(move |location| {
                Some(folder.join(location))
                    .filter(|path| path.is_file())
                    .map(|path| source(&path))
                    .transpose()
            }));
        }
        Ok(model)
    }
}
