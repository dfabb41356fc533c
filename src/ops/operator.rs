//! The registry's entry: all that is known of one operator.
//!
//! A family's file lists its entries with [`operators!`], beside the functions that they name.

use super::{
    KernelCheck, Signature, Traits,
    batching::{self, Batching},
    bounds::{self, Sensitivity},
    convert::Forms,
    evaluate::Evaluation,
    kit::{
        node::{Node, Outputs},
        packing::{PackedOperands, Packing},
    },
    schema::Schema,
};
use crate::model::{self, ModelFile};

/// The most rules that one operator has.
const MAX_VERSIONS: usize = 4;

/// Names a built-in operator, as `Op::Slice` does. The constants can be compared and matched on.
///
/// ONNX Runtime's operators whose names the standard has too start with `Ms`, as `Op::MsGelu` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Op(pub(super) &'static str);

/// Defines an [`Op`] for each `Name = entry`, and lists the entries as `OPERATORS`.
macro_rules! operators {
    ($($name:ident = $entry:expr),* $(,)?) => {
        #[allow(non_upper_case_globals, reason = "ONNX's spelling")]
        impl $crate::ops::Op {
            $(pub const $name: Self = Self(stringify!($name));)*
        }

        pub const OPERATORS: &[$crate::ops::Operator] = &[$($entry.called($crate::ops::Op::$name)),*];
    };
}
pub(super) use operators;

pub struct Operator {
    pub op: Op,
    /// `Add` in the default domain, else `com.microsoft::Gelu`.
    pub name: &'static str,
    pub traits: Traits,
    /// How a batch axis passes through. Without a rule, none is known to.
    pub batching: Option<Batching>,
    /// Computes a result from constant operands. Without one, such a node stays.
    pub evaluation: Option<Evaluation>,
    /// What ONNX Runtime's kernel on the CPU asks when it is made, and what it asks of each call.
    pub load_check: Option<KernelCheck>,
    pub run_check: Option<KernelCheck>,
    /// How large the results can be. Without a rule, there is no telling.
    pub bounds: Option<bounds::Rule>,
    /// What a narrow float does to it. `None` is nothing if it has a rule for bounds or only copies, else unknown.
    pub sensitivity: Option<Sensitivity>,
    /// The steps between its versions, and how it is spelt out in other operators.
    pub(super) forms: &'static Forms,
    versions: [Option<Version>; MAX_VERSIONS],
    shape_operands: &'static [usize],
    moved: &'static [Moved],
    auxiliary: &'static [usize],
    packed: Option<PackedOperands>,
}

/// An attribute that became an operand: its name, the operand's position, and the first opset of that.
pub type Moved = (&'static str, usize, i64);

/// The shape rule from one opset until the next version. A rule also states the node's cost.
#[derive(Clone, Copy)]
pub struct Version {
    pub since: i64,
    pub rule: Rule,
    /// See [`Signature`]. `None` is what the table of schemas says.
    pub(super) signature: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Rule {
    Plain(fn(&Node) -> Outputs),
    /// The node has subgraphs, so the walk takes care of it.
    Control(Control),
}

#[derive(Clone, Copy)]
pub enum Control {
    If,
    Loop,
    Scan,
    SequenceMap,
}

/// Starts an entry with the operator's first opset and its shape rule.
pub const fn since(opset: i64, rule: fn(&Node) -> Outputs) -> Operator {
    Operator::OTHER.since(opset, rule)
}

/// [`since`] for an operator with subgraphs.
pub const fn control(opset: i64, kind: Control) -> Operator {
    Operator::OTHER.control(opset, kind)
}

/// Building an entry.
impl Operator {
    /// Stands for a function, a custom operator or an unknown one.
    pub const OTHER: Self = Self {
        op: Op::Other,
        name: "",
        traits: Traits::empty(),
        batching: None,
        evaluation: None,
        load_check: None,
        run_check: None,
        bounds: None,
        sensitivity: None,
        forms: &Forms::NONE,
        versions: [None; MAX_VERSIONS],
        shape_operands: &[],
        moved: &[],
        auxiliary: &[],
        packed: None,
    };

    /// Adds a later version.
    pub const fn since(self, opset: i64, rule: fn(&Node) -> Outputs) -> Self {
        self.with_version(opset, Rule::Plain(rule))
    }

    pub const fn control(self, opset: i64, kind: Control) -> Self {
        self.with_version(opset, Rule::Control(kind))
    }

    /// For the version before it, if the table of schemas lacks that or its rule takes more or less.
    pub const fn signature(mut self, signature: &'static str) -> Self {
        if let Some(version) = &mut self.versions[self.version_count() - 1] {
            version.signature = Some(signature);
        }
        self
    }

    /// For an operator outside the default domain.
    pub const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub const fn traits(mut self, traits: &[Traits]) -> Self {
        let mut at = 0;
        while at < traits.len() {
            self.traits = self.traits.union(traits[at]);
            at += 1;
        }
        self
    }

    /// Gives it that trait, and the batching rule that follows from it.
    pub const fn elementwise(self) -> Self {
        self.traits(&[Traits::ELEMENTWISE]).batching(Batching::Lanes(batching::elementwise))
    }

    pub const fn batching(self, batching: Batching) -> Self {
        Self { batching: Some(batching), ..self }
    }

    pub const fn load_check(self, check: KernelCheck) -> Self {
        Self { load_check: Some(check), ..self }
    }

    pub const fn run_check(self, check: KernelCheck) -> Self {
        Self { run_check: Some(check), ..self }
    }

    pub const fn bounds(self, rule: bounds::Rule) -> Self {
        Self { bounds: Some(rule), ..self }
    }

    pub const fn sensitivity(self, sensitivity: Sensitivity) -> Self {
        Self { sensitivity: Some(sensitivity), ..self }
    }

    pub const fn evaluation(self, evaluation: Evaluation) -> Self {
        Self { evaluation: Some(evaluation), ..self }
    }

    pub(super) const fn forms(self, forms: &'static Forms) -> Self {
        Self { forms, ..self }
    }

    /// The operands whose elements decide the shape of a result, as a Reshape's target does.
    pub const fn shape_operands(self, shape_operands: &'static [usize]) -> Self {
        Self { shape_operands, ..self }
    }

    pub const fn moved(self, moved: &'static [Moved]) -> Self {
        Self { moved, ..self }
    }

    /// The operands that are scales, zero points and the like, and so do not count as weights.
    pub const fn auxiliary(self, auxiliary: &'static [usize]) -> Self {
        Self { auxiliary, ..self }
    }

    pub const fn packed(self, packed: PackedOperands) -> Self {
        Self { packed: Some(packed), ..self }
    }

    pub(super) const fn called(self, op: Op) -> Self {
        Self { op, name: if self.name.is_empty() { op.0 } else { self.name }, ..self }
    }

    const fn with_version(mut self, since: i64, rule: Rule) -> Self {
        self.versions[self.version_count()] = Some(Version { since, rule, signature: None });
        self
    }

    const fn version_count(&self) -> usize {
        let mut count = 0;
        while count < MAX_VERSIONS && self.versions[count].is_some() {
            count += 1;
        }
        count
    }
}

/// Reading an entry.
impl Operator {
    /// The operator's domain, and its name there.
    pub fn domain_and_type(&self) -> (&'static str, &'static str) {
        self.name.split_once("::").unwrap_or(("", self.name))
    }

    pub fn is(&self, set: impl OpSet) -> bool {
        set.has(self)
    }

    pub fn decides_shape(&self, operand: usize) -> bool {
        self.shape_operands.contains(&operand)
    }

    pub fn moved_attributes(&self) -> &'static [Moved] {
        self.moved
    }

    /// The position of the operand that took the place of this attribute, if it has at `opset`.
    pub fn operand_for(&self, attribute: &str, opset: i64) -> Option<usize> {
        let found =
            self.moved_attributes().iter().find(|&&(name, _, since)| name == attribute && since <= opset);
        found.map(|&(_, position, _)| position)
    }

    /// From the oldest to the newest.
    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.versions.iter().flatten()
    }

    /// The version in force at `opset`. Optimizers write operators into models of older opsets, and
    /// those get the first version.
    pub fn version(&self, opset: i64) -> Option<&Version> {
        self.versions().filter(|version| version.since <= opset).last().or(self.versions().next())
    }

    pub fn signature_of(&self, version: &Version) -> Option<Signature> {
        version.signature.map_or_else(|| self.signature_in_table(version), Signature::parse)
    }

    pub(super) fn signature_in_table(&self, version: &Version) -> Option<Signature> {
        let next = self.versions().map(|later| later.since).find(|&since| since > version.since);
        let [oldest, newest] = Schema::ends(self.name, version.since..next.unwrap_or(i64::MAX))?;
        Some(Signature::spanning(&oldest, &newest))
    }

    /// The node's operands that are packed or auxiliary, by position.
    pub fn packings(&self, model: &ModelFile, node: &model::Node) -> Vec<(usize, Packing)> {
        let mut all = self.packed.map(|packed| packed(model, node)).unwrap_or_default();
        all.extend(self.auxiliary.iter().map(|&at| (at, Packing::Auxiliary)));
        all
    }
}

impl Op {
    /// A function, a custom operator or an unknown one.
    #[allow(non_upper_case_globals, reason = "spelt like the operators")]
    pub const Other: Self = Self("");
}

/// What a node can be tested for: one operator, any of several, or any of some traits.
pub trait OpSet: Copy {
    fn has(self, operator: &Operator) -> bool;
}

impl OpSet for Op {
    fn has(self, operator: &Operator) -> bool {
        operator.op == self
    }
}

impl<const N: usize> OpSet for [Op; N] {
    fn has(self, operator: &Operator) -> bool {
        self.contains(&operator.op)
    }
}

impl OpSet for Traits {
    fn has(self, operator: &Operator) -> bool {
        operator.traits.intersects(self)
    }
}
