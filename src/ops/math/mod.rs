//! Arithmetic: element by element, along axes, and products.

mod cast;
pub(super) mod einsum;
mod elementwise;
pub(super) mod matmul;
pub(super) mod reduce;
mod signal;
mod unary;

use super::Operator;

pub const OPERATORS: &[&[Operator]] = &[
    cast::OPERATORS,
    einsum::OPERATORS,
    elementwise::OPERATORS,
    matmul::OPERATORS,
    reduce::OPERATORS,
    signal::OPERATORS,
    unary::OPERATORS,
];
