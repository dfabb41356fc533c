//! Attention, and the operators that tell it where its tokens are.

mod fused;
mod heads;
mod position;
mod standard;

use super::Operator;

pub const OPERATORS: &[&[Operator]] = &[fused::OPERATORS, position::OPERATORS, standard::OPERATORS];
