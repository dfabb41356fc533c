//! What all changed models share: writing them.

use super::{Model, Options};
use crate::model::Rewritten;
use std::io;

/// A changed model, with what it was made from.
pub(super) struct Output {
    pub rewritten: Rewritten,
    /// It keeps the weights within reach.
    original: Model,
    options: Options,
}

impl Output {
    pub fn new(model: &Model, options: &Options, rewritten: Rewritten) -> Self {
        Self { rewritten, original: model.clone(), options: options.clone() }
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn save(self, path: &std::path::Path) -> Result<(), super::Error> {
        use super::Error;
        use crate::files::{
            guard::Inputs,
            rewritten::{NotSaved, save},
        };
        let inputs = Inputs::new(self.original.path.as_deref(), &self.original.file, self.options.files());
        match save(&inputs, self.rewritten, path, &indicatif::ProgressBar::hidden()) {
            Ok(_) => Ok(()),
            Err(NotSaved::Io { path, source }) => Err(Error::Io { path, source }),
            Err(refusal) => Err(Error::usage(refusal)),
        }
    }

    pub fn write(self, mut out: impl io::Write) -> io::Result<()> {
        self.rewritten.write(&mut out)
    }
}
