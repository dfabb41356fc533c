//! The folder in which a model's data files are looked for, and the rule for which of them it may read.

use super::save::is_stream;
use crate::model::OUTSIDE_FOLDER;
use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// As in ONNX Runtime, a data file is named from the folder of the model's path, and with all links resolved
/// it must lie under that folder or under the folder of the resolved model. The second is how a Hugging Face
/// cache works, where the model and its data are links into one folder of blobs.
pub(super) struct Folder {
    pub path: PathBuf,
    of_resolved_model: Option<PathBuf>,
}

impl Folder {
    /// The folder of a model that is read. A stream has none.
    pub fn of_model(model: &Path) -> Option<Self> {
        if is_stream(model) {
            return None;
        }
        let of_resolved_model = fs::canonicalize(model).ok()?.parent().map(Path::to_owned);
        Some(Self { of_resolved_model, ..Self::of_output(model).ok()? })
    }

    /// The folder of a model that is to be written, and so will be no link.
    pub fn of_output(model: &Path) -> io::Result<Self> {
        Ok(Self { path: fs::canonicalize(model.with_file_name("."))?, of_resolved_model: None })
    }

    /// The resolved path of a data file that may be read. `None` is one that is absent. Nothing is opened.
    pub fn resolve(&self, location: &Path) -> io::Result<Option<PathBuf>> {
        if location.has_root() {
            return Err(io::Error::other(format!("{OUTSIDE_FOLDER}, or named by an absolute path")));
        }
        let resolved = match fs::canonicalize(self.path.join(location)) {
            Ok(resolved) => resolved,
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        if !self.of_resolved_model.iter().chain([&self.path]).any(|folder| resolved.starts_with(folder)) {
            return Err(io::Error::other(OUTSIDE_FOLDER));
        }
        if !resolved.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Some(resolved))
    }

    /// Whether a file of this name would be written inside the folder, and not through or over a link.
    pub fn can_hold(&self, location: &Path) -> bool {
        let path = self.path.join(location);
        let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
        let resolved = existing.and_then(|existing| fs::canonicalize(existing).ok());
        crate::model::is_plain_relative(location)
            && !path.is_symlink()
            && resolved.is_some_and(|resolved| resolved.starts_with(&self.path))
    }
}
