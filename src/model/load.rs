//! Getting a file's bytes without reading them.

use super::{LoadError, ModelFile, decode};
use bytes::Bytes;
use std::{fs::File, io::Read, path::Path};

impl ModelFile {
    pub fn open(path: &Path) -> Result<Self, LoadError> {
        Ok(Self { file: None, ..Self::open_to_copy(path)? })
    }

    /// Keeps the file open, so that its weights can be copied without touching the map.
    pub fn open_to_copy(path: &Path) -> Result<Self, LoadError> {
        if path.is_dir() {
            return Err(LoadError::Invalid("this is a folder; name the .onnx file in it".into()));
        }
        let file = File::open(path)?;
        let mut model = Self::from_bytes(map(&file)?)?;
        model.file = file.metadata()?.is_file().then_some(file);
        // Links are not resolved: in a cache of links, the data is beside the link.
        model.folder = path.parent().map(Path::to_path_buf);
        model.data_faults = path.parent().map(|folder| model.link_external(folder)).unwrap_or_default();
        Ok(model)
    }

    pub fn from_bytes(bytes: Bytes) -> Result<Self, LoadError> {
        decode::model(bytes.clone()).map_err(|problem| problem.explain(&bytes))
    }
}

/// Maps a regular file. A pipe cannot be mapped and is read.
#[allow(unsafe_code)]
pub(super) fn map(mut file: &File) -> std::io::Result<Bytes> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        return Ok(bytes.into());
    }
    // SAFETY: the map is only read. It is sound unless another process rewrites the file in place
    // meanwhile, which no reader of a mapped file can rule out.
    let map = unsafe { memmap2::Mmap::map(file)? };
    // A file this large is mostly weights, which read-ahead would pull in from disk.
    #[cfg(unix)]
    if metadata.len() > 32 << 20 {
        let _ = map.advise(memmap2::Advice::Random);
    }
    Ok(Bytes::from_owner(map))
}
