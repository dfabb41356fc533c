//! A model with its types stored, a simpler one, or a part of one.

use super::{Error, Model, Options, Rewritten};
use crate::rewrite::{annotate::Annotate, cut::Cut, simplify};

/// What [`Model::simplify`] may change. By default, the inputs and the results stay as they are.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Simplify(simplify::Simplify);

impl Simplify {
    /// Treats initializers that are also inputs as constants, like `--freeze-defaults`.
    pub fn freeze_defaults(mut self, freeze_defaults: bool) -> Self {
        self.0.freeze_defaults = freeze_defaults;
        self
    }

    /// Takes off the inputs that nothing reads any more, like `--drop-unused-inputs`.
    pub fn drop_unused_inputs(mut self, drop_unused_inputs: bool) -> Self {
        self.0.drop_unused_inputs = drop_unused_inputs;
        self
    }

    /// Also joins arithmetic on data, which changes the last bits of the results, like `--fuse`.
    pub fn fuse(mut self, fuse: bool) -> Self {
        self.0.fuse = fuse;
        self
    }
}

impl Model {
    /// Stores the inferred shapes in a copy of the model. With all sizes fixed, the copy is static.
    pub fn annotate(&self, options: &Options) -> Result<Rewritten, Error> {
        self.rewrite(options, Annotate)
    }

    /// Makes a model with the same results and less shape arithmetic. With all sizes fixed, it has none.
    pub fn simplify(&self, options: &Options, how: &Simplify) -> Result<Rewritten, Error> {
        self.run(|_| {
            let flags = options.read()?;
            let step = how.0.clone().sparing_inputs_of(&flags);
            self.run_transforms(&[&step], &flags, options)
        })
    }

    /// Makes the part between these tensors. With an empty list, that end is the model's own.
    /// A `*` in a name matches any text.
    pub fn cut(&self, options: &Options, from: &[&str], to: &[&str]) -> Result<Rewritten, Error> {
        let [from, to] = [from, to].map(|names| names.iter().map(|&name| name.into()).collect());
        self.rewrite(options, Cut { from, to })
    }
}
