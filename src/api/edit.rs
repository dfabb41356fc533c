//! A model with another interface.

use super::{Error, Model, Options, Rewritten};
use crate::rewrite::edit;
use std::fmt::Display;

/// What [`Model::edit`] changes. Each method may be repeated, and at least one is needed.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Edit(edit::Edit);

impl Edit {
    /// Renames an input, an output or a size, like `--rename`. All names change at once, so two may swap.
    pub fn rename(mut self, old: &str, new: &str) -> Self {
        self.0.renames.push((old.into(), new.into()));
        self
    }

    /// Makes a tensor an output too, like `--add-output`. A `*` matches any text.
    pub fn add_output(mut self, tensor: &str) -> Self {
        self.0.added_outputs.push(tensor.into());
        self
    }

    /// Drops an output, and the nodes that only it needs, like `--drop-output`.
    pub fn drop_output(mut self, name: &str) -> Self {
        self.0.dropped_outputs.push(name.into());
        self
    }

    /// Gives an input or an output another dtype, such as `"uint8"`, like `--dtype`.
    pub fn dtype(mut self, name: &str, dtype: impl Display) -> Self {
        self.0.dtypes.push((name.into(), dtype.to_string()));
        self
    }

    /// Gives an input or an output another order of axes, such as `"nhwc"` or `"ntc:tnc"`, like `--layout`.
    pub fn layout(mut self, name: &str, layout: &str) -> Self {
        self.0.layouts.push((name.into(), layout.into()));
        self
    }

    /// Sets a key of the model's metadata, like `--metadata`.
    pub fn metadata(mut self, key: &str, value: &str) -> Self {
        self.0.metadata.push((key.into(), value.into()));
        self
    }
}

impl Model {
    /// Makes a model that computes the same behind another interface.
    pub fn edit(&self, options: &Options, how: &Edit) -> Result<Rewritten, Error> {
        self.rewrite(options, how.0.clone())
    }
}
