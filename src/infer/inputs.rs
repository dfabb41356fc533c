//! The types of the model's inputs: what the file declares, narrowed by the options.

use super::{Options, Source, UsageError, options::split_shape, symbols::Symbols};
use crate::{
    diagnostic::{Code, Diagnostic},
    model::{Declaration, Declared, Dim, ModelFile, Name},
    symbolic::{Interval, Size},
    tensor::{Optional, Tensor, Type},
};
use foldhash::{HashMap, HashMapExt};

pub(super) struct Inputs {
    pub types: HashMap<Name, Type>,
    /// What each size name of the inputs stands for.
    pub named: HashMap<Name, Size>,
    pub fixed: Vec<(String, Size)>,
    pub faults: Vec<Diagnostic>,
}

/// A size of the inputs, before it is clear whether it stays a symbol.
struct Variable {
    identifier: String,
    source: Source,
    /// What the options say of it.
    values: Option<Interval>,
    /// An earlier variable that the options make it equal to.
    alias: Option<usize>,
    /// Its value in the caller's own sizes.
    formula: Option<Size>,
}

#[derive(Clone, Copy)]
enum Axis {
    Fixed(i64),
    Variable(usize),
}

struct Binder<'a> {
    model: &'a ModelFile,
    symbols: &'a mut Symbols,
    variables: Vec<Variable>,
    by_name: HashMap<Name, usize>,
    /// The axes of each input that is a tensor of known rank.
    shapes: HashMap<Name, Vec<Axis>>,
    faults: Vec<Diagnostic>,
}

pub(super) fn bind(
    model: &ModelFile,
    inputs: &[&Declaration],
    options: &Options,
    least_size: i64,
    symbols: &mut Symbols,
) -> Result<Inputs, UsageError> {
    add_own_sizes(model, inputs, options, symbols);
    let (by_name, shapes) = (HashMap::new(), HashMap::new());
    let mut binder = Binder { model, symbols, variables: Vec::new(), by_name, shapes, faults: Vec::new() };
    inputs.iter().for_each(|input| binder.declare(input));
    for input in inputs {
        options
            .own_shapes
            .get(&model[input.name])
            .into_iter()
            .for_each(|shape| binder.give_formulas(input, shape));
    }
    for (name, shape) in &options.shapes {
        let input = inputs.iter().find(|input| model[input.name] == **name);
        let known = || inputs.iter().map(|input| &model[input.name]);
        binder.give_shape(input.ok_or_else(|| UsageError::no_such("input", name, known()))?, shape)?;
    }
    for (name, values) in &options.dims {
        let variable = binder.find(name).ok_or_else(|| binder.no_such_size(name))?;
        binder.narrow(Axis::Variable(variable), *values, name);
    }
    Ok(binder.finish(inputs, least_size))
}

/// They come first, so that they keep their names and orders.
fn add_own_sizes(model: &ModelFile, inputs: &[&Declaration], options: &Options, symbols: &mut Symbols) {
    let mut places = HashMap::new();
    for input in inputs {
        for (axis, size) in options.own_shapes.get(&model[input.name]).into_iter().flatten().enumerate() {
            size.symbols()
                .into_iter()
                .for_each(|symbol| _ = places.entry(symbol).or_insert((input.name, axis)));
        }
    }
    for symbol in &options.own_sizes {
        let (input, axis) = places.get(symbol).copied().unwrap_or((Name::EMPTY, 0));
        symbols.claim(symbol.name());
        symbols.free(symbol.name(), symbol.bounds(), Source::Input { input, axis, name: None });
    }
}

/// The axes of a tensor, also if it is optional.
fn declared_dims(declared: &Declared) -> Option<&[Dim]> {
    match declared {
        Declared::Tensor(_, dims) => dims.as_deref(),
        Declared::Optional(inner) => declared_dims(inner),
        _ => None,
    }
}

impl Binder<'_> {
    fn declare(&mut self, input: &Declaration) {
        if let Some(dims) = declared_dims(&input.declared) {
            let axes = dims.iter().enumerate().map(|(axis, &dim)| self.axis(input.name, axis, dim)).collect();
            self.shapes.insert(input.name, axes);
        }
    }

    fn axis(&mut self, input: Name, axis: usize, dim: Dim) -> Axis {
        let name = match dim {
            Dim::Fixed(size) => return Axis::Fixed(size),
            Dim::Named(name) if self.by_name.contains_key(&name) => {
                return Axis::Variable(self.by_name[&name]);
            }
            Dim::Named(name) => Some(name),
            Dim::Open => None,
        };
        let identifier = match name {
            Some(name) => self.symbols.claim(&self.model[name]),
            None => self.symbols.claim(&format!("{}_dim{axis}", &self.model[input])),
        };
        self.by_name.extend(name.map(|name| (name, self.variables.len())));
        let source = Source::Input { input, axis, name };
        self.variables.push(Variable { identifier, source, values: None, alias: None, formula: None });
        Axis::Variable(self.variables.len() - 1)
    }

    /// A size by its symbol, or else by its name in the file.
    fn find(&self, name: &str) -> Option<usize> {
        let by_symbol = self.variables.iter().position(|variable| variable.identifier == name);
        by_symbol.or_else(|| self.by_name.get(&self.model.names.find(name)?).copied())
    }

    fn no_such_size(&self, name: &str) -> UsageError {
        UsageError::no_such("size", name, self.variables.iter().map(|variable| &*variable.identifier))
    }

    fn root(&self, mut variable: usize) -> usize {
        while let Some(earlier) = self.variables[variable].alias {
            variable = earlier;
        }
        variable
    }

    /// The caller has seen to it that the formulas agree with the sizes that the model fixes or shares.
    fn give_formulas(&mut self, input: &Declaration, shape: &[Size]) {
        let axes = self.axes_or_open(input.name, shape.len());
        for (&axis, &size) in axes.iter().zip(shape).filter(|(_, size)| size.is_known()) {
            if let Axis::Variable(variable) = axis {
                self.variables[variable].formula.get_or_insert(size);
            }
        }
        self.shapes.insert(input.name, axes);
    }

    /// An input of unknown rank gets this many open axes.
    fn axes_or_open(&mut self, input: Name, rank: usize) -> Vec<Axis> {
        match self.shapes.get(&input) {
            Some(axes) => axes.clone(),
            None => (0..rank).map(|axis| self.axis(input, axis, Dim::Open)).collect(),
        }
    }

    fn give_shape(&mut self, input: &Declaration, text: &str) -> Result<(), UsageError> {
        let name = &self.model[input.name];
        if matches!(input.declared, Declared::Sequence(_) | Declared::Map(..)) {
            return Err(UsageError(format!("the input `{name}` is no tensor, so it has no shape")));
        }
        let identifiers = self.variables.iter().map(|variable| &*variable.identifier);
        let known: Vec<&str> =
            identifiers.chain(self.by_name.keys().map(|&name| &self.model[name])).collect();
        let words = split_shape(text, &known);
        let axes = self.axes_or_open(input.name, words.len());
        let is_word = |word: &&str| word.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let is_valid = |word: &&str| {
            is_word(word)
                || self.find(word).is_some()
                || *word == "?"
                || word.parse::<i64>().is_ok_and(|size| size >= -1)
        };
        if let Some(word) = words.iter().find(|word| !is_valid(word)) {
            return Err(UsageError(format!(
                "`{word}` in the shape `{text}` is neither a size nor a size's name"
            )));
        }
        if words.len() != axes.len() {
            let message =
                format!("the input `{name}` has {} axes, but `{text}` has {}", axes.len(), words.len());
            self.faults.push(Diagnostic::error(Code::InputMismatch, message));
            return Ok(());
        }
        for (at, (&axis, word)) in axes.iter().zip(words).enumerate() {
            let place = format!("axis {at} of `{name}`");
            match word.parse::<i64>() {
                Ok(size @ 0..) => self.narrow(axis, Interval::point(size), &place),
                _ if matches!(word, "?" | "-1") => {}
                _ => self.name_axis(axis, word, &place)?,
            }
        }
        self.shapes.insert(input.name, axes);
        Ok(())
    }

    fn name_axis(&mut self, axis: Axis, word: &str, place: &str) -> Result<(), UsageError> {
        match (self.find(word), axis) {
            (Some(named), Axis::Fixed(size)) => {
                self.narrow(Axis::Variable(named), Interval::point(size), place)
            }
            (Some(named), Axis::Variable(own)) => {
                let (a, b) = (self.root(named), self.root(own));
                if a != b {
                    self.variables[a.max(b)].alias = Some(a.min(b));
                    let values = self.variables[a.max(b)].values;
                    values.into_iter().for_each(|values| self.narrow(axis, values, place));
                }
            }
            // Only an axis without a name can get a new one. Elsewhere it is more likely a typo.
            (None, Axis::Variable(own))
                if matches!(self.variables[own].source, Source::Input { name: None, .. }) =>
            {
                self.variables[own].identifier = self.symbols.claim(word);
            }
            (None, _) => return Err(self.no_such_size(word)),
        }
        Ok(())
    }

    fn narrow(&mut self, axis: Axis, values: Interval, place: &str) {
        let message = match axis {
            Axis::Fixed(size) if values.covers(Interval::point(size)) => return,
            Axis::Fixed(size) => format!("{place} is fixed at {size}, so it cannot be {values}"),
            Axis::Variable(variable) => {
                let root = self.root(variable);
                let Variable { identifier, values: known, .. } = &mut self.variables[root];
                match *known {
                    Some(known) if known.intersect(values).is_empty() => {
                        format!("{place} cannot be {values}, because `{identifier}` is already {known}")
                    }
                    _ => return *known = Some(known.map_or(values, |known| known.intersect(values))),
                }
            }
        };
        self.faults.push(Diagnostic::error(Code::InputMismatch, message));
    }

    fn finish(self, inputs: &[&Declaration], least_size: i64) -> Inputs {
        let (mut sizes, mut fixed) = (Vec::<Size>::new(), Vec::new());
        for Variable { identifier, source, values, alias, formula } in self.variables {
            let values = values.unwrap_or(Interval::at_least(least_size));
            let given = alias.map(|earlier| sizes[earlier]).or(values.as_point().map(Size::Int));
            sizes.push(given.or(formula).unwrap_or_else(|| self.symbols.free(&identifier, values, source)));
            fixed.extend(given.map(|size| (identifier, size)));
        }
        let size = |axis: &Axis| match *axis {
            Axis::Fixed(size) => Size::Int(size),
            Axis::Variable(variable) => sizes[variable],
        };
        let typed = |input: &&Declaration| {
            let shape = self.shapes.get(&input.name).map(|axes| axes.iter().map(size).collect());
            (input.name, input_type(&input.declared, shape))
        };
        let named = self.by_name.iter().map(|(&name, &variable)| (name, sizes[variable])).collect();
        Inputs { types: inputs.iter().map(typed).collect(), named, fixed, faults: self.faults }
    }
}

fn input_type(declared: &Declared, shape: Option<crate::tensor::Shape>) -> Type {
    match declared {
        Declared::Tensor(dtype, _) => Tensor { shape, ..Tensor::unranked() }.of(*dtype).into(),
        Declared::Nothing if shape.is_some() => Tensor { shape, ..Tensor::unranked() }.into(),
        Declared::Optional(inner) => Optional { element: input_type(inner, shape), present: None }.into(),
        // A named size may differ from item to item.
        container => container.to_type(&|_| Size::Unknown),
    }
}
