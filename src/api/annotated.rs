//! A model with its shapes stored in it.

use super::{Diagnostic, Error};
use crate::{
    files::save,
    model::{ModelFile, Rewritten},
    rewrite::annotate::external,
};
use std::{fmt, io, path::Path, sync::Arc};

/// What [`Model::annotate`](super::Model::annotate) made, ready to be written.
#[must_use = "nothing is written until `save` or `write` is called"]
pub struct Annotated {
    pub(super) model: Arc<ModelFile>,
    pub(super) rewritten: Rewritten,
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl Annotated {
    /// The warnings.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.clone()
    }

    /// Writes a file, whole or not at all. It may be the model's own. A place from which the copy
    /// would not find the model's external weights is refused.
    pub fn save(self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        external::check(&self.model, Some(path)).map_err(Error::usage)?;
        // Windows does not replace a file that is mapped, so the map must end with the writing.
        save::replace(path, move |out| self.write(out))
            .map_err(|source| Error::Io { path: path.into(), source })
    }

    /// Writes the bytes of the model. External weights stay where they are.
    pub fn write(self, mut out: impl io::Write) -> io::Result<()> {
        self.rewritten.write(&mut out)
    }
}

impl fmt::Debug for Annotated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Annotated").field("diagnostics", &self.diagnostics).finish_non_exhaustive()
    }
}
