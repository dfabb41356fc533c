//! Operators for one kind of model: attention, containers, text, classical ML and training.

mod einsum;
mod optional;
mod sequence;

use super::registry::Operator;
pub use sequence::sequence_of;

pub const FAMILIES: &[&[Operator]] = &[sequence::OPERATORS, optional::OPERATORS, einsum::OPERATORS];
