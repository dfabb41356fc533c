//! The one guard against writing over a file that a call reads, or that its model refers to.

use super::folder::Folder;
use crate::model::{ModelFile, Usage};
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
#[error("{} {role}, and would be overwritten", path.display())]
pub struct Overwritten {
    path: PathBuf,
    role: &'static str,
}

/// The files behind a result.
pub struct Inputs {
    /// `None` for a model that came as bytes.
    model: Option<PathBuf>,
    /// Where the model's data files are looked for.
    pub(super) folder: Option<Folder>,
    pub(super) weights: Usage,
    /// Rules, contracts and the like.
    others: Vec<PathBuf>,
}

impl Inputs {
    pub fn new(path: Option<&Path>, model: &ModelFile, others: Vec<PathBuf>) -> Self {
        let folder = path.and_then(Folder::of_model);
        Self { model: path.map(Path::to_path_buf), folder, weights: Usage::of(model), others }
    }

    pub fn and(mut self, others: impl IntoIterator<Item = PathBuf>) -> Self {
        self.others.extend(others);
        self
    }

    /// Refuses an output that is any of the files.
    pub fn protect(&self, output: &Path) -> Result<(), Overwritten> {
        if self.is_model(output) {
            return Err(Overwritten { path: output.into(), role: "is the model" });
        }
        self.protect_all_but_model(output)
    }

    /// For an output that is a model, and so may take the place of the old one.
    pub(super) fn protect_all_but_model(&self, output: &Path) -> Result<(), Overwritten> {
        let role = if self.is_other(output) {
            "is an input"
        } else if self.is_data_file(output) {
            "holds the model's weights"
        } else if self.data_names().any(|name| output.ends_with(name)) {
            // A stream has no folder, and a copy of the model looks beside itself.
            "is named like the model's weights"
        } else {
            return Ok(());
        };
        Err(Overwritten { path: output.into(), role })
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        self.is_model(path) || self.is_other(path) || self.is_data_file(path)
    }

    pub(super) fn is_model(&self, path: &Path) -> bool {
        self.model.as_ref().is_some_and(|model| is_same(model, path))
    }

    fn is_other(&self, path: &Path) -> bool {
        self.others.iter().any(|other| is_same(other, path))
    }

    fn is_data_file(&self, path: &Path) -> bool {
        // A model behind a link may be loaded by either path.
        let resolved = self.model.as_ref().and_then(|model| fs::canonicalize(model).ok());
        let mut folders = self.model.iter().chain(&resolved).filter_map(|model| model.parent());
        folders.any(|folder| self.data_names().any(|name| is_same(&folder.join(name), path)))
    }

    fn data_names(&self) -> impl Iterator<Item = &PathBuf> {
        self.weights.names().filter(|name| name.file_name().is_some())
    }

    /// The metadata of the model's file and of its data files. No output is open to more readers than they are.
    pub(super) fn sources(&self) -> Vec<fs::Metadata> {
        let resolve = |name: &PathBuf| self.folder.as_ref()?.resolve(name).ok().flatten();
        let paths = self.model.iter().cloned().chain(self.weights.names().filter_map(resolve));
        paths.filter_map(|path| fs::metadata(path).ok()).filter(fs::Metadata::is_file).collect()
    }
}

/// Whether both are one regular file, by whatever links. Neither is opened.
#[cfg(unix)]
pub(super) fn is_same(a: &Path, b: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path| fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|x| (x.dev(), x.ino()));
    identity(b).is_some_and(|b| identity(a) == Some(b))
}

/// Whether both are one regular file, by whatever links.
#[cfg(not(unix))]
pub(super) fn is_same(a: &Path, b: &Path) -> bool {
    // A file that may not be read cannot be opened, but can be replaced.
    let by_path = || fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b));
    b.is_file() && a.is_file() && same_file::is_same_file(a, b).unwrap_or_else(|_| by_path())
}
