//! Other forms of a node, for a target that does not take it as it is. The first that the target takes wins.
//!
//! A detour may end in a Reshape or a Cast that the target does not take either. Such a node is *provisional*:
//! the detours of its readers look through it, and it goes once all of them have.

mod along_axis;
mod carriers;
mod indices;
mod merged;
mod regroup;
mod substitutes;

use super::{Builder, Conversion, Converted, Draft, Handle, NEWEST_OPSET, Value, builder::in_force};
use crate::{
    ops::{
        Op, Rule,
        bounds::Range,
        schema::{Availability, Schema},
    },
    symbolic::Size,
};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};

/// How many other forms are tried for one original node, with those of the nodes that they need.
const MAX_TRIES: usize = 400;

/// What detours ask of the graph around a node.
pub trait Surroundings {
    /// The operator and the inputs of the node that makes a value.
    fn maker(&self, value: Handle) -> Option<(Op, SmallVec<[Option<Handle>; 4]>)>;
    /// An input of the model with an axis of this size, and that axis.
    fn holder(&self, size: Size) -> Option<(Handle, i64)>;
    /// What is proved of the elements of an integer tensor of the original.
    fn range(&self, value: Handle) -> Option<Range>;
    /// The value with the same numbers in another dtype, from which a detour has cast this one.
    fn carrier(&self, value: Handle) -> Option<Handle>;
    fn set_carrier(&self, value: Handle, carrier: Handle);
    /// Whether a Cast may be provisional.
    fn defers_casts(&self) -> bool;
}

/// In the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
enum Detour {
    KnownIndices,
    FewerAxes,
    OtherDtypes,
    Substitute,
    Lowering,
}

/// The state of the search for one original node.
#[derive(Default)]
pub(super) struct Search {
    /// The detours that are being taken, outermost first.
    open: RefCell<Vec<(Op, Detour)>>,
    tries: Cell<usize>,
    is_provisional: Cell<bool>,
}

impl Detour {
    const ALL: [Self; 5] =
        [Self::KnownIndices, Self::FewerAxes, Self::OtherDtypes, Self::Substitute, Self::Lowering];

    fn conversion(self, draft: &Draft) -> Option<Conversion> {
        let operator = draft.operator;
        let history = draft.builder.tables.history(operator);
        let exists =
            in_force(&history, draft.builder.opset).is_some_and(|x| x.checker == Availability::Known);
        match self {
            Self::KnownIndices => indices::of(operator.op),
            Self::FewerAxes if exists => merged::of(operator).or(along_axis::of(operator.op)),
            Self::OtherDtypes if exists => Some(carriers::of(operator.op)),
            Self::FewerAxes | Self::OtherDtypes => None,
            Self::Substitute => substitutes::of(operator.op),
            Self::Lowering => operator.forms.lowering,
        }
    }
}

impl Search {
    /// No detour is taken within itself, but for that to fewer axes, which cannot lead in a circle.
    /// A node with fewer axes or other dtypes has to do as it is, or else the change was needless.
    fn allows(&self, op: Op, detour: Detour) -> bool {
        let rules_out =
            |open: Detour| open == detour || matches!(open, Detour::FewerAxes | Detour::OtherDtypes);
        detour == Detour::FewerAxes
            || !self.open.borrow().iter().any(|&(own, open)| own == op && rules_out(open))
    }
}

impl<'b> Builder<'b> {
    /// Writes the node as it is, or by the first detour that leads to nodes which the target takes.
    pub(super) fn write_for_target(&'b self, draft: Draft<'b>) -> Converted<'b> {
        let (op, search) = (draft.operator.op, &self.search);
        let direct = self.attempt(draft.clone());
        let has_subgraphs = draft.operator.versions().any(|version| matches!(version.rule, Rule::Control(_)));
        if direct.is_ok() || has_subgraphs || self.has_failed() {
            return direct;
        }
        for detour in Detour::ALL {
            let Some(conversion) = detour.conversion(&draft) else { continue };
            if !search.allows(op, detour) || search.tries.replace(search.tries.get() + 1) >= MAX_TRIES {
                continue;
            }
            search.open.borrow_mut().push((op, detour));
            let outputs =
                self.attempt(Draft { is_spelt_out: true, detour: Some(conversion), ..draft.clone() });
            search.open.borrow_mut().pop();
            if outputs.is_ok() {
                return outputs;
            }
        }
        direct
    }

    /// The nodes that `make` adds are not held against the target.
    fn provisionally<T>(&self, make: impl FnOnce() -> T) -> T {
        let before = self.search.is_provisional.replace(true);
        let made = make();
        self.search.is_provisional.set(before);
        made
    }
}

impl Draft<'_> {
    pub fn is_provisional(&self) -> bool {
        self.builder.search.is_provisional.get()
    }

    /// Whether the standard has the operator, in any of its versions.
    pub fn is_standard(&self) -> bool {
        let history = self.builder.tables.history(self.operator);
        history.iter().any(|version| version.checker == Availability::Known)
    }

    /// A new node with this one's operator, operands and attributes.
    fn again(&self) -> Self {
        let fresh = self.builder.node(self.operator.op, &[]);
        let (inputs, outputs, attributes) =
            (self.inputs.clone(), self.outputs.clone(), self.attributes.clone());
        Self { inputs, outputs, attributes, source_opset: self.source_opset, ..fresh }
    }

    /// Its schema in the terms that detours read.
    fn with_schema<T>(&self, read: impl FnOnce(&Schema) -> T) -> Option<T> {
        in_force(&self.builder.tables.history(self.operator), NEWEST_OPSET).map(read)
    }
}

impl<'b> Value<'b> {
    fn surroundings(self) -> Option<&'b dyn Surroundings> {
        self.builder.graph.surroundings().filter(|_| self.handle != Handle::NOTHING)
    }

    /// The operator that makes it, with its first input and its second.
    fn maker(self) -> Option<(Op, Self, Option<Self>)> {
        let (op, inputs) = self.surroundings()?.maker(self.handle)?;
        let input = |at: usize| inputs.get(at).copied().flatten().map(|input| self.builder.value(input));
        Some((op, input(0)?, input(1)))
    }
}
