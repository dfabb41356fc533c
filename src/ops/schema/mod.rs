//! What `onnx.checker` and ONNX Runtime know of each version of each operator: its operands, their
//! dtypes and its attributes. [`table`] has the facts, and [`conform`] holds a node against them.

mod conform;
mod form;
mod inference;
mod kinds;
mod mend;
mod table;

pub use conform::Usage;
pub use inference::{Known, loader_finds, loader_follows, loader_overlooks, loader_refuses};
pub use kinds::{Kind, Kinds};
pub use mend::{AttributeFit, is_inert, numbers};

use crate::model::AttributeValue;
use smallvec::SmallVec;
use std::ops::{Range, RangeInclusive};

/// One version of an operator. It holds until the next one.
pub struct Schema {
    pub since: i64,
    pub checker: Availability,
    pub runtime: Availability,
    pub least_inputs: usize,
    pub(super) least_outputs: usize,
    refused_outputs: SmallVec<[usize; 3]>,
    pub(super) inputs: Vec<Slot>,
    pub(super) outputs: Vec<Slot>,
    /// What each type variable can stand for.
    pub(super) variables: Vec<Kinds>,
    attributes: Vec<AttributeSpec>,
    takes_any_attribute: bool,
    kernels: Kernels,
}

/// What a loader makes of a version.
#[derive(Clone, Copy, PartialEq)]
pub enum Availability {
    Known,
    Unknown,
    Deprecated,
    /// The loader lets any node of the operator pass.
    Overlooked,
}

pub struct Slot {
    name: &'static str,
    pub variable: usize,
    pub optional: bool,
    pub repeats: bool,
    /// Whether the operand must have the same type as the others of its variable.
    pub is_tied: bool,
}

struct AttributeSpec {
    name: &'static str,
    /// The number of its type in the file format.
    kind: u8,
    required: bool,
    default: Option<&'static str>,
}

/// ONNX Runtime's, on the CPU.
enum Kernels {
    /// The operator loads with any types that its schema takes.
    Any,
    /// The operator loads where one of these serves it.
    Listed(Vec<Kernel>),
}

/// A kernel, or an expansion of the operator into others that have kernels.
struct Kernel {
    /// For each variable, what it can be. `None` is anything.
    types: Vec<Option<Kinds>>,
    /// An expansion works only where the model imports one of these.
    opsets: Option<RangeInclusive<i64>>,
}

impl Schema {
    /// The version in force at `opset`. The name is `Add`, or `com.microsoft::Gelu`.
    pub fn find(name: &str, opset: i64) -> Option<Self> {
        table::parse(lines(name).take_while(|line| table::since(line) <= Some(opset)).last()?)
    }

    /// The oldest and the newest of the versions in force at these opsets, but for deprecated ones.
    pub fn ends(name: &str, opsets: Range<i64>) -> Option<[Self; 2]> {
        let lines: SmallVec<[_; 16]> =
            lines(name).take_while(|line| table::since(line) < Some(opsets.end)).collect();
        let first = lines.iter().rposition(|line| table::since(line) <= Some(opsets.start)).unwrap_or(0);
        let versions = || lines[first..].iter().filter_map(|line| table::parse(line));
        Some([versions().next()?, versions().rfind(|version| version.runtime != Availability::Deprecated)?])
    }

    /// All versions, oldest first.
    pub fn history(name: &str) -> impl Iterator<Item = Self> {
        lines(name).filter_map(table::parse)
    }

    /// Whether an input may be of this type.
    pub fn takes(&self, input: usize, kind: Kind) -> bool {
        slot_at(&self.inputs, input).is_some_and(|slot| self.variables[slot.variable].has(kind))
    }

    /// Whether an output may be of this type.
    pub fn gives(&self, output: usize, kind: Kind) -> bool {
        slot_at(&self.outputs, output).is_some_and(|slot| self.variables[slot.variable].has(kind))
    }

    /// Whether an attribute with this value says what is meant if it is left out.
    pub fn is_default(&self, name: &str, value: &AttributeValue) -> bool {
        let Some(default) = self.attribute(name.as_bytes()).and_then(|known| known.default) else {
            return false;
        };
        match value {
            AttributeValue::Int(int) => default.parse() == Ok(*int),
            AttributeValue::Float(float) => default.parse() == Ok(*float),
            AttributeValue::Text(text) => default == &**text,
            _ => false,
        }
    }

    fn attribute(&self, name: &[u8]) -> Option<&AttributeSpec> {
        self.attributes.iter().find(|known| known.name.as_bytes() == name)
    }
}

fn lines(name: &str) -> impl Iterator<Item = &'static str> {
    table::lines_of(name).filter(move |_| !name.starts_with('#'))
}

fn slot_at(slots: &[Slot], at: usize) -> Option<&Slot> {
    slots.get(at).or(slots.last().filter(|slot| slot.repeats))
}

/// The known operator that a misspelt one most likely stands for. It may be in another domain.
pub fn nearest_operator(domain: &str, op: &str) -> Option<&'static str> {
    const MAX_LENGTH: usize = 64;
    if op.len() > MAX_LENGTH {
        return None;
    }
    let wanted = op.to_lowercase();
    let distance = |name: &str| {
        let (own_domain, own_op) = name.split_once("::").unwrap_or(("", name));
        (strsim::osa_distance(&wanted, &own_op.to_lowercase()), own_domain != domain)
    };
    table::operator_names()
        .min_by_key(|name| distance(name))
        .filter(|name| distance(name).0 <= (op.len() / 3).max(1))
}

/// What took the place of an operator that is deprecated for good.
pub fn successor(name: &str) -> Option<&'static str> {
    match name {
        "Upsample" => Some("Resize"),
        "Scatter" => Some("ScatterElements"),
        "ai.onnx.ml::TreeEnsembleClassifier" | "ai.onnx.ml::TreeEnsembleRegressor" => Some("TreeEnsemble"),
        _ => None,
    }
}

/// The newest IR version that the loaders read.
pub fn latest_ir_version() -> i64 {
    table::lines_of("#ir").find_map(table::since).unwrap_or(i64::MAX)
}

/// The newest opset that ONNX Runtime loads, if it has the domain. It needs no import of such a one.
pub fn runtime_opset(domain: &str) -> Option<i64> {
    table::lines_of(&format!("#opset {domain}")).find_map(table::since)
}

/// The version of ONNX Runtime that the table is made from.
pub fn runtime_version() -> &'static str {
    table::lines_of("#onnxruntime").next().unwrap_or_default()
}
