//! Quantized tensors, and the operators on them.

mod packed;
mod products;
mod qlinear;
mod quantize;
pub mod weights;

use super::registry::Operator;

pub const OPERATORS: &[&[Operator]] =
    &[packed::OPERATORS, products::OPERATORS, qlinear::OPERATORS, quantize::OPERATORS];
