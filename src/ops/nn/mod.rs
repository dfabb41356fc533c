//! The layers of neural networks, and their training.

mod conv;
mod experts;
mod gated;
mod image;
mod loss;
mod normalize;
mod pixels;
mod pool;
mod recurrent;
mod regions;
mod resize;
mod scale;
mod training;
mod window;

use super::Operator;

pub const OPERATORS: &[&[Operator]] = &[
    conv::OPERATORS,
    experts::OPERATORS,
    gated::OPERATORS,
    loss::OPERATORS,
    normalize::OPERATORS,
    pixels::OPERATORS,
    pool::OPERATORS,
    recurrent::OPERATORS,
    regions::OPERATORS,
    resize::OPERATORS,
    training::OPERATORS,
];
