//! Classical machine learning, and text.

mod features;
mod predictors;
mod text;

use super::Operator;

pub const OPERATORS: &[&[Operator]] = &[features::OPERATORS, predictors::OPERATORS, text::OPERATORS];
