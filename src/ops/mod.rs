//! The operators: a registry, a folder of rules for each family, and the [`kit`] that rules are written with.
//!
//! A rule is a function from a [`Node`] to its outputs. Its line in the registry has a signature,
//! which checks the counts and dtypes of the operands and gives the outputs their dtypes.

mod attention;
pub mod batching;
pub mod custom;
mod kit;
#[cfg(test)]
mod listing;
mod math;
mod ml;
mod nn;
mod quantized;
mod registry;
pub mod schema;
mod sequence;
mod shape;
mod traits;

pub use kit::{
    broadcast::Broadcast,
    knowledge::{Assumption, Knowledge, Requirement},
    node::{Checked, Node, Operand, Outputs, Stop, Trace, fail, unknown},
    signature::Signature,
};
pub use quantized::weights::{Packing, packings};
pub use registry::{Control, LATEST_OPSETS, Rule, find};
pub use traits::{SQUEEZE_AXES, Traits, UNSQUEEZE_AXES};

/// What nearly every rule needs.
mod prelude {
    pub use super::{
        kit::node::{Checked, Node, Outputs, fail, many, one, show, unknown},
        registry::{Operator, op, signed},
    };
    pub use crate::{
        diagnostic::Code,
        symbolic::{Cond, Size},
        tensor::{DType, Element, Shape, Tensor, Type, Values},
    };
}
