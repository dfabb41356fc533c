//! One way for a batch to pass a node, and the shorthands that rules are written with.

use super::Call;
use crate::{model::AttributeValue, symbolic::Size, tensor::Shape};

/// With the samples at these places of its operands, and after its edits, a node gives each
/// sample's results at these places.
#[derive(Clone)]
pub struct Lane {
    /// In the order of the operands. One that is not here must be the same for all samples.
    pub takes: Vec<(usize, OperandLane)>,
    /// By result. A result beyond these rules the lane out.
    pub gives: Vec<BatchAxis>,
    pub edits: Vec<Edit>,
    /// The shape that a sample's result then has, if that has more axes of size 1 than before.
    pub padded: Option<Shape>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BatchAxis {
    /// On a further axis in front.
    New,
    Axis(usize),
}

#[derive(Clone, Copy)]
pub struct OperandLane {
    /// In the operand with its added axes.
    pub at: BatchAxis,
    /// Axes of size 1 that are added before and after its own.
    pub added: (usize, usize),
    /// An operand that is the same for all samples may have size 1 there, or lack the axis.
    pub broadcasts: bool,
}

#[derive(Clone)]
pub enum Edit {
    Attribute(&'static str, AttributeValue),
    /// An operand becomes this list, with the dtype of the operand `like`.
    List {
        at: usize,
        like: usize,
        items: Vec<Item>,
    },
    /// An operand becomes this list of float32.
    Floats(usize, Vec<f64>),
    /// An operand becomes this axis.
    Scalar(usize, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    Int(i64),
    /// What the list had at this position.
    Old(usize),
    /// The size that the first operand now has on this axis.
    Size(usize),
}

impl BatchAxis {
    /// The axes of a tensor of this rank, and a new one.
    pub(super) fn all(rank: usize) -> impl Iterator<Item = Self> {
        (0..rank).map(Self::Axis).chain([Self::New])
    }
}

impl OperandLane {
    /// An operand's shape with the added axes.
    pub fn padded(self, shape: &[Size]) -> Shape {
        let ones = |count| std::iter::repeat_n(Size::ONE, count);
        ones(self.added.0).chain(shape.iter().copied()).chain(ones(self.added.1)).collect()
    }
}

impl Lane {
    pub fn take(&self, operand: usize) -> Option<OperandLane> {
        let found = self.takes.binary_search_by_key(&operand, |&(at, _)| at).ok()?;
        Some(self.takes[found].1)
    }

    /// These operands and the first result have the batch at one place.
    pub(super) fn new(at: BatchAxis, operands: impl IntoIterator<Item = usize>) -> Self {
        let empty = Self { takes: Vec::new(), gives: vec![at], edits: Vec::new(), padded: None };
        operands.into_iter().fold(empty, |lane, operand| lane.taking(operand, at))
    }

    /// These operands and all results have the batch on axis 0.
    pub fn first_axis(call: &Call, operands: &[usize]) -> Self {
        Self::new(BatchAxis::Axis(0), operands.iter().copied()).for_all_results(call)
    }

    pub(super) fn taking(self, operand: usize, at: BatchAxis) -> Self {
        self.with(operand, OperandLane { at, added: (0, 0), broadcasts: false })
    }

    /// The operand, if it is there, is broadcast to `rank` axes.
    pub(super) fn broadcasting(
        self,
        call: &Call,
        operand: usize,
        at: BatchAxis,
        rank: usize,
    ) -> Option<Self> {
        if !call.has(operand) {
            return Some(self);
        }
        let added = (rank.checked_sub(call.rank(operand)?)?, 0);
        Some(self.with(operand, OperandLane { at, added, broadcasts: true }))
    }

    pub(super) fn with(mut self, operand: usize, take: OperandLane) -> Self {
        self.takes.insert(self.takes.partition_point(|&(at, _)| at < operand), (operand, take));
        self
    }

    pub(super) fn giving(self, gives: impl IntoIterator<Item = BatchAxis>) -> Self {
        Self { gives: gives.into_iter().collect(), ..self }
    }

    pub(super) fn for_all_results(self, call: &Call) -> Self {
        Self { gives: vec![self.gives[0]; call.results.len()], ..self }
    }

    pub(super) fn editing(mut self, edit: Edit) -> Self {
        self.edits.push(edit);
        self
    }

    /// On a new axis, the attribute that names `axis` has to name the next.
    pub(super) fn shifting(self, name: &'static str, axis: usize) -> Self {
        match self.gives[0] {
            BatchAxis::New => self.editing(Edit::Attribute(name, AttributeValue::Int(axis as i64 + 1))),
            BatchAxis::Axis(_) => self,
        }
    }
}

impl Edit {
    pub(super) fn ints(name: &'static str, values: impl IntoIterator<Item = i64>) -> Self {
        Self::Attribute(name, AttributeValue::Ints(values.into_iter().collect()))
    }

    pub(super) fn list(at: usize, items: impl IntoIterator<Item = Item>) -> Self {
        Self::List { at, like: at, items: items.into_iter().collect() }
    }

    /// The list `at`, of this length, with another item at one position.
    pub(super) fn item(at: usize, length: usize, position: usize, item: Item) -> Self {
        Self::list(at, (0..length).map(|old| if old == position { item } else { Item::Old(old) }))
    }

    /// Sets the axes where the node's version has them: in an operand, or else in the attribute `axes`.
    pub(super) fn axes(operand: Option<usize>, axes: impl IntoIterator<Item = usize>) -> Self {
        let axes = axes.into_iter().map(|axis| axis as i64);
        match operand {
            Some(at) => Self::list(at, axes.map(Item::Int)),
            None => Self::ints("axes", axes),
        }
    }
}

/// For a node that works on the `last` axes of these operands, at any rank.
pub fn before_last(call: &Call, last: usize, operands: &[usize]) -> Option<Vec<Lane>> {
    let lane = |at| Lane::new(at, operands.iter().copied()).for_all_results(call);
    Some(BatchAxis::all(call.rank(0)?.checked_sub(last)?).map(lane).collect())
}

/// For a node that works along the axis in its attribute `axis`, at any rank.
pub fn across(call: &Call, default: i64, operands: &[usize]) -> Option<Vec<Lane>> {
    let axis = call.axis("axis", default)?;
    let lane = |at| Lane::new(at, operands.iter().copied()).for_all_results(call).shifting("axis", axis);
    Some(BatchAxis::all(call.rank(0)?).filter(|&at| at != BatchAxis::Axis(axis)).map(lane).collect())
}

/// For a node that has the batch on axis 0 of these operands and of all results.
pub fn first_axis(call: &Call, operands: &[usize]) -> Option<Vec<Lane>> {
    Some(vec![Lane::first_axis(call, operands)])
}

/// For a node that broadcasts these operands against each other.
pub fn broadcast(call: &Call, operands: &[usize]) -> Option<Vec<Lane>> {
    let rank = call.result?.len();
    let lane = |at| {
        let lane = Lane::new(at, []).for_all_results(call);
        operands.iter().try_fold(lane, |lane, &operand| lane.broadcasting(call, operand, at, rank))
    };
    BatchAxis::all(rank).map(lane).collect()
}
