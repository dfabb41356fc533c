//! A model whose baked-in sizes are dynamic.

use super::{Error, Model, Options, Rewritten};
use crate::rewrite::free::{self, Decisions, Request};

/// Which axes [`Model::free`] makes dynamic. By default, axis 0 of every input becomes `batch`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Free {
    name: Option<String>,
    axes: Vec<String>,
    keep: Vec<String>,
    follow: Vec<String>,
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

    /// Leaves a node's constants as they are although they fit an old size, like `--keep`.
    /// A `*` in the name matches any text.
    pub fn keep(mut self, node: &str) -> Self {
        self.keep.push(node.into());
        self
    }

    /// Computes a node's constants from the freed sizes, like `--follow`. A `*` in the name matches any text.
    pub fn follow(mut self, node: &str) -> Self {
        self.follow.push(node.into());
        self
    }

    /// The axes as they are typed: `INPUT:AXIS=NAME`.
    pub(crate) fn typed_axes(self, axes: Vec<String>) -> Self {
        Self { axes, ..self }
    }
}

impl Model {
    /// Makes a model that takes any batch, and gives each sample the result that it got alone.
    /// What the options say of a freed size is for the new model: `dim("batch", 8)` makes it static again.
    ///
    /// Nodes that are in the way give [`Error::Invalid`] or [`Error::Undecided`], with a diagnostic for each.
    pub fn free(&self, options: &Options, axes: &Free) -> Result<Rewritten, Error> {
        let decisions = Decisions::new(&axes.keep, &axes.follow).map_err(Error::usage)?;
        let request = Request::new(axes.name.as_deref().unwrap_or("batch"), &axes.axes, decisions)
            .map_err(Error::usage)?;
        self.run(|_| {
            let mut flags = options.read()?;
            let step = free::Free::new(request, &mut flags);
            self.run_transforms(&[&step], &flags, options)
        })
    }
}
