//! Collects what the file and the flags say of each axis of the inputs.

use super::{Input, Literal, written::AxisText};
use crate::{
    diagnostic::{Code, Diagnostic},
    infer::{Options, Source, UsageError, symbols::Symbols},
    model::{Declaration, Declared, Dim, ModelFile, Name},
    symbolic::{Interval, Size},
};
use foldhash::{HashMap, HashSet};

/// A size of the inputs, before it is clear whether it stays a symbol.
pub(super) struct Variable {
    pub identifier: String,
    pub source: Source,
    /// The values that the flags leave it.
    pub values: Option<Interval>,
    /// An earlier variable that the flags make it equal to.
    pub alias: Option<usize>,
    /// The variable's value in terms of [`Options::own_sizes`].
    pub own: Option<Size>,
    /// Whether the default value of an input has size 0 on this axis.
    pub is_empty_by_default: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Axis {
    Fixed(i64),
    Variable(usize),
}

/// A flag says that an axis is a formula of other sizes.
pub(super) struct Equation {
    pub axis: Axis,
    pub formula: String,
    /// What a message calls the axis.
    pub description: String,
}

pub(super) struct Binder<'a> {
    pub model: &'a ModelFile,
    pub symbols: &'a mut Symbols,
    pub variables: Vec<Variable>,
    pub by_name: HashMap<Name, usize>,
    separate_namesakes: bool,
    by_identifier: HashMap<String, usize>,
    /// The axes of each input that is a tensor of known rank.
    pub shapes: HashMap<Name, Vec<Axis>>,
    pub equations: Vec<Equation>,
    /// The inputs that have been given a shape.
    shaped: HashSet<Name>,
    pub faults: Vec<Diagnostic>,
}

impl<'a> Binder<'a> {
    pub fn new(model: &'a ModelFile, inputs: &[Input], options: &Options, symbols: &'a mut Symbols) -> Self {
        add_own_sizes(model, inputs, options, symbols);
        let mut binder = Self {
            model,
            symbols,
            variables: Vec::new(),
            by_name: HashMap::default(),
            separate_namesakes: options.separate_namesakes,
            by_identifier: HashMap::default(),
            shapes: HashMap::default(),
            equations: Vec::new(),
            shaped: HashSet::default(),
            faults: Vec::new(),
        };
        for input in inputs {
            binder.declare(input);
        }
        for name in inputs.iter().map(|input| input.declaration.name) {
            if let Some(shape) = options.own_shapes.get(&model[name]) {
                binder.give_own(name, shape);
            }
        }
        binder
    }

    fn declare(&mut self, input: &Input) {
        let Declaration { name, declared, .. } = input.declaration;
        let Some(dims) = declared.dims() else { return };
        let axes: Vec<_> = dims.iter().enumerate().map(|(axis, &dim)| self.axis(*name, axis, dim)).collect();
        for pair in axes.iter().zip(input.default.iter().flat_map(|default| &default.dims)) {
            if let (&Axis::Variable(variable), 0) = pair {
                self.variables[variable].is_empty_by_default = true;
            }
        }
        self.shapes.insert(*name, axes);
    }

    fn axis(&mut self, input: Name, axis: usize, dim: Dim) -> Axis {
        let name = match dim {
            Dim::Fixed(size) => return Axis::Fixed(size),
            Dim::Named(name) if self.by_name.contains_key(&name) && !self.separate_namesakes => {
                return Axis::Variable(self.by_name[&name]);
            }
            Dim::Named(name) => Some(name),
            Dim::Open => None,
        };
        let identifier = match name {
            Some(name) => self.symbols.claim(&self.model[name]),
            None => self.symbols.claim(&format!("{}_dim{axis}", &self.model[input])),
        };
        let (at, source) = (self.variables.len(), Source::Input { input, axis, name });
        if let Some(name) = name {
            self.by_name.entry(name).or_insert(at);
        }
        self.by_identifier.insert(identifier.clone(), at);
        self.variables.push(Variable {
            identifier,
            source,
            values: None,
            alias: None,
            own: None,
            is_empty_by_default: false,
        });
        Axis::Variable(at)
    }

    /// The variable with this identifier, or else with this name in the file.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_identifier.get(name).or_else(|| self.by_name.get(&self.model.names.find(name)?)).copied()
    }

    pub fn no_such_size(&self, name: &str) -> UsageError {
        UsageError::no_such("size", name, self.variables.iter().map(|variable| &*variable.identifier))
    }

    /// The earliest variable that the flags make equal to this one.
    pub fn root(&self, mut variable: usize) -> usize {
        while let Some(earlier) = self.variables[variable].alias {
            variable = earlier;
        }
        variable
    }

    /// Applies an entry of [`Options::own_shapes`]. The caller has checked that its formulas agree with the
    /// sizes that the model fixes or shares.
    fn give_own(&mut self, input: Name, shape: &[Size]) {
        let axes = self.axes_or_open(input, shape.len());
        for (&axis, &size) in axes.iter().zip(shape).filter(|(_, size)| size.is_known()) {
            if let Axis::Variable(variable) = axis {
                self.variables[variable].own.get_or_insert(size);
            }
        }
    }

    /// The axes of an input. An input of unknown rank first gets `rank` open axes.
    fn axes_or_open(&mut self, input: Name, rank: usize) -> Vec<Axis> {
        if !self.shapes.contains_key(&input) {
            let axes = (0..rank).map(|axis| self.axis(input, axis, Dim::Open)).collect();
            self.shapes.insert(input, axes);
        }
        self.shapes[&input].clone()
    }

    pub fn give_shape(&mut self, input: &Declaration, text: &str) -> Result<(), UsageError> {
        let name = &self.model[input.name];
        if matches!(input.declared, Declared::Sequence(_) | Declared::Map(..)) {
            return Err(UsageError(format!("the input `{name}` is no tensor, so it has no shape")));
        }
        let words = AxisText::split(text, &|word| self.find(word).is_some())?;
        let axes = self.axes_or_open(input.name, words.len());
        if words.len() != axes.len() {
            let message =
                format!("the input `{name}` has {} axes, but `{text}` has {}", axes.len(), words.len());
            self.faults.push(Diagnostic::error(Code::InputMismatch, message));
            return Ok(());
        }
        let is_again = !self.shaped.insert(input.name);
        for (at, (&axis, word)) in axes.iter().zip(words).enumerate() {
            // One shape for each input is a call, which the model may refuse. Two can contradict each other.
            match self.give(axis, word, format!("axis {at} of `{name}`"))? {
                Err(clash) if is_again => return Err(UsageError(clash)),
                Err(clash) => self.faults.push(Diagnostic::error(Code::InputMismatch, clash)),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    pub fn give_dims(&mut self, options: &Options) -> Result<(), UsageError> {
        for (name, formula) in &options.formulas {
            let axis = Axis::Variable(self.find(name).ok_or_else(|| self.no_such_size(name))?);
            let word = if self.find(formula).is_some() {
                AxisText::Name(formula)
            } else {
                AxisText::Formula(formula)
            };
            self.give(axis, word, format!("`{name}`"))?.map_err(UsageError)?;
        }
        for (name, values) in &options.dims {
            let variable = self.find(name).ok_or_else(|| self.no_such_size(name))?;
            self.narrow(Axis::Variable(variable), *values, &format!("`{name}`")).map_err(UsageError)?;
        }
        Ok(())
    }

    /// Makes the input's axes hold the elements of a value.
    pub fn give_extent(&mut self, input: &Declaration, literal: &Literal) -> Result<(), UsageError> {
        let name = &self.model[input.name];
        let axes = self.axes_or_open(input.name, literal.rank());
        let known = |axis: &Axis| match *axis {
            Axis::Fixed(size) => Interval::point(size),
            Axis::Variable(at) => self.variables[self.root(at)].values.unwrap_or(Interval::at_least(0)),
        };
        let shape = literal.shape_among(&axes.iter().map(known).collect::<Vec<_>>(), name)?;
        let description = format!("an axis of `{name}`");
        let mut sizes = axes.into_iter().zip(shape);
        sizes
            .try_for_each(|(axis, size)| self.narrow(axis, Interval::point(size), &description))
            .map_err(UsageError)
    }

    /// Applies what a flag says of one axis. The outer error is bad usage, and the inner one says how the flag
    /// clashes with what is known of the axis.
    fn give(
        &mut self,
        axis: Axis,
        word: AxisText,
        description: String,
    ) -> Result<Result<(), String>, UsageError> {
        let word = match word {
            AxisText::Open => return Ok(Ok(())),
            AxisText::Number(size) => return Ok(self.narrow(axis, Interval::point(size), &description)),
            AxisText::Formula(formula) => {
                self.equations.push(Equation { axis, formula: formula.into(), description });
                return Ok(Ok(()));
            }
            AxisText::Name(word) => word,
        };
        Ok(match (self.find(word), axis) {
            (Some(named), Axis::Fixed(size)) => {
                self.narrow(Axis::Variable(named), Interval::point(size), &description)
            }
            (Some(named), Axis::Variable(own)) => self.join(named, own, &description),
            // Only an axis without a name can get a new one. Elsewhere it is more likely a typo.
            (None, Axis::Variable(own))
                if matches!(self.variables[own].source, Source::Input { name: None, .. }) =>
            {
                self.variables[own].identifier = self.symbols.claim(word);
                self.by_identifier.insert(word.into(), own);
                self.by_identifier.insert(self.variables[own].identifier.clone(), own);
                Ok(())
            }
            (None, _) => return Err(self.no_such_size(word)),
        })
    }

    fn join(&mut self, a: usize, b: usize, description: &str) -> Result<(), String> {
        let (a, b) = (self.root(a), self.root(b));
        let (earlier, later) = (a.min(b), a.max(b));
        if a == b {
            return Ok(());
        }
        self.variables[later].alias = Some(earlier);
        self.variables[earlier].is_empty_by_default &= self.variables[later].is_empty_by_default;
        self.variables[later]
            .values
            .map_or(Ok(()), |values| self.narrow(Axis::Variable(earlier), values, description))
    }

    fn narrow(&mut self, axis: Axis, values: Interval, description: &str) -> Result<(), String> {
        let root = match axis {
            Axis::Fixed(size) if values.covers(Interval::point(size)) => return Ok(()),
            Axis::Fixed(size) => {
                return Err(format!("{description} is fixed at {size}, so it cannot be {values}"));
            }
            Axis::Variable(variable) => self.root(variable),
        };
        let Variable { identifier, values: known, .. } = &mut self.variables[root];
        if let Some(known) = known.filter(|known| known.intersect(values).is_empty()) {
            return Err(format!(
                "{description} cannot be {values}, because `{identifier}` is already {known}"
            ));
        }
        *known = Some(known.map_or(values, |known| known.intersect(values)));
        Ok(())
    }
}

/// Registers [`Options::own_sizes`] before any other symbol, so that they keep their names and orders.
fn add_own_sizes(model: &ModelFile, inputs: &[Input], options: &Options, symbols: &mut Symbols) {
    let mut first_axes = HashMap::default();
    for input in inputs.iter().map(|input| input.declaration.name) {
        for (axis, size) in options.own_shapes.get(&model[input]).into_iter().flatten().enumerate() {
            for symbol in size.symbols() {
                first_axes.entry(symbol).or_insert((input, axis));
            }
        }
    }
    for symbol in &options.own_sizes {
        let (input, axis) = first_axes.get(symbol).copied().unwrap_or((Name::EMPTY, 0));
        symbols.claim(symbol.name());
        symbols.free(symbol.name(), symbol.bounds(), Source::Input { input, axis, name: None });
    }
}
