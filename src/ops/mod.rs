//! The operators: a registry, and one file of rules for each family.
//!
//! A rule is a function from a [`Node`] to its outputs. Its line in the registry has a signature,
//! which checks the counts and dtypes of the operands and gives the outputs their dtypes.

mod arithmetic;
mod attributes;
mod broadcast;
mod cast;
pub mod custom;
mod elementwise;
mod gather;
mod generate;
mod indexing;
mod join;
mod layers;
mod ledger;
#[cfg(test)]
mod listing;
mod matmul;
mod node;
mod operands;
mod range;
mod reduce;
mod registry;
mod reshape;
mod scatter;
mod select;
mod signature;
mod slice;
mod special;
mod unary;
mod views;

pub use broadcast::Broadcast;
pub use ledger::{Assumption, Ledger, Requirement};
pub use node::{Checked, Node, Operand, Outputs, Stop, Trace, fail};
pub use registry::{Control, LATEST_OPSETS, Rule, find};
pub use signature::Signature;

/// What nearly every rule needs.
mod prelude {
    pub use super::{
        node::{Checked, Node, Outputs, fail, many, one, show, unknown},
        registry::{Operator, op},
    };
    pub use crate::{
        diagnostic::Code,
        symbolic::{Cond, Size},
        tensor::{DType, Element, Shape, Tensor, Type, Values},
    };
}
