//! Operators for one kind of model: attention, containers, text, classical ML and training.

mod attention;
mod checks;
mod einsum;
mod experts;
mod features;
mod fused_attention;
mod gated;
mod heads;
mod optional;
mod position;
mod predictors;
mod sequence;
mod text;
mod timeline;
mod training;

use super::registry::Operator;

pub const FAMILIES: &[&[Operator]] = &[
    attention::OPERATORS,
    einsum::OPERATORS,
    experts::OPERATORS,
    features::OPERATORS,
    fused_attention::OPERATORS,
    gated::OPERATORS,
    optional::OPERATORS,
    position::OPERATORS,
    predictors::OPERATORS,
    sequence::OPERATORS,
    text::OPERATORS,
    timeline::OPERATORS,
    training::OPERATORS,
];
