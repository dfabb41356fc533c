//! Sequences and optionals, and batches of sequences.

mod items;
mod optional;
mod time_axis;

use super::Operator;

pub const OPERATORS: &[&[Operator]] = &[items::OPERATORS, optional::OPERATORS, time_axis::OPERATORS];
