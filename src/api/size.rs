//! Sizes and conditions, and their values at given input sizes.

use super::{
    Error,
    kept::{Kept, Symbolic},
};
use crate::symbolic::{self, Arena, Cond, Interval, Symbol};
use std::fmt;

/// The length of an axis, a stride or an offset.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Size {
    /// The same on every run.
    Fixed(i64),
    /// A size that depends on other sizes.
    Formula(Formula),
    /// A size that could not be inferred.
    Unknown,
}

/// A size in terms of named sizes. `Display` gives Python's integer syntax: `(height + 1) // 2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formula(Kept<symbolic::Size>);

/// Something that must hold for the model to run. `Display` gives Python's syntax: `tokens <= 512`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    cond: Kept<Cond>,
    node: String,
}

impl Size {
    pub(super) fn of(size: symbolic::Size, arena: &Arena) -> Self {
        match size {
            symbolic::Size::Int(value) => Self::Fixed(value),
            symbolic::Size::Formula(_) => Self::Formula(Formula(Kept::new(size, arena))),
            symbolic::Size::Unknown => Self::Unknown,
        }
    }

    /// The size's value, as by [`Formula::evaluate`]. An unknown size is an error.
    pub fn evaluate(&self, sizes: &[(impl AsRef<str>, i64)]) -> Result<i64, Error> {
        match self {
            Self::Fixed(value) => Ok(*value),
            Self::Formula(formula) => formula.evaluate(sizes),
            Self::Unknown => Err(Error::usage("the size is unknown")),
        }
    }
}

impl Formula {
    /// The names of the sizes in it.
    pub fn symbols(&self) -> Vec<&str> {
        self.0.names()
    }

    /// The formula's value at these sizes. Each of its symbols needs a value within the range that it was
    /// inferred for. Other names are ignored, so that one list serves a whole model.
    pub fn evaluate(&self, sizes: &[(impl AsRef<str>, i64)]) -> Result<i64, Error> {
        self.0.read(|size| size.evaluate(&bind(size, sizes)?).ok_or_else(|| no_value(size)))
    }
}

impl Condition {
    pub(super) fn of(cond: Cond, node: String, arena: &Arena) -> Self {
        Self { cond: Kept::new(cond, arena), node }
    }

    /// The first node that needs it.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// The names of the sizes in it.
    pub fn symbols(&self) -> Vec<&str> {
        self.cond.names()
    }

    /// Whether the condition holds at these sizes, which are taken as by [`Formula::evaluate`].
    pub fn evaluate(&self, sizes: &[(impl AsRef<str>, i64)]) -> Result<bool, Error> {
        self.cond.read(|cond| cond.evaluate(&bind(cond, sizes)?).ok_or_else(|| no_value(cond)))
    }
}

/// Formulas are simplified by their symbols' bounds, so outside of those they may be wrong.
fn bind(
    formula: impl Symbolic,
    sizes: &[(impl AsRef<str>, i64)],
) -> Result<impl Fn(Symbol) -> Option<i64>, Error> {
    let value_of = |symbol: Symbol| sizes.iter().find(|x| x.0.as_ref() == symbol.name()).map(|x| x.1);
    for symbol in formula.symbols() {
        let value = value_of(symbol).ok_or_else(|| Error::usage(format!("`{symbol}` needs a value")))?;
        let range = symbol.bounds();
        if !range.covers(Interval::point(value)) {
            return Err(Error::usage(format!("`{symbol}` is {value}, but was inferred for {range} only")));
        }
    }
    Ok(value_of)
}

fn no_value(formula: impl fmt::Display) -> Error {
    Error::usage(format!("`{formula}` overflows or divides by 0 at these sizes"))
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fixed(value) => value.fmt(f),
            Self::Formula(formula) => formula.fmt(f),
            Self::Unknown => f.pad("?"),
        }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.cond.fmt(f)
    }
}
