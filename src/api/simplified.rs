//! A simpler model, or a part of one.

use super::{Diagnostic, Error, Model, Options, output::Output};
use crate::{
    infer::{self, UsageError},
    report::rewrite::{write_human, write_json},
    rewrite::{
        cut::{Ends, cut},
        simplify::{Settings, Simplification, simplify},
        summary::Summary,
    },
};
use std::{fmt, io};

/// What [`Model::simplify`] may change of the inputs. By default, they stay as they are.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Simplify {
    freeze_defaults: bool,
    drop_unused_inputs: bool,
}

impl Simplify {
    /// Treats initializers that are also inputs as constants, like `--freeze-defaults`.
    pub fn freeze_defaults(self, freeze_defaults: bool) -> Self {
        Self { freeze_defaults, ..self }
    }

    /// Takes off the inputs that nothing reads any more, like `--drop-unused-inputs`.
    pub fn drop_unused_inputs(self, drop_unused_inputs: bool) -> Self {
        Self { drop_unused_inputs, ..self }
    }
}

/// What [`Model::simplify`] or [`Model::cut`] made, ready to be written.
/// `Display` gives the summary that the command prints.
#[must_use = "nothing is written until `save` or `write` is called"]
pub struct Simplified {
    pub(super) output: Output,
    diagnostics: Vec<Diagnostic>,
    summary: Summary,
}

impl Model {
    /// Makes a model with the same results and less shape arithmetic. With all sizes fixed, it has none.
    pub fn simplify(&self, options: &Options, simplify_as: &Simplify) -> Result<Simplified, Error> {
        let &Simplify { freeze_defaults, drop_unused_inputs } = simplify_as;
        self.rewrite(options, |options| {
            simplify(&self.file, options, Settings { freeze_defaults, drop_unused_inputs })
        })
    }

    /// Makes the part between these tensors. With an empty list, that end is the model's own.
    pub fn cut(&self, options: &Options, from: &[&str], to: &[&str]) -> Result<Simplified, Error> {
        let [from, to] = [from, to].map(|names| names.iter().map(|&name| name.into()).collect());
        self.rewrite(options, |options| cut(&self.file, options, &Ends { from, to }))
    }

    fn rewrite(
        &self,
        options: &Options,
        rewrite: impl FnOnce(&infer::Options) -> Result<Simplification, UsageError> + Send,
    ) -> Result<Simplified, Error> {
        self.run(|_| {
            let Simplification { inference, rewritten, summary } =
                rewrite(&options.read()?).map_err(|error| self.blame(error))?;
            let diagnostics = Diagnostic::all(&inference);
            match rewritten {
                Some(rewritten) => {
                    Ok(Simplified { output: Output::new(self, options, rewritten), diagnostics, summary })
                }
                None => Err(Error::Invalid(diagnostics)),
            }
        })
    }
}

impl Simplified {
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

impl fmt::Display for Simplified {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        super::show(f, |out| write_human(out, &self.summary))
    }
}

impl fmt::Debug for Simplified {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Simplified").field("diagnostics", &self.diagnostics).finish_non_exhaustive()
    }
}
