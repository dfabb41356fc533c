//! With several models, a flag applies to those that have what it names.

use super::{binder::Binder, feedable_inputs, match_flags};
use crate::{
    base::pattern,
    infer::{Options, UsageError, symbols::Symbols},
    model::ModelFile,
};
use foldhash::HashSet;
use itertools::Itertools;

/// The names that flags may use, for one model or for any of several.
pub struct Vocabulary {
    inputs: Vec<String>,
    sizes: Vec<String>,
}

impl Vocabulary {
    /// The names of one model. The options matter, since `--shape` can give an axis a name.
    pub fn of(model: &ModelFile, options: &Options) -> Self {
        let (inputs, mut symbols) = (feedable_inputs(model), Symbols::default());
        let names = inputs.iter().map(|input| model[input.declaration.name].into()).collect();
        let vocabulary = Self { inputs: names, sizes: Vec::new() };
        let mut binder = Binder::new(model, &inputs, options, &mut symbols);
        let shapes = vocabulary.restrict(options).shapes;
        for (at, shape) in match_flags(model, &inputs, &shapes).unwrap_or_default() {
            // Inference reports a bad shape.
            let _ = binder.give_shape(inputs[at].declaration, shape);
        }
        let identifiers = binder.variables.iter().map(|variable| variable.identifier.clone());
        let sizes = identifiers.chain(binder.by_name.keys().map(|&name| model[name].into())).collect();
        Self { sizes, ..vocabulary }
    }

    pub fn union(all: Vec<&Self>) -> Self {
        let joined =
            |list: fn(&Self) -> &[String]| all.iter().flat_map(|x| list(x)).unique().cloned().collect();
        Self { inputs: joined(|x| &x.inputs), sizes: joined(|x| &x.sizes) }
    }

    fn has_input(&self, key: &str) -> bool {
        self.inputs.iter().any(|name| pattern::matches(key, name))
    }

    /// The options without the flags whose names are not in this vocabulary.
    pub fn restrict(&self, options: &Options) -> Options {
        self.select(options, true)
    }

    /// The options with only the size flags whose names are not in this vocabulary. The values of inputs stay.
    pub fn leave(&self, options: &Options) -> Options {
        Options { values: options.values.clone(), ..self.select(options, false) }
    }

    fn select(&self, options: &Options, known: bool) -> Options {
        let sizes: HashSet<&String> = self.sizes.iter().collect();
        let mut options = options.clone();
        options.shapes.retain(|(key, _)| self.has_input(key) == known);
        options.values.retain(|(key, _)| self.has_input(key) == known);
        options.dims.retain(|(name, _)| sizes.contains(name) == known);
        options.formulas.retain(|(name, _)| sizes.contains(name) == known);
        options.ranged.retain(|name| sizes.contains(name) == known);
        options
    }

    /// Refuses a flag that names what none of the models has.
    pub fn require(&self, options: &Options) -> Result<(), UsageError> {
        let mut inputs = options.shapes.iter().map(|x| &x.0).chain(options.values.iter().map(|x| &x.0));
        let mut sizes = options.dims.iter().map(|x| &x.0).chain(options.formulas.iter().map(|x| &x.0));
        let (kind, name, known) = if let Some(key) = inputs.find(|key| !self.has_input(key)) {
            ("input", key, &self.inputs)
        } else if let Some(name) = sizes.find(|name| !self.sizes.contains(name)) {
            ("size", name, &self.sizes)
        } else {
            return Ok(());
        };
        Err(UsageError::lacking("no model has the", kind, name, known.iter().map(String::as_str)))
    }
}
