//! The model's inputs: what the file declares, narrowed by the options.
//!
//! [`binder`] collects what the flags say of each axis, and [`sizes`] makes numbers, symbols and
//! formulas of that. [`written`] reads a typed shape, [`literal`] a typed value, and [`labels`] an
//! axis whose name is a formula.

mod binder;
pub(super) mod labels;
mod literal;
mod sizes;
mod vocabulary;
mod written;

pub use literal::Literal;
pub use vocabulary::Vocabulary;
pub(super) use written::names_in;

use super::{Options, Origin, UsageError, Value, symbols::Symbols};
use crate::{
    base::pattern,
    diagnostic::Diagnostic,
    model::{Declaration, Declared, ModelFile, Name, Stored},
    ops::Assumption,
    symbolic::{Cond, Size},
    tensor::{Optional, Shape, Tensor, Type, Values},
};
use binder::Binder;
use foldhash::HashMap;
use itertools::Itertools;

/// What the options have made of the sizes of the inputs.
#[derive(Default)]
pub(super) struct Inputs {
    pub values: Vec<Value>,
    /// What each size name of the inputs stands for.
    pub named: HashMap<Name, Size>,
    pub fixed: Vec<(String, Size)>,
    pub ranged: Vec<(String, Size)>,
    pub narrowing: Vec<Cond>,
    pub assumptions: Vec<Assumption>,
    pub faults: Vec<Diagnostic>,
}

/// An input that a caller may feed.
#[derive(Clone, Copy)]
struct Input<'a> {
    declaration: &'a Declaration,
    default: Option<&'a Stored>,
}

/// Gives each input its type, from its declaration and the options.
pub(super) fn bind(
    model: &ModelFile,
    options: &Options,
    least_size: i64,
    symbols: &mut Symbols,
) -> Result<Inputs, UsageError> {
    let inputs = feedable_inputs(model);
    let mut binder = Binder::new(model, &inputs, options, symbols);
    for (at, shape) in match_flags(model, &inputs, &options.shapes)? {
        binder.give_shape(inputs[at].declaration, shape)?;
    }
    binder.give_dims(options)?;
    let mut literals = HashMap::default();
    for (at, literal) in match_flags(model, &inputs, &options.values)? {
        let name = &model[inputs[at].declaration.name];
        match literals.insert(at, literal) {
            Some(other) if other != literal => {
                return Err(UsageError(format!("the input `{name}` cannot be both {other} and {literal}")));
            }
            _ => binder.give_extent(inputs[at].declaration, literal)?,
        }
    }
    let (mut bound, mut shapes) = sizes::resolve(binder, options, least_size)?;
    for (at, input) in inputs.iter().enumerate() {
        let Declaration { name, declared, .. } = input.declaration;
        let origin = if input.default.is_some() { Origin::DefaultedInput } else { Origin::Input };
        let value =
            Value { from_data: true, ..Value::new(*name, input_type(declared, shapes.remove(name)), origin) };
        bound.values.push(match (literals.get(&at), input.default) {
            (Some(literal), _) => {
                let ty = literal.fill(&value.ty, &model[*name])?;
                let text = format!("the input `{}` is {literal}, as given", &model[*name]);
                bound.assumptions.push(Assumption { text, condition: None, node: None });
                Value { ty, from_data: false, ..value }
            }
            (None, Some(default)) if !options.conservative => with_default(value, default.tensor()),
            (None, _) => value,
        });
    }
    Ok(bound)
}

/// The inputs of the main graph that a caller can feed, each with its default.
fn feedable_inputs(model: &ModelFile) -> Vec<Input<'_>> {
    let graph = &model[model.main];
    let stored: HashMap<_, _> = graph.initializers.iter().map(|stored| (stored.name, stored)).collect();
    // Before IR 4 every initializer had to be listed as an input, and could not be overridden.
    let inputs = graph.inputs.iter().unique_by(|input| input.name);
    inputs
        .map(|declaration| Input { declaration, default: stored.get(&declaration.name).copied() })
        .filter(|input| input.default.is_none() || model.ir_version >= 4)
        .collect()
}

/// Pairs each flag's value with the index of each input that the flag's name or pattern matches.
fn match_flags<'o, T>(
    model: &ModelFile,
    inputs: &[Input],
    flags: &'o [(String, T)],
) -> Result<Vec<(usize, &'o T)>, UsageError> {
    if flags.is_empty() {
        return Ok(Vec::new());
    }
    let names = inputs.iter().map(|input| &model[input.declaration.name]).collect_vec();
    let keys = flags.iter().map(|(key, _)| key.as_str()).collect_vec();
    let mut all = Vec::new();
    for ((key, value), indices) in flags.iter().zip(pattern::assign(&keys, &names)) {
        if indices.is_empty() && !names.iter().any(|name| pattern::matches(key, name)) {
            return Err(UsageError::no_such("input", key, names));
        }
        all.extend(indices.into_iter().map(|at| (at, value)));
    }
    Ok(all)
}

fn input_type(declared: &Declared, shape: Option<Shape>) -> Type {
    match declared {
        Declared::Tensor(dtype, _) => Tensor { shape, ..Tensor::unranked() }.of(*dtype).into(),
        Declared::Nothing if shape.is_some() => Tensor { shape, ..Tensor::unranked() }.into(),
        Declared::Optional(inner) => Optional { element: input_type(inner, shape), present: None }.into(),
        // A named size may differ from item to item.
        container => container.to_type(&|_| Size::Unknown),
    }
}

/// An input that has an initializer keeps its declared shape. The initializer's elements stand in
/// for those that a caller might feed, if the shape leaves no choice.
fn with_default(input: Value, default: Tensor) -> Value {
    match &input.ty {
        Type::Tensor(declared) if declared.shape == default.shape && default.values != Values::Unknown => {
            Value { ty: default.into(), from_data: false, defaults: Some([input.name].into()), ..input }
        }
        _ => input,
    }
}
