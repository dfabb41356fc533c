//! Quantized tensors, and the operators on them.

mod packed;
mod products;
mod qlinear;
mod quantize;

use super::Operator;

pub const OPERATORS: &[&[Operator]] =
    &[packed::OPERATORS, products::OPERATORS, qlinear::OPERATORS, quantize::OPERATORS];
