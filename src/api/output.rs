//! What all changed models share: writing them.

use super::{Error, Model, Options};
use crate::{
    files::{
        guard::Inputs,
        rewritten::{NotSaved, save},
    },
    model::Rewritten,
};
use indicatif::ProgressBar;
use std::{io, path::Path};

/// A changed model, with the files that it was made from.
pub(super) struct Output {
    rewritten: Rewritten,
    inputs: Inputs,
}

impl Output {
    pub fn new(model: &Model, options: &Options, rewritten: Rewritten) -> Self {
        Self { rewritten, inputs: Inputs::new(model.path.as_deref(), &model.file, options.files()) }
    }

    pub fn save(self, path: &Path) -> Result<(), Error> {
        match save(&self.inputs, self.rewritten, path, &ProgressBar::hidden()) {
            Ok(_) => Ok(()),
            Err(NotSaved::Io { path, source }) => Err(Error::Io { path, source }),
            Err(refusal) => Err(Error::usage(refusal)),
        }
    }

    pub fn write(self, mut out: impl io::Write) -> io::Result<()> {
        self.rewritten.write(&mut out)
    }
}
