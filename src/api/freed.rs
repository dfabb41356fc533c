//! A model whose baked-in sizes are dynamic.

use super::{Diagnostic, Error, Model, Options, output::Output};
use crate::{
    report::free::{write_human, write_json},
    rewrite::free::{Freeing, Request, Summary, free},
};
use std::{fmt, io};

/// Which axes [`Model::free`] makes dynamic. By default, axis 0 of every input becomes `batch`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Free {
    name: Option<String>,
    axes: Vec<String>,
}

impl Free {
    /// Gives the batch another name, like `--name`.
    pub fn name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Frees this axis, like `--axis`. It is the batch if it gets that name. Then inputs that are
    /// not named are shared by all samples. A `*` in the input's name matches any text.
    pub fn axis(mut self, input: &str, axis: i64, name: &str) -> Self {
        self.axes.push(format!("{input}:{axis}={name}"));
        self
    }
}

/// What [`Model::free`] made, ready to be written. `Display` gives what the command prints.
#[must_use = "nothing is written until `save` or `write` is called"]
pub struct Freed {
    pub(super) output: Output,
    diagnostics: Vec<Diagnostic>,
    summary: Summary,
}

impl Model {
    /// Makes a model that takes any batch, and gives each sample the result that it got alone.
    /// What the options say of a freed size is for the new model: `dim("batch", 8)` makes it static again.
    ///
    /// Nodes that are in the way give [`Error::Invalid`], with a diagnostic for each.
    pub fn free(&self, options: &Options, axes: &Free) -> Result<Freed, Error> {
        let request =
            Request::new(axes.name.as_deref().unwrap_or("batch"), &axes.axes).map_err(Error::usage)?;
        self.run(|_| {
            match free(&self.file, &options.read()?, &request).map_err(|error| self.blame(error))? {
                Freeing::Refused(inference) => Err(Error::Invalid(Diagnostic::all(&inference))),
                Freeing::Done(inference, done) => {
                    let ((rewritten, summary), diagnostics) = (*done, Diagnostic::all(&inference));
                    Ok(Freed { output: Output::new(self, options, rewritten), diagnostics, summary })
                }
            }
        })
    }
}

impl Freed {
    /// The warnings about the original.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.clone()
    }

    /// Writes what the command prints with `--format json`.
    pub fn write_json(&self, out: impl io::Write) -> io::Result<()> {
        write_json(out, &self.summary)
    }

    /// Writes a file, as [`Annotated::save`](super::Annotated::save) does.
    #[cfg(not(target_family = "wasm"))]
    pub fn save(self, path: impl AsRef<std::path::Path>) -> Result<(), Error> {
        self.output.save(path.as_ref())
    }

    /// Writes the bytes of the model. External weights stay where they are.
    pub fn write(self, out: impl io::Write) -> io::Result<()> {
        self.output.write(out)
    }
}

impl fmt::Display for Freed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        super::show(f, |out| write_human(out, &self.summary))
    }
}

impl fmt::Debug for Freed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Freed").field("diagnostics", &self.diagnostics).finish_non_exhaustive()
    }
}
