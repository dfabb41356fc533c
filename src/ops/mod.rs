//! The operators: a registry, a folder of rules for each family, and the [`kit`] that rules are written with.
//!
//! Each operator has one [`Operator`] entry, in its family's file. A shape rule is a function from a [`Node`]
//! to its outputs. Its signature checks the counts and dtypes of the operands, and gives the outputs their dtypes.

mod attention;
pub mod batching;
pub mod bounds;
mod control;
pub mod convert;
mod cpu;
pub mod custom;
pub mod evaluate;
mod kit;
#[cfg(test)]
mod listing;
mod math;
mod ml;
mod nn;
mod operator;
mod quantized;
mod registry;
pub mod schema;
mod sequence;
mod shape;
mod traits;

pub use cpu::KernelCheck;
pub use kit::{
    broadcast::Broadcast,
    knowledge::{Assumption, Knowledge, Requirement},
    node::{Checked, Node, Operand, Outputs, Stop, Trace, fail, unknown},
    packing::Packing,
    signature::Signature,
};
pub use operator::{Control, Moved, Op, OpSet, Operator, Rule};
pub use registry::{LATEST_OPSETS, find};
pub use traits::Traits;

/// What nearly every rule needs.
mod prelude {
    pub(super) use super::cpu;
    pub use super::{
        Traits,
        batching::{self, Batching},
        bounds::{self, Sensitivity},
        evaluate,
        kit::{
            node::{Checked, Node, Outputs, fail, many, one, show, unknown},
            packing,
        },
        operator::since,
    };
    pub(super) use super::{
        convert::{lowerings, steps},
        operator::operators,
    };
    pub use crate::{
        diagnostic::Code,
        symbolic::{Cond, Size},
        tensor::{DType, Element, Shape, Tensor, Type, Values},
    };
}
