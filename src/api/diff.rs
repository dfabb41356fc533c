//! What changed between two models.

use super::{Demands, Diagnostic, Error, Model, Options, Verdict};
use crate::{
    analysis::{
        gate::{self, Effect},
        inside::Inside,
    },
    report::diff::{Compared, human, inside, json, markdown},
};
use std::{fmt, io};

/// What [`Model::diff`] found. `Display` gives the summary that the command prints.
#[must_use = "a change that breaks callers is no `Err`; look at the verdict"]
pub struct Diff(pub(crate) Compared);

impl Model {
    /// Tells what changes for the callers of this model if `new` replaces it, and where it computes something else.
    /// That reads the weights of both, a chunk at a time.
    /// The options take this model's names, and narrow the calls that count.
    pub fn diff(&self, new: &Model, options: &Options) -> Result<Diff, Error> {
        self.diff_demanding(new, options, &Demands::default())
    }

    /// [`Self::diff`], which also fails if `new` loses a demand that this model keeps.
    /// Of the demands, [`Demands::independent`] and [`Demands::padding`] count.
    pub fn diff_demanding(&self, new: &Model, options: &Options, demands: &Demands) -> Result<Diff, Error> {
        self.run(|_| {
            let options = options.read()?;
            let diff = gate::diff(&self.file, &new.file, &options, &demands.questions)
                .map_err(|error| self.blame(error))?;
            Ok(Diff(Compared {
                old: self.name.clone(),
                new: new.name.clone(),
                diff,
                inside: Inside::of(&self.file, &new.file),
                must_be_identical: false,
                in_full: options.verbose,
            }))
        })
    }
}

impl Diff {
    /// [`Verdict::Failed`] if a call that worked can now fail, or get another shape or order of outputs.
    pub fn verdict(&self) -> Verdict {
        self.0.verdict().into()
    }

    /// Lets any change of what is computed fail, like `--identical`. Absent weights then leave it undecided.
    pub fn require_identical(mut self, require_identical: bool) -> Self {
        self.0.must_be_identical = require_identical;
        self
    }

    /// Whether the two compute the same. `None` if no change is found, but not all could be compared.
    pub fn is_identical(&self) -> Option<bool> {
        self.0.inside.is_identical()
    }

    /// The changes of what is computed, in graph order and in a sentence each.
    pub fn changes_inside(&self) -> Vec<String> {
        self.0.inside.changes.iter().map(inside::describe).collect()
    }

    /// The changes that break callers, in a sentence each.
    pub fn breaking(&self) -> Vec<String> {
        let breaking = self.0.diff.changes.iter().filter(|change| change.effect == Effect::Breaks);
        breaking.map(|change| change.text.clone()).collect()
    }

    /// The errors and warnings.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.0.diff.diagnostics.iter().cloned().map(Diagnostic).collect()
    }

    /// Writes what `onnx-shapes diff --format json` prints.
    pub fn write_json(&self, mut out: impl io::Write) -> io::Result<()> {
        json::write(&mut out, &self.0)
    }

    /// Writes a comment for a pull request, as `--format markdown` does.
    pub fn write_markdown(&self, mut out: impl io::Write) -> io::Result<()> {
        markdown::write(&mut out, &self.0)
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        super::show(f, |out| human::write(out, &self.0))
    }
}

impl fmt::Debug for Diff {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Diff").field("verdict", &self.verdict()).finish_non_exhaustive()
    }
}
