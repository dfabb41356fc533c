//! What every method that makes a model returns.

use super::{Diagnostic, Error, Model, Options};
use crate::{
    infer, model,
    report::rewrite::{notes, write_human, write_json},
    rewrite::{
        driver::{self, Declined, Transform, Verified},
        summary,
    },
};
use std::{fmt, io};

/// A new model that has passed all checks, ready to be written. `Display` gives its summary.
#[must_use = "nothing is written until `save` or `write` is called"]
pub struct Rewritten {
    pub(crate) model: model::Rewritten,
    summary: Summary,
    diagnostics: Vec<Diagnostic>,
    /// Keeps the files of the weights open.
    pub(super) original: Model,
    options: Options,
}

/// What a rewrite changed. `Display` gives the text that the command prints.
#[derive(Clone)]
pub struct Summary(pub(crate) std::sync::Arc<summary::Summary>);

impl Model {
    /// Runs the transforms under the driver. `options` are those that `flags` were read from.
    pub(super) fn run_transforms(
        &self,
        steps: &[&dyn Transform],
        flags: &infer::Options,
        options: &Options,
    ) -> Result<Rewritten, Error> {
        let public = |findings: Vec<_>| findings.into_iter().map(Diagnostic).collect();
        match driver::run(&self.file, steps, flags) {
            Ok(Verified { model, summary, warnings }) => Ok(Rewritten {
                model,
                summary: Summary(summary.into()),
                diagnostics: public(warnings),
                original: self.clone(),
                options: options.clone(),
            }),
            Err(Declined::Usage(error)) => Err(self.blame(error)),
            Err(Declined::Forbidden(findings)) => Err(Error::Invalid(public(findings))),
            Err(Declined::Undecided(findings)) => Err(Error::Undecided(public(findings))),
        }
    }

    /// Runs one transform with these options.
    pub(super) fn rewrite(&self, options: &Options, step: impl Transform + Sync) -> Result<Rewritten, Error> {
        self.run(|_| self.run_transforms(&[&step], &options.read()?, options))
    }
}

impl Rewritten {
    /// The same model with its weights moved, once it is written.
    pub(super) fn with_placement(mut self, placement: model::Placement) -> Result<Self, Error> {
        self.model = self
            .model
            .with_placement(placement)
            .map_err(|error| self.original.blame(infer::UsageError(error.to_string())))?;
        if let Some(summary) = std::sync::Arc::get_mut(&mut self.summary.0) {
            summary.describe_placement(&self.model, placement);
        }
        Ok(self)
    }

    /// The warnings about the original.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.clone()
    }

    /// What changed.
    pub fn summary(&self) -> Summary {
        self.summary.clone()
    }

    /// Writes what the command prints with `--format json`.
    pub fn write_json(&self, out: impl io::Write) -> io::Result<()> {
        self.summary.write_json(out)
    }

    /// Writes a file, whole or not at all. It may be the model's own, but no other that was read.
    /// External weights are copied to its folder, unless a different file has their name there.
    #[cfg(not(target_family = "wasm"))]
    pub fn save(self, path: impl AsRef<std::path::Path>) -> Result<(), Error> {
        self.save_with_progress(path.as_ref(), &indicatif::ProgressBar::hidden()).map(drop)
    }

    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn save_with_progress(
        self,
        path: &std::path::Path,
        bar: &indicatif::ProgressBar,
    ) -> Result<crate::files::rewritten::Weights, Error> {
        use crate::files::rewritten::{NotSaved, save};
        let inputs = self.original.inputs(&self.options);
        save(&inputs, self.model, path, bar).map_err(|error| match error {
            NotSaved::Io { path, source } => Error::Io { path, source },
            refusal => Error::usage(refusal),
        })
    }

    /// Writes the bytes of the model. External weights stay where they are.
    pub fn write(self, mut out: impl io::Write) -> io::Result<()> {
        self.model.write(&mut out)
    }
}

impl Summary {
    /// What a user should know besides the change that was asked for, in a sentence each.
    pub fn notes(&self) -> Vec<String> {
        notes(&self.0).concat()
    }

    /// Writes what the command prints with `--format json`.
    pub fn write_json(&self, out: impl io::Write) -> io::Result<()> {
        write_json(out, &self.0)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        super::show(f, |out| write_human(out, &self.0))
    }
}

impl fmt::Debug for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Summary").field("notes", &self.notes()).finish_non_exhaustive()
    }
}

impl fmt::Display for Rewritten {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.summary.fmt(f)
    }
}

impl fmt::Debug for Rewritten {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Rewritten").field("diagnostics", &self.diagnostics).finish_non_exhaustive()
    }
}
