//! A diagnostic with all that a reader needs around it: the operands, the sizes and a hint.

use super::hint::{Clues, exporter_notes, hint};
use crate::{
    diagnostic::{Code, Diagnostic, Levels, NodeId, Severity},
    infer::{Inference, Origin, ValueId},
    model::NodeRef,
    ops::Traits,
    symbolic::solve::Point,
};
use itertools::Itertools;
use serde::{Serialize, Serializer};
use std::fmt;

/// The most operands of one node, and the most elements of one operand, that are shown.
const MAX_SHOWN: usize = 8;

/// A finding's texts quote the model, so whatever shows them must escape them.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub node: Option<String>,
    /// That node in the file, where several may have one label.
    #[serde(skip)]
    pub node_ref: Option<NodeRef>,
    /// The nodes whose subgraphs or functions it is in, outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<String>,
    /// The module and the source line that the exporter noted.
    pub module: Option<String>,
    pub source: Option<String>,
    /// The line of a contract that it is about.
    pub contract: Option<Line>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operands: Vec<Operand>,
    /// The sizes at which it happens, if not at all of them.
    #[serde(skip_serializing_if = "Sizes::is_empty")]
    pub sizes: Sizes,
    /// What would have to hold.
    pub condition: Option<String>,
    pub cause: Option<Culprit>,
    pub hint: Option<String>,
    /// The target that it is about.
    pub target: Option<String>,
    /// Whether `fix` writes a model without it. Only `check` finds that out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fixable: bool,
    /// How many more it stands for, where one fault is shown once.
    #[serde(skip)]
    pub repeats: usize,
}

/// The constant that bakes in the size which a finding is about.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize)]
pub struct Culprit {
    pub node: Option<String>,
    pub text: String,
}

#[derive(Clone, Serialize)]
pub struct Line {
    pub file: String,
    pub line: usize,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize)]
pub struct Operand {
    /// `left`, `right` or `input 2`.
    pub role: String,
    #[serde(rename = "type")]
    pub ty: String,
    /// The elements of a short list of integers, such as a target shape.
    pub elements: Option<String>,
    pub origin: String,
}

/// Named sizes with their values, in the order of the inputs.
#[derive(Clone, Default)]
pub struct Sizes(Vec<(String, i64)>);

impl Sizes {
    pub(super) fn of(point: &Point) -> Self {
        Self(point.iter().map(|(symbol, &value)| (symbol.name().into(), value)).collect())
    }

    /// The sizes that the options fixed.
    pub(super) fn fixed_in(inference: &Inference) -> Self {
        Self(inference.fixed.iter().filter_map(|(name, size)| Some((name.clone(), size.as_int()?))).collect())
    }

    /// These, followed by those others that they do not name.
    pub(super) fn and(self, others: Self) -> Self {
        Self(self.0.into_iter().chain(others.0).unique_by(|(name, _)| name.clone()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().format_with(", ", |(name, value), f| f(&format_args!("{name} = {value}"))).fmt(f)
    }
}

impl Serialize for Sizes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl Finding {
    /// One that is about no node.
    pub fn new(severity: Severity, code: Code, message: impl Into<String>) -> Self {
        Self {
            severity,
            code,
            message: message.into(),
            node: None,
            node_ref: None,
            within: Vec::new(),
            module: None,
            source: None,
            contract: None,
            operands: Vec::new(),
            sizes: Sizes::default(),
            condition: None,
            cause: None,
            hint: None,
            target: None,
            fixable: false,
            repeats: 0,
        }
    }

    /// [`Self::all`] finds more.
    pub fn of(inference: &Inference, diagnostic: &Diagnostic) -> Self {
        let is_about_sizes = diagnostic.is_error() && is_about_operands(diagnostic.code);
        let sizes = if is_about_sizes { Sizes::fixed_in(inference) } else { Sizes::default() };
        Self::at_sizes(inference, diagnostic, sizes)
    }

    pub(super) fn at_sizes(inference: &Inference, diagnostic: &Diagnostic, sizes: Sizes) -> Self {
        let clues = Clues { at_all_sizes: sizes.is_empty(), needs: diagnostic.condition, baked_batch: None };
        let bare = Self {
            hint: hint(inference, diagnostic, &clues).map(String::from),
            condition: diagnostic.condition.map(|cond| cond.to_string()),
            sizes,
            ..Self::new(diagnostic.severity, diagnostic.code, &diagnostic.message)
        };
        let Some(node) = diagnostic.node else { return bare };
        let parents = std::iter::successors(inference[node].parent, |&parent| inference[parent].parent);
        let mut within = parents.map(|parent| inference.label(parent).into_owned()).collect_vec();
        within.reverse();
        let (module, source) = exporter_notes(&inference.model[inference[node].node].notes());
        let has_operands = is_about_operands(diagnostic.code)
            || matches!(diagnostic.code, Code::DtypeMismatch | Code::KernelRefuses);
        let operands = if has_operands { operands(inference, node) } else { Vec::new() };
        let (node_ref, node) = (Some(inference[node].node), Some(inference.label(node).into()));
        Self { node, node_ref, within, module, source, operands, ..bare }
    }

    /// Drops those that are allowed, and makes errors of those that are denied.
    pub(super) fn apply_levels(findings: &mut Vec<Self>, levels: &Levels) {
        findings
            .retain_mut(|x| levels.severity(x.code, x.severity).map(|level| x.severity = level).is_some());
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

pub(super) fn is_about_operands(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        ShapeMismatch
            | RankMismatch
            | IndexOutOfRange
            | BadAxis
            | BadAttribute
            | BadValue
            | NoSizeFits
            | PinnedSize
    )
}

fn operands(inference: &Inference, node: NodeId) -> Vec<Operand> {
    let inputs = &inference[node].inputs;
    let has_sides = inputs.len() == 2 && inference.is(node, Traits::BINARY);
    let operand = |(at, input): (usize, &Option<ValueId>)| {
        let value = (*input)?;
        Some(Operand {
            role: if has_sides { ["left", "right"][at].into() } else { format!("input {at}") },
            ty: inference[value].ty.to_string(),
            elements: elements(inference, value),
            origin: origin(inference, value),
        })
    };
    inputs.iter().enumerate().filter_map(operand).take(MAX_SHOWN).collect()
}

pub(super) fn elements(inference: &Inference, value: ValueId) -> Option<String> {
    let tensor = inference[value].ty.as_tensor().filter(|tensor| tensor.rank() <= Some(1))?;
    let sizes = tensor.elements()?.iter().map(|element| element.size()).collect_vec();
    let list = sizes.iter().format(", ");
    let is_telling = sizes.len() <= MAX_SHOWN && sizes.iter().any(|size| size.is_known());
    is_telling.then(|| if tensor.rank() == Some(0) { list.to_string() } else { format!("[{list}]") })
}

/// Where a value comes from: `from /conv1/Conv`, `initializer w` or `input x`.
fn origin(inference: &Inference, value: ValueId) -> String {
    match inference[value].origin {
        Origin::Node(node) => format!("from {}", inference.label(node)),
        Origin::Initializer => format!("initializer {}", inference.name(value)),
        Origin::Input | Origin::DefaultedInput => format!("input {}", inference.name(value)),
    }
}
