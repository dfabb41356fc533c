//! Writes a node for another opset, or spells it out in simpler operators.
//!
//! An operator's entry has its [`Forms`]: the [`steps`] between its versions, and one of the [`lowerings`].
//! Both take a [`Draft`] of a node and make [`Value`]s with the [`Builder`], always in the terms of the newest
//! opset. The builder takes each such node down to the goal in turn, so a lowering may use any operator.
//! For a target, a node has further forms: its [`detours`].

mod builder;
mod detours;
mod draft;
mod dtypes;
mod infer;
pub(super) mod lowerings;
mod math;
mod reshape;
mod sizes;
pub(super) mod steps;
#[cfg(test)]
mod tests;
mod value;

pub use builder::{Builder, Graph, Tables};
pub use detours::Surroundings;
pub use draft::{Draft, DraftAttribute, Output};
pub use value::{Handle, Value};

use smallvec::{SmallVec, smallvec};

/// The oldest opset that is written. Before it, broadcasting was otherwise.
pub const OLDEST_OPSET: i64 = 7;
/// The newest opset whose changes of meaning are among the steps. New nodes are made in its terms.
pub const NEWEST_OPSET: i64 = 29;

/// The other forms of an operator.
pub struct Forms {
    /// A version without a step here is free if the table of schemas shows that only its dtypes changed.
    /// Any other is an obstacle. So each version that changes the meaning must be listed.
    steps: &'static [Step],
    /// Takes the newest version of the operator.
    lowering: Option<Conversion>,
    widening: Widening,
}

/// Leads to the version that came with `opset`, and back. A direction without a conversion is free.
///
/// A conversion changes the draft, and ends with [`Draft::proceed`] or makes the outputs otherwise. Whatever
/// the goal lacks and no step took away, such as an attribute, is found at the end and is an obstacle.
pub struct Step {
    opset: i64,
    up: Option<Conversion>,
    down: Option<Conversion>,
}

pub type Conversion = for<'b> fn(Draft<'b>) -> Converted<'b>;

/// The values that take the place of a node's outputs.
pub type Converted<'b> = Attempt<SmallVec<[Value<'b>; 2]>>;
pub type Attempt<T> = Result<T, Obstacle>;

/// In which dtypes an operator may compute in the place of one that it lacks, with Casts around it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Widening {
    Never,
    /// A wider float, whose result is rounded once. Runtimes do the same.
    Floats,
    /// A wider integer too: the low bits of the result are the same.
    Integers,
    /// Any dtype that holds the values, since the operator only compares or moves them.
    Values,
}

/// Why a node cannot be written.
#[derive(Clone, Debug)]
pub struct Obstacle {
    /// The operator that the reason is about, which may be one that a lowering needs.
    pub operator: Option<&'static str>,
    /// The rest of a sentence, after the operator's name: "came with opset 9".
    pub reason: String,
}

impl Forms {
    pub const NONE: Self = Self::steps(&[]);

    const fn steps(steps: &'static [Step]) -> Self {
        Self { steps, lowering: None, widening: Widening::Floats }
    }

    const fn lowered(self, lowering: Conversion) -> Self {
        Self { lowering: Some(lowering), ..self }
    }

    const fn widened(self, widening: Widening) -> Self {
        Self { widening, ..self }
    }
}

const fn lowered(lowering: Conversion) -> Forms {
    Forms::NONE.lowered(lowering)
}

const fn step(opset: i64) -> Step {
    Step { opset, up: None, down: None }
}

impl super::Operator {
    /// Whether a version after the lower opset, up to the higher one, may change what a node means.
    pub fn has_step_between(&self, one: i64, other: i64) -> bool {
        self.forms.steps.iter().any(|step| one.min(other) < step.opset && step.opset <= one.max(other))
    }
}

impl Step {
    const fn up(self, up: Conversion) -> Self {
        Self { up: Some(up), ..self }
    }

    const fn down(self, down: Conversion) -> Self {
        Self { down: Some(down), ..self }
    }
}

fn obstacle(reason: impl Into<String>) -> Obstacle {
    Obstacle { operator: None, reason: reason.into() }
}

fn refuse<T>(reason: impl Into<String>) -> Attempt<T> {
    Err(obstacle(reason))
}

fn one(value: Value) -> Converted {
    Ok(smallvec![value])
}

/// What nearly every step and lowering needs.
mod prelude {
    pub(super) use super::{
        Attempt, Converted, Draft, Forms, Output, Value, Widening, lowered, obstacle, one, refuse,
        sizes::sizes, step,
    };
    pub(super) use crate::{ops::Op, tensor::DType};
    pub(super) use itertools::Itertools;
    pub(super) use smallvec::smallvec;
}
