//! Integer formulas, conditions on them, and what follows from known facts. Knows nothing of ONNX.
//!
//! Read in this order: [`size`] and [`atom`] (the normal form), [`divide`] and [`piecewise`] (how atoms
//! are made), [`compare`] and [`cond`], [`bounds`], [`facts`], and then [`solve`].
//! Invariants that all of them keep:
//!
//! 1. Every constructor keeps the value: wherever the symbols are within their own bounds and no
//!    divisor is 0, the result evaluates to what Python gives for the same operation.
//! 2. Results are normal forms, stored once in the thread's current [`Arena`], so `==` compares ids.
//!    Equal forms have equal values, but equal values may have different forms: ask [`Facts`] about values.
//! 3. Overflow, or a formula past [`size::MAX_WEIGHT`], gives `Unknown`, which spreads like NaN.
//!    Two unknowns are `==` as forms, yet `a.equals(b)` on them is [`Cond::Unknown`].
//! 4. Order depends on structure and never on ids, so output is reproducible.

mod arena;
mod atom;
mod bounds;
mod compare;
mod cond;
mod divide;
mod equal;
mod equation;
mod facts;
mod interval;
mod memo;
mod parse;
mod periodic;
mod piecewise;
mod print;
mod ranges;
mod size;
pub mod solve;
mod substitute;
mod summary;
mod symbol;
mod table;
mod term;
#[cfg(test)]
mod tests;
mod trail;

pub use arena::Arena;
pub use cond::Cond;
pub use facts::Facts;
pub use interval::Interval;
pub use parse::{ParseError, parse_cond, parse_size};
pub use periodic::Periodic;
pub use ranges::Ranges;
pub use size::Size;
pub use symbol::{Symbol, identifier};
