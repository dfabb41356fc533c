//! What the caller says about the input sizes, and how it is typed on a command line.

use super::inputs::{Literal, names_in};
use crate::{
    base::pattern,
    diagnostic::Levels,
    ops::custom::Rules,
    symbolic::{Interval, Size, Symbol, solve::Point},
};
use foldhash::HashMap;
use itertools::Itertools;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Options {
    /// An input's name, in which `*` matches any text, and its shape as typed.
    /// Splitting `batchx3` takes the model's names.
    pub shapes: Vec<(String, String)>,
    /// A size's name and its values.
    pub dims: Vec<(String, Interval)>,
    /// The names among `dims` that were written as a range, even as `4..4`.
    pub ranged: Vec<String>,
    /// A size's name and the formula of other sizes that it equals.
    pub formulas: Vec<(String, String)>,
    /// An input's name, in which `*` matches any text, and its elements.
    pub values: Vec<(String, Literal)>,
    /// Sizes of the caller's own, as a contract has them. Their orders count from 0.
    pub own_sizes: Vec<Symbol>,
    /// Formulas in those sizes, by input. An unknown size is left as the model declares it.
    pub own_shapes: HashMap<String, Vec<Size>>,
    pub ignore_declared: bool,
    /// An input axis whose name is a formula of other sizes stays a symbol of its own.
    pub ignore_labels: bool,
    /// Input axes of one name each get a symbol of their own. The specification says that they are equal, but no
    /// runtime enforces it, and exports call a source's and a target's length both `sequence`.
    pub separate_namesakes: bool,
    /// Infers what a rewrite can rest on: input sizes count from 0 unless a flag says more, and
    /// declared types and the values of overridable initializers are not used.
    pub conservative: bool,
    /// Walks the branches that are never taken too. The result only tells whether they would fail.
    pub try_untaken: bool,
    /// Infers only what ONNX Runtime surely knows when it loads the model, and walks every subgraph as it does.
    pub as_loader: bool,
    /// The user's rules for custom operators.
    pub rules: Arc<Rules>,
    /// Whether to count each node's multiply-accumulates.
    pub count_work: bool,
    /// The codes that are allowed or denied.
    pub levels: Levels,
    /// Whether to show each of the diagnostics that differ only in a number.
    pub verbose: bool,
}

/// The options are malformed, or name something that the model does not have.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub(crate) String);

impl UsageError {
    /// Says that there is no `kind` of this name, and lists the nearest that there are.
    pub(crate) fn no_such<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::lacking("the model has no", kind, name, known)
    }

    pub(super) fn lacking<'a>(
        subject: &str,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let wanted = name.to_lowercase();
        let distance = |other: &str| {
            let other = other.to_lowercase();
            (!other.contains(&wanted), strsim::levenshtein(&wanted, &other))
        };
        let nearest = known.into_iter().unique().sorted_by_cached_key(|other| distance(other)).take(4);
        Self(match nearest.map(|name| format!("`{name}`")).join(", ") {
            none if none.is_empty() => format!("{subject} {kind} `{name}`, nor any other"),
            nearest => format!("{subject} {kind} `{name}`; nearest: {nearest}"),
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

    /// Reads `NAME=128`, `NAME=1..512` and `NAME=past+tokens`.
    pub fn add_dim(&mut self, text: &str) -> Result<(), UsageError> {
        let (name, values) = split_name(text).ok_or_else(|| expected("NAME=128 or NAME=1..512", text))?;
        let is_formula = values.contains(|c: char| c.is_alphabetic() || "*/(".contains(c));
        if is_formula && !values.contains("..") {
            let forms = "a size such as 128, a range such as 1..512 or a formula";
            names_in(values).map_err(|error| UsageError(format!("{}: {error}", expected(forms, values))))?;
            self.formulas.push((name.into(), values.into()));
            return Ok(());
        }
        self.dims.push((name.into(), Self::parse_range(values)?));
        if values.contains("..") {
            self.ranged.push(name.into());
        }
        Ok(())
    }

    /// Reads `NAME=3`, `NAME=[1, 2]` and `NAME=true`.
    pub fn add_value(&mut self, text: &str) -> Result<(), UsageError> {
        let (name, value) =
            split_name(text).ok_or_else(|| expected("NAME=3, NAME=[1,2] or NAME=true", text))?;
        let literal =
            Literal::parse(value).ok_or_else(|| expected("a value such as 3, [1, 2] or true", value))?;
        self.values.push((name.into(), literal));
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
        !self.shapes.is_empty() || !self.dims.is_empty() || !self.formulas.is_empty()
    }

    pub(crate) fn gives_shape(&self, input: &str) -> bool {
        self.shapes.iter().any(|(key, _)| pattern::matches(key, input))
    }

    pub(super) fn reads_labels(&self) -> bool {
        !self.ignore_labels
    }

    /// The same options, saying nothing about sizes. The values of inputs stay.
    pub(crate) fn without_sizes(&self) -> Self {
        Self {
            shapes: Vec::new(),
            dims: Vec::new(),
            ranged: Vec::new(),
            formulas: Vec::new(),
            own_sizes: Vec::new(),
            own_shapes: HashMap::default(),
            count_work: false,
            ..self.clone()
        }
    }

    /// The options for a rewrite of a model that has what the flags fix stored in it.
    pub(crate) fn without_flags(&self) -> Self {
        Self { values: Vec::new(), conservative: true, ignore_labels: true, ..self.without_sizes() }
    }

    /// What whoever gets a written model infers it with: no flag on sizes, values or declarations.
    pub(crate) fn for_next_user(&self) -> Self {
        Self { rules: self.rules.clone(), levels: self.levels.clone(), ..Self::default() }
    }

    /// The same options without the limits of each range. A range that starts at 0 still does.
    pub(crate) fn without_ranges(&self) -> Self {
        let mut options = Self { ranged: Vec::new(), ..self.clone() };
        for (name, values) in &mut options.dims {
            if self.ranged.contains(name) {
                *values = Interval::at_least(values.lo.min(1));
            }
        }
        options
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
