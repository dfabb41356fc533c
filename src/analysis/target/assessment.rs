//! What a target makes of a model. `check` reports it, and a rewrite for the target works from it.

use super::{
    profile::{Pattern, Rule},
    property::Property,
};
use crate::{
    diagnostic::NodeId,
    infer::ValueId,
    symbolic::{
        Interval, Symbol,
        solve::{Point, lowest},
    },
};
use std::{cmp::Reverse, sync::Arc};

#[derive(Default)]
pub struct Assessment {
    /// What the target refuses of the file as a whole. The nodes are judged as if these were mended.
    pub faults: Vec<ModelFault>,
    /// The nodes that are refused or undecided, in the order of the walk, each with its first cause.
    pub refusals: Vec<Refusal>,
    /// How many nodes the target sees, after folding and inlining.
    pub nodes: usize,
    /// Into how many parts the nodes that are not refused fall, with a refused node between any two.
    pub pieces: usize,
    /// Rules that hold at the least values of the sizes that have no range, and may break at larger ones.
    pub unproved: Vec<Arc<Rule>>,
}

pub enum ModelFault {
    IrVersion,
    /// The default domain is `""`.
    Opset {
        domain: String,
        version: i64,
    },
    /// The target needs fixed sizes, and the file leaves those of these inputs open.
    DynamicInputs(Vec<ValueId>),
}

pub struct Refusal {
    pub node: NodeId,
    pub cause: Cause,
}

#[derive(Clone)]
pub enum Cause {
    /// The target does not have the operator.
    Operator,
    /// The target has the operator only at other opsets than the node's.
    Opset { opset: i64, taken: Vec<Interval> },
    /// The node breaks a condition of its operator's entry.
    Requirement(Breach),
    /// One of its inputs or outputs breaks a limit on all tensors.
    Limit(ValueId, Breach),
    /// The target needs fixed sizes, and the data decides one of this value.
    DataDependentSize(ValueId),
    /// The target fails on the pattern that ends in this node.
    Pattern(Pattern),
    /// Undecided: the profile does not mention the operator.
    Silent,
    /// Undecided: the node is of a form that was not tested.
    Untested(Breach),
    /// Undecided: the rule reads something that is unknown, or the solver ran out of fuel.
    Unsettled(Arc<Rule>),
    /// Undecided: the target needs fixed sizes, and this value's shape is not inferred.
    UnknownShape(ValueId),
}

/// A rule that is false.
#[derive(Clone)]
pub struct Breach {
    pub rule: Arc<Rule>,
    /// What the rule read, with each value as text.
    pub found: Vec<(Property, String)>,
    /// The first sizes at which it is false. Empty if no size has a say.
    pub at: Point,
}

impl Breach {
    /// The sizes at which it is false that are above their least values.
    pub fn raised(&self) -> impl Iterator<Item = (Symbol, i64)> {
        self.at
            .iter()
            .map(|(&symbol, &value)| (symbol, value))
            .filter(|&(symbol, value)| value != lowest(symbol))
    }
}

impl Cause {
    /// Sorts refusals before doubts, and by the first sizes at which they happen.
    pub fn order(&self) -> (bool, Vec<(Reverse<Symbol>, i64)>) {
        let raised = self.breach().into_iter().flat_map(Breach::raised);
        (self.is_undecided(), raised.map(|(symbol, value)| (Reverse(symbol), value)).collect())
    }

    /// The rule for which the node is refused, if it is for one.
    pub fn breach(&self) -> Option<&Breach> {
        match self {
            Self::Requirement(breach) | Self::Limit(_, breach) => Some(breach),
            _ => None,
        }
    }

    /// Whether the model does not load at all, even on a target that can leave nodes to the CPU.
    pub fn is_fatal(&self) -> bool {
        const LEFT_TO_CPU: [Pattern; 2] = [Pattern::TransposedBytes, Pattern::DequantizedCopy];
        matches!(self, Self::Pattern(pattern) if !LEFT_TO_CPU.contains(pattern))
    }

    pub fn is_undecided(&self) -> bool {
        matches!(self, Self::Silent | Self::Untested(_) | Self::Unsettled(_) | Self::UnknownShape(_))
    }
}
