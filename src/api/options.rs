//! The flags of the commands, as builders. Nothing is read or checked until they are used.

use super::Error;
use crate::{infer, ops::custom::Rules};
use itertools::Itertools;
use std::{fmt::Display, path::PathBuf};

/// What is known of the input sizes, and how to infer. By default, every size is at least 1.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    dims: Vec<(String, String)>,
    shapes: Vec<(String, String)>,
    rules: Vec<PathBuf>,
    ignore_declared: bool,
}

impl Options {
    /// Fixes a named size (`128`), or gives its inclusive range (`"1..512"`, `"0.."`), like `--dim`.
    pub fn dim(mut self, name: &str, values: impl Display) -> Self {
        self.dims.push((name.into(), values.to_string()));
        self
    }

    /// Fixes one input's shape, like `--shape`. An axis is a number, a size's name or `"?"`.
    pub fn shape(mut self, input: &str, axes: impl IntoIterator<Item: Display>) -> Self {
        self.shapes.push((input.into(), axes.into_iter().join(", ")));
        self
    }

    /// Adds a file of shape rules for custom operators, like `--rules`.
    pub fn rules(mut self, path: impl Into<PathBuf>) -> Self {
        self.rules.push(path.into());
        self
    }

    /// Disregards the shapes that the file declares for outputs and inner tensors.
    pub fn ignore_declared(self, ignore_declared: bool) -> Self {
        Self { ignore_declared, ..self }
    }

    pub(super) fn read(&self) -> Result<infer::Options, Error> {
        let mut rules = Rules::default();
        self.rules.iter().try_for_each(|path| rules.read(path)).map_err(Error::usage)?;
        let mut options = infer::Options {
            shapes: self.shapes.clone(),
            ignore_declared: self.ignore_declared,
            rules: rules.into(),
            ..Default::default()
        };
        for (name, values) in &self.dims {
            let refuse = |error| Error::usage(format!("the size `{name}`: {error}"));
            options.add_dim(&format!("{name}={values}")).map_err(refuse)?;
        }
        Ok(options)
    }
}

/// What [`Model::check`](super::Model::check) asks for, besides no errors and the ranges in the [`Options`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Demands {
    pub(super) contract: Option<PathBuf>,
    pub(super) complete: bool,
    pub(super) deny_warnings: bool,
}

impl Demands {
    /// The model must keep the contract in this file.
    pub fn contract(self, path: impl Into<PathBuf>) -> Self {
        Self { contract: Some(path.into()), ..self }
    }

    /// The check is undecided unless every tensor's dtype and shape are inferred.
    pub fn complete(self, complete: bool) -> Self {
        Self { complete, ..self }
    }

    /// A warning fails the check.
    pub fn deny_warnings(self, deny_warnings: bool) -> Self {
        Self { deny_warnings, ..self }
    }
}
