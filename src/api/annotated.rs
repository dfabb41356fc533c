//! A model with its shapes stored in it.

use super::{Diagnostic, Error, output::Output};
use std::{fmt, io, path::Path};

/// What [`Model::annotate`](super::Model::annotate) made, ready to be written.
#[must_use = "nothing is written until `save` or `write` is called"]
pub struct Annotated {
    pub(super) output: Output,
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl Annotated {
    /// The warnings.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.clone()
    }

    /// Writes a file, whole or not at all. It may be the model's own, but no other that was read.
    /// External weights are copied to its folder, unless a different file has their name there.
    #[cfg(not(target_family = "wasm"))]
    pub fn save(self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.output.save(path.as_ref())
    }

    /// Writes the bytes of the model. External weights stay where they are.
    pub fn write(self, out: impl io::Write) -> io::Result<()> {
        self.output.write(out)
    }
}

impl fmt::Debug for Annotated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Annotated").field("diagnostics", &self.diagnostics).finish_non_exhaustive()
    }
}
