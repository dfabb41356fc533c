//! Computes the results of operators whose operands are constants, as ONNX Runtime does on the CPU.
//!
//! An operator's entry names its [`Evaluation`]. That runs after the shape rule has accepted the node, and takes
//! the result's dtype and sizes from it. It gives `None` wherever a run would fail or runtimes disagree.
//!
//! Integers, and floats that IEEE 754 fixes, are exact. Other floats carry a bound on their error, and an
//! operator that decides something, as Floor or Less does, gives `None` if that error could change its answer.

pub mod arithmetic;
pub mod cast;
mod elementwise;
pub mod generate;
pub mod indexing;
pub mod movement;
pub mod normalize;
pub mod products;
pub mod reduce;
pub mod resize;
mod sum;
pub mod unary;
pub mod windows;

use super::Operator;
use crate::{
    model::AttributeValue,
    tensor::{
        DType,
        array::{Array, Builder},
    },
};

/// Gives one result of a node.
pub type Evaluation = fn(&Call) -> Option<Array>;

/// All that an [`Evaluation`] needs to know of a node, but for its operands.
#[derive(Clone)]
pub struct Task {
    pub operator: &'static Operator,
    pub opset: i64,
    pub attributes: Vec<(String, AttributeValue)>,
    /// Which result is wanted, and how many the node has.
    pub output: usize,
    pub output_count: usize,
    pub dtype: DType,
    /// `None` if the elements of an operand decide them.
    pub dims: Option<Vec<usize>>,
    /// See [`Builder::maybe_unrounded`].
    pub may_stay_unrounded: bool,
}

pub struct Call<'a> {
    task: &'a Task,
    operands: &'a [Option<Array>],
}

impl Task {
    pub fn evaluate(&self, operands: &[Option<Array>]) -> Option<Array> {
        let result = (self.operator.evaluation?)(&Call { task: self, operands })?;
        let has_inferred_dims = self.dims.as_ref().is_none_or(|dims| dims == result.dims());
        (result.dtype() == self.dtype && has_inferred_dims).then_some(result)
    }
}

impl<'a> Call<'a> {
    /// `None` is left out.
    fn operand(&self, at: usize) -> Option<&'a Array> {
        self.operands.get(at)?.as_ref()
    }

    fn operands(&self) -> impl Iterator<Item = &'a Array> {
        self.operands.iter().flatten()
    }

    /// The sizes of the result.
    fn dims(&self) -> Option<&'a [usize]> {
        self.task.dims.as_deref()
    }

    /// Starts the result.
    fn result(&self) -> Option<Builder> {
        let builder = Builder::new(self.task.dtype, self.dims()?)?;
        Some(if self.task.may_stay_unrounded { builder.maybe_unrounded() } else { builder })
    }

    fn attribute(&self, name: &str) -> Option<&'a AttributeValue> {
        self.task.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    fn int(&self, name: &str, default: i64) -> i64 {
        if let Some(AttributeValue::Int(value)) = self.attribute(name) { *value } else { default }
    }

    /// `None` for other values than 0 and 1, which runtimes read differently.
    fn flag(&self, name: &str, default: bool) -> Option<bool> {
        match self.int(name, default.into()) {
            0 => Some(false),
            1 => Some(true),
            _ => None,
        }
    }

    fn float(&self, name: &str, default: f32) -> f32 {
        if let Some(AttributeValue::Float(value)) = self.attribute(name) { *value } else { default }
    }

    fn text(&self, name: &str, default: &'a str) -> &'a str {
        if let Some(AttributeValue::Text(text)) = self.attribute(name) { text } else { default }
    }

    /// A list such as `axes`, be it an attribute or an operand. It is empty if it is left out.
    fn list(&self, name: &str) -> Option<Vec<i64>> {
        let operand = self.task.operator.operand_for(name, i64::MAX).and_then(|at| self.operand(at));
        match (operand, self.attribute(name)) {
            (Some(operand), _) => operand.ints(),
            (None, Some(AttributeValue::Ints(values))) => Some(values.to_vec()),
            (None, Some(_)) => None,
            (None, None) => Some(Vec::new()),
        }
    }

    /// The attribute `axis`, as an axis of the first operand.
    fn axis(&self, default: i64) -> Option<usize> {
        position(self.int("axis", default), self.operand(0)?.rank())
    }

    /// The list `axes`, as axes of the first operand. Without it, the first `count` ones.
    fn axes(&self, count: usize) -> Option<Vec<usize>> {
        let (listed, rank) = (self.list("axes")?, self.operand(0)?.rank());
        if listed.is_empty() {
            return (count <= rank).then(|| (0..count).collect());
        }
        listed.iter().map(|&axis| position(axis, rank)).collect()
    }
}

/// An index or an axis among `count`, where a negative one counts from the end. `None` is out of range.
fn position(index: impl Into<i128>, count: usize) -> Option<usize> {
    let index = index.into();
    let from_front = if index < 0 { index + count as i128 } else { index };
    usize::try_from(from_front).ok().filter(|&at| at < count)
}

/// Rounds to the precision in which runtimes compute with this dtype.
fn working(value: f64, dtype: DType) -> f64 {
    if dtype == DType::Float64 { value } else { (value as f32).into() }
}

/// The distance from 1 to the next float, at that precision.
fn epsilon(dtype: DType) -> f64 {
    if dtype == DType::Float64 { f64::EPSILON } else { f32::EPSILON.into() }
}
