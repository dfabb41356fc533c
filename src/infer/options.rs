//! What the caller says about the input sizes, and how it is typed on a command line.

use crate::{
    diagnostic::Levels,
    ops::custom::Rules,
    symbolic::{Interval, Size, Symbol, solve::Point},
};
use foldhash::HashMap;
use itertools::Itertools;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Options {
    /// An input's name and its shape as typed. Splitting `batchx3` takes the model's names.
    pub shapes: Vec<(String, String)>,
    /// A size's name and its values.
    pub dims: Vec<(String, Interval)>,
    /// The names among `dims` that were given as a range, be it of one size.
    pub ranged: Vec<String>,
    /// Sizes of the caller's own, as a contract has them. Their orders count from 0.
    pub own_sizes: Vec<Symbol>,
    /// Formulas in those sizes, by input. An unknown size is left as the model declares it.
    pub own_shapes: HashMap<String, Vec<Size>>,
    pub ignore_declared: bool,
    /// For custom operators.
    pub rules: Arc<Rules>,
    /// Whether to count each node's multiply-accumulates.
    pub count_work: bool,
    /// The codes that are allowed or denied.
    pub levels: Levels,
}

/// The options are malformed, or name something that the model does not have.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub(crate) String);

impl UsageError {
    /// Says that there is no `kind` of this name, and lists the nearest that there are.
    pub(crate) fn no_such<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let wanted = name.to_lowercase();
        let distance = |other: &str| {
            let other = other.to_lowercase();
            (!other.contains(&wanted), strsim::levenshtein(&wanted, &other))
        };
        let nearest = known.into_iter().sorted_by_cached_key(|other| distance(other)).dedup().take(4);
        Self(match nearest.map(|name| format!("`{name}`")).join(", ") {
            none if none.is_empty() => format!("the model has no {kind} `{name}`, nor any other"),
            nearest => format!("the model has no {kind} `{name}`; nearest: {nearest}"),
        })
    }
}

impl Options {
    /// Reads `NAME=1x3x224x224`, `NAME:[1,128]` and the like.
    pub fn add_shape(&mut self, text: &str) -> Result<(), UsageError> {
        let (name, shape) = split_name(text).ok_or_else(|| expected("NAME=1x3x224x224", text))?;
        self.shapes.push((name.into(), shape.into()));
        Ok(())
    }

    /// Reads `NAME=128` and `NAME=1..512`.
    pub fn add_dim(&mut self, text: &str) -> Result<(), UsageError> {
        let (name, values) = split_name(text).ok_or_else(|| expected("NAME=128 or NAME=1..512", text))?;
        self.dims.push((name.into(), Self::parse_range(values)?));
        self.ranged.extend(values.contains("..").then(|| name.into()));
        Ok(())
    }

    /// `128`, or an inclusive range. A missing lower end is 1, unless the upper one is 0.
    pub(crate) fn parse_range(text: &str) -> Result<Interval, UsageError> {
        let number = |end: &str| match end.trim().parse::<i64>() {
            Ok(size @ 0..) => Ok(size),
            _ => Err(expected("a size such as 128 or a range such as 1..512", text)),
        };
        let Some((lo, hi)) = text.split_once("..") else { return number(text).map(Interval::point) };
        let end = |end: &str| (!end.trim().is_empty()).then(|| number(end)).transpose();
        let range = match (end(lo)?, end(hi)?) {
            (lo, None) => Interval::at_least(lo.unwrap_or(1)),
            (lo, Some(hi)) => Interval::new(lo.unwrap_or(hi.min(1)).into(), hi.into()),
        };
        if range.is_empty() { Err(UsageError(format!("the range `{text}` is empty"))) } else { Ok(range) }
    }

    pub(crate) fn has_sizes(&self) -> bool {
        !self.shapes.is_empty() || !self.dims.is_empty()
    }

    /// The same options, saying nothing about sizes.
    pub(crate) fn without_sizes(&self) -> Self {
        Self {
            ignore_declared: self.ignore_declared,
            rules: self.rules.clone(),
            levels: self.levels.clone(),
            ..Self::default()
        }
    }

    /// The same options with each range opened. One that starts at 0 still does.
    pub(crate) fn without_ranges(&self) -> Self {
        let opened = |(name, values): &(String, Interval)| match self.ranged.contains(name) {
            true => (name.clone(), Interval::at_least(values.lo.min(1))),
            false => (name.clone(), *values),
        };
        Self { dims: self.dims.iter().map(opened).collect(), ranged: Vec::new(), ..self.clone() }
    }

    /// The same options, with these symbols of their inference fixed.
    pub(crate) fn fixing(&self, point: &Point) -> Self {
        let mut options = self.clone();
        for size in options.own_shapes.values_mut().flatten() {
            *size = size.substitute(&|symbol| point.get(&symbol).map(|&value| value.into()));
        }
        let of_model = point.iter().filter(|(symbol, _)| symbol.order() >= self.own_sizes.len());
        options.dims.extend(of_model.map(|(symbol, &value)| (symbol.name().into(), Interval::point(value))));
        options
    }
}

fn expected(form: &str, text: &str) -> UsageError {
    UsageError(format!("expected {form}, but got `{text}`"))
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.rsplit_once('=').or_else(|| text.rsplit_once(':'))?;
    Some((name.trim(), rest.trim())).filter(|(name, _)| !name.is_empty())
}

/// The axes of a typed shape. An `x` inside one of the `names` does not separate.
pub(super) fn split_shape<'a>(text: &'a str, names: &[&str]) -> Vec<&'a str> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "[]()".contains(c));
    if text.contains(',') {
        return text.trim_end_matches(',').split(',').map(str::trim).collect();
    }
    let is_separator = |c: char| matches!(c, 'x' | 'X' | '×') || c.is_whitespace();
    let (mut axes, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let ends_axis = |after: &str| after.chars().next().is_none_or(is_separator);
        let named =
            names.iter().filter(|name| !name.is_empty() && rest.strip_prefix(**name).is_some_and(ends_axis));
        let length = named.map(|name| name.len()).max().or_else(|| rest.find(is_separator));
        let (axis, after) = rest.split_at(length.unwrap_or(rest.len()));
        axes.push(axis);
        let after = after.trim_start();
        rest = after.strip_prefix(is_separator).map_or(after, str::trim_start);
        if rest.is_empty() && !after.is_empty() {
            axes.push("");
        }
    }
    axes
}
