//! The one guard against writing over a file that a call reads, or that its model refers to.

use super::weights::Usage;
use crate::model::ModelFile;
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
    pub(super) weights: Usage,
    /// Rules, contracts and the like.
    others: Vec<PathBuf>,
}

impl Inputs {
    pub fn new(path: Option<&Path>, model: &ModelFile, others: Vec<PathBuf>) -> Self {
        Self { model: path.map(Path::to_path_buf), weights: Usage::of(model), others }
    }

    /// Where the model's weights are looked for. Links are not resolved: in a cache of links, the
    /// data is beside the link.
    pub(super) fn folder(&self) -> Option<&Path> {
        self.model.as_deref()?.parent()
    }

    /// Refuses an output that is any of the files.
    pub fn protect(&self, output: &Path) -> Result<(), Overwritten> {
        refuse(output, "is the model", self.model.iter().any(|model| is_same(model, output)))?;
        self.protect_all_but_model(output)
    }

    /// For an output that is a model, and so may take the place of the old one.
    pub fn protect_all_but_model(&self, output: &Path) -> Result<(), Overwritten> {
        refuse(output, "is an input", self.others.iter().any(|other| is_same(other, output)))?;
        // A model behind a link may be loaded by either path.
        let resolved = self.model.as_ref().and_then(|model| fs::canonicalize(model).ok());
        let folders = [self.folder(), resolved.as_deref().and_then(Path::parent)];
        let mut weights = self.weights.names().filter(|name| name.file_name().is_some());
        let is_at =
            |name: &PathBuf| folders.iter().flatten().any(|folder| is_same(&folder.join(name), output));
        refuse(output, "holds the model's weights", weights.clone().any(is_at))?;
        // A stream has no folder, and a copy of the model looks beside itself.
        refuse(output, "is named like the model's weights", weights.any(|name| output.ends_with(name)))
    }
}

fn refuse(output: &Path, role: &'static str, is_refused: bool) -> Result<(), Overwritten> {
    if is_refused { Err(Overwritten { path: output.into(), role }) } else { Ok(()) }
}

/// Whether both are one regular file, by whatever links. A pipe must not be opened to find out.
pub(super) fn is_same(a: &Path, b: &Path) -> bool {
    // A file that may not be read cannot be opened, but can be replaced.
    let by_path = || fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b));
    b.is_file() && a.is_file() && same_file::is_same_file(a, b).unwrap_or_else(|_| by_path())
}
