use super::prelude::*;

pub const OPERATORS: &[Operator] = &[];
