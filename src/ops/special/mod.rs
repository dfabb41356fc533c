//! Operators for one kind of model: attention, containers, text, classical ML and training.

use super::registry::Operator;

pub const FAMILIES: &[&[Operator]] = &[];
