//! The annotated graph as JSON. Lists are written as they are made, so a report takes no memory.
//!
//! `docs/report.schema.json` is made from these types and their comments; see `schema.rs`.

mod fast;
mod graph;
mod lines;
#[cfg(test)]
mod schema;

pub(super) use lines::write_without_controls;

use crate::{
    diagnostic::{Diagnostic, Severity},
    infer::{Inference, Source, SymbolInfo},
    ops::Requirement,
    symbolic::Size,
};
use graph::{Context, GraphJson};
use lines::Lines;
use serde::{Serialize, Serializer};
use std::{borrow::Cow, io};

/// The version of the format. Keys may be added without changing it.
pub const FORMAT: u32 = 1;

/// Writes the report, with `requires` as its requirements and `pitches` padded to `pad_rank`.
pub fn write(out: impl io::Write, inference: &Inference, pad_rank: Option<usize>) -> io::Result<()> {
    let requirement = |x: &Requirement| RequirementJson {
        condition: x.condition.to_string(),
        node: inference.label(x.node),
    };
    let assumptions = inference.assumptions.iter().map(|x| AssumptionJson {
        text: &x.text,
        condition: x.condition.map(|cond| cond.to_string()),
        node: x.node.map(|node| inference.label(node)),
    });
    write_value(
        out,
        &ReportJson {
            format: FORMAT,
            symbols: Symbols(inference),
            fixed: Entries(inference.fixed.iter().map(|(name, size)| (&**name, *size)).collect()),
            requires: inference.requires.iter().filter(|x| x.certain).map(requirement).collect(),
            assumptions: assumptions.collect(),
            graph: GraphJson::of(&Context::new(inference, pad_rank), inference.main()),
            diagnostics: Diagnostics(inference),
        },
    )
}

/// Writes any value in the layout of the report.
pub fn write_value(mut out: impl io::Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, Lines::default()))?;
    out.write_all(b"\n")
}

/// [`write_value`] for an object, with the format's number as its first key.
pub fn write_versioned(out: impl io::Write, fields: &impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        format: u32,
        #[serde(flatten)]
        fields: &'a T,
    }
    write_value(out, &Versioned { format: FORMAT, fields })
}

/// An integer, an expression or null.
impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Formula(_) => self.with_text(|text| serializer.serialize_str(text)),
            Self::Unknown => serializer.serialize_none(),
        }
    }
}

/// An object whose keys keep their order.
struct Entries<'a, T>(Vec<(&'a str, T)>);

impl<T> Entries<'_, T> {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T: Serialize> Serialize for Entries<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// What `onnx-shapes infer` prints. Later versions may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Report"))]
struct ReportJson<'a> {
    #[cfg_attr(test, schemars(extend("const" = FORMAT)))]
    format: u32,
    /// Every name that an expression may use. The sizes of the inputs come first.
    #[cfg_attr(test, schemars(with = "Entries<SymbolJson>"))]
    symbols: Symbols<'a>,
    /// The named sizes that `--dim` or `--shape` fixed, with what they stand for.
    #[serde(skip_serializing_if = "Entries::is_empty")]
    fixed: Entries<'a, Size>,
    /// What must hold for the model to run.
    requires: Vec<RequirementJson<'a>>,
    /// What the report takes on trust.
    assumptions: Vec<AssumptionJson<'a>>,
    graph: GraphJson<'a>,
    #[cfg_attr(test, schemars(with = "Vec<DiagnosticJson>"))]
    diagnostics: Diagnostics<'a>,
}

struct Diagnostics<'a>(&'a Inference);

impl Serialize for Diagnostics<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.reported().iter().map(|x| DiagnosticJson::of(self.0, x)))
    }
}

struct Symbols<'a>(&'a Inference);

impl Serialize for Symbols<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.symbols.iter().map(|x| (x.symbol.name(), SymbolJson::of(self.0, x))))
    }
}

/// A size of an input, or one that arises at a node.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Symbol"))]
struct SymbolJson<'a> {
    /// The size's name in the file.
    name: Option<&'a str>,
    /// The first input that has it.
    input: Option<&'a str>,
    /// The axis in that input.
    axis: Option<usize>,
    /// The node at which it arises.
    node: Option<Cow<'a, str>>,
    /// The least value. Expressions hold only from there.
    min: Option<i64>,
    /// The greatest value. Expressions hold only up to there.
    max: Option<i64>,
    /// An upper bound in other symbols.
    at_most: Option<Size>,
    /// Why no formula was found. A node's symbol without this key is decided by the data.
    unknown: Option<&'static str>,
}

impl<'a> SymbolJson<'a> {
    fn of(inference: &'a Inference, SymbolInfo { symbol, source }: &SymbolInfo) -> Self {
        let (model, bounds) = (&*inference.model, symbol.bounds());
        let node = source.node().map(|node| inference.label(node));
        let json = Self { node, min: bounds.least(), max: bounds.greatest(), ..Self::default() };
        match *source {
            Source::Input { input, axis, name } => Self {
                name: name.map(|name| &model[name]),
                input: Some(&model[input]),
                axis: Some(axis),
                ..json
            },
            Source::Data { most, .. } => {
                Self { at_most: matches!(most, Size::Formula(_)).then_some(most), ..json }
            }
            Source::Lost { reason, .. } => Self { unknown: Some(reason), ..json },
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Requirement"))]
struct RequirementJson<'a> {
    /// In Python's syntax.
    condition: String,
    /// The first node that needs it.
    node: Cow<'a, str>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Assumption"))]
struct AssumptionJson<'a> {
    text: &'a str,
    /// In Python's syntax, if it is about sizes.
    condition: Option<String>,
    node: Option<Cow<'a, str>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Diagnostic"))]
struct DiagnosticJson<'a> {
    severity: Severity,
    /// The kind, such as `shape-mismatch`. Later versions may add kinds.
    code: &'static str,
    /// Null if it is about no node.
    node: Option<Cow<'a, str>>,
    /// The nodes whose subgraphs or functions it is in, outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    within: Vec<Cow<'a, str>>,
    /// For people. The wording may change.
    message: &'a str,
    /// What would have to hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<String>,
    /// The type of each input that the node got.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    operands: Vec<Option<String>>,
}

impl<'a> DiagnosticJson<'a> {
    fn of(inference: &'a Inference, diagnostic: &'a Diagnostic) -> Self {
        let parents = std::iter::successors(diagnostic.node, |&node| inference[node].parent).skip(1);
        let mut within: Vec<_> = parents.map(|node| inference.label(node)).collect();
        within.reverse();
        let inputs = diagnostic.node.iter().flat_map(|&node| &inference[node].inputs);
        Self {
            severity: diagnostic.severity,
            code: diagnostic.code.name(),
            node: diagnostic.node.map(|node| inference.label(node)),
            within,
            message: &diagnostic.message,
            condition: diagnostic.condition.map(|cond| cond.to_string()),
            operands: inputs.map(|input| input.map(|value| inference[value].ty.to_string())).collect(),
        }
    }
}
