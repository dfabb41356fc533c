//! The one builder of options, for the command, Python and the browser. Nothing is read or checked
//! until they are used.
//!
//! A new option is a field and a method here, a step in [`Options::read`], and a line in each front.

use super::Error;
use crate::{
    analysis::gate::Contract,
    infer::{self, UsageError},
};
use itertools::Itertools;
use std::{fmt::Display, path::PathBuf};

/// What is known of the input sizes, and how to infer. By default, every size is at least 1.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) dims: Vec<Setting>,
    pub(crate) shapes: Vec<Setting>,
    pub(crate) values: Vec<Setting>,
    pub(crate) rules: Vec<PathBuf>,
    pub(crate) ignore_declared: bool,
    pub(crate) verbose: bool,
    pub(crate) allowed: Vec<Setting>,
    pub(crate) denied: Vec<Setting>,
}

/// The value of a flag as it is typed, such as `tokens=1..512`.
#[derive(Clone, Debug)]
pub(crate) struct Setting {
    text: String,
    /// What an error calls it, in the words of the front that it came from.
    place: String,
}

impl Options {
    /// Fixes a named size (`128`), gives its inclusive range (`"1..512"`, `"0.."`), or makes it a
    /// formula of others (`"past + tokens"`), like `--dim`.
    pub fn dim(mut self, name: &str, values: impl Display) -> Self {
        self.dims.push(Setting::named("the size", name, values));
        self
    }

    /// Fixes one input's shape, like `--shape`. An axis is a number, a size's name, a formula or `"?"`.
    /// A `*` in the input's name matches any text.
    pub fn shape(mut self, input: &str, axes: impl IntoIterator<Item: Display>) -> Self {
        self.shapes.push(Setting::named("the shape of", input, axes.into_iter().join(", ")));
        self
    }

    /// Fixes the elements of a small input, like `--value`: `3`, `"[1, 2]"` or `true`.
    pub fn value(mut self, input: &str, elements: impl Display) -> Self {
        self.values.push(Setting::named("the value of", input, elements));
        self
    }

    /// Adds a file of shape rules for custom operators, like `--rules`.
    #[cfg(not(target_family = "wasm"))]
    pub fn rules(mut self, path: impl Into<PathBuf>) -> Self {
        self.rules.push(path.into());
        self
    }

    /// Disregards the shapes that the file declares for outputs and inner tensors.
    pub fn ignore_declared(self, ignore_declared: bool) -> Self {
        Self { ignore_declared, ..self }
    }

    /// Both together, as if their flags stood on one command line.
    pub(crate) fn and(self, more: Self) -> Self {
        Self {
            dims: [self.dims, more.dims].concat(),
            shapes: [self.shapes, more.shapes].concat(),
            values: [self.values, more.values].concat(),
            rules: self.rules.into_iter().chain(more.rules).unique().collect(),
            ignore_declared: self.ignore_declared || more.ignore_declared,
            verbose: self.verbose || more.verbose,
            allowed: [self.allowed, more.allowed].concat(),
            denied: [self.denied, more.denied].concat(),
        }
    }

    /// The files that [`read`](Self::read) reads. No output may replace them.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        self.rules.clone()
    }

    /// Silences the warnings, or the errors of the schema, that have this code, like `--allow`.
    pub fn allow(mut self, code: &str) -> Self {
        self.allowed.push(Setting { text: code.into(), place: "`allow`".into() });
        self
    }

    /// Makes the warnings that have this code errors, like `--deny`. It wins over [`Self::allow`].
    pub fn deny(mut self, code: &str) -> Self {
        self.denied.push(Setting { text: code.into(), place: "`deny`".into() });
        self
    }

    /// Parses the settings and reads the files.
    pub(crate) fn read(&self) -> Result<infer::Options, Error> {
        let mut options = infer::Options {
            ignore_declared: self.ignore_declared,
            verbose: self.verbose,
            ..Default::default()
        };
        Setting::add_each(&self.shapes, |text| options.add_shape(text))?;
        Setting::add_each(&self.dims, |text| options.add_dim(text))?;
        Setting::add_each(&self.values, |text| options.add_value(text))?;
        Setting::add_each(&self.allowed, |text| options.levels.allow(text).map_err(UsageError))?;
        Setting::add_each(&self.denied, |text| options.levels.deny(text).map_err(UsageError))?;
        #[cfg(not(target_family = "wasm"))]
        {
            let mut rules = crate::ops::custom::Rules::default();
            self.rules.iter().try_for_each(|path| rules.read(path)).map_err(Error::usage)?;
            options.rules = rules.into();
        }
        Ok(options)
    }
}

impl Setting {
    /// The values of a flag on a command line.
    pub(crate) fn typed(flag: &str, texts: &[String]) -> Vec<Self> {
        texts.iter().map(|text| Self { text: text.clone(), place: flag.into() }).collect()
    }

    /// One that a file has at this place.
    pub(crate) fn at(place: String, text: String) -> Self {
        Self { text, place }
    }

    fn named(kind: &str, name: &str, value: impl Display) -> Self {
        Self { text: format!("{name}={value}"), place: format!("{kind} `{name}`") }
    }

    fn add_each(settings: &[Self], mut add: impl FnMut(&str) -> Result<(), UsageError>) -> Result<(), Error> {
        settings.iter().try_for_each(|Self { text, place }| {
            add(text).map_err(|error| Error::usage(format!("{place}: {error}")))
        })
    }
}

/// What [`Model::check`](super::Model::check) asks for, besides no errors and the ranges in the [`Options`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Demands {
    pub(super) contract: Option<PathBuf>,
    pub(crate) targets: Vec<String>,
    pub(super) questions: Vec<crate::analysis::gate::Question>,
    pub(super) scan_weights: bool,
    pub(super) complete: bool,
    pub(super) deny_warnings: bool,
}

impl Demands {
    /// The model must keep the contract in this file.
    #[cfg(not(target_family = "wasm"))]
    pub fn contract(self, path: impl Into<PathBuf>) -> Self {
        Self { contract: Some(path.into()), ..self }
    }

    /// All of the model must run on this target, named as for [`Target::new`](super::Target::new). Each call adds
    /// one. Without any, the target is the newest ONNX Runtime on the CPU.
    pub fn target(mut self, name_or_path: impl Into<String>) -> Self {
        self.targets.push(name_or_path.into());
        self
    }

    /// No weight may hold a NaN. This reads all of them, and is undecided if some are absent.
    pub fn scan_weights(self, scan_weights: bool) -> Self {
        Self { scan_weights, ..self }
    }

    /// The check is undecided unless every tensor's dtype and shape are inferred.
    pub fn complete(self, complete: bool) -> Self {
        Self { complete, ..self }
    }

    /// A warning fails the check.
    pub fn deny_warnings(self, deny_warnings: bool) -> Self {
        Self { deny_warnings, ..self }
    }

    pub(crate) fn read_contract(&self) -> Result<Option<Contract>, Error> {
        #[cfg(not(target_family = "wasm"))]
        if let Some(path) = &self.contract {
            return Contract::read(path).map(Some).map_err(Error::usage);
        }
        Ok(None)
    }
}
