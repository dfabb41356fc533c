//! The layers of neural networks: windows, resizing, normalization, recurrence and quantization.

mod checks;
mod conv;
mod image;
mod loss;
mod normalize;
mod packed;
mod pixels;
mod pool;
mod products;
mod qlinear;
mod quantize;
mod recurrent;
mod regions;
mod resize;
mod scale;
mod signal;
mod window;

use super::registry::Operator;

pub const FAMILIES: &[&[Operator]] = &[
    conv::OPERATORS,
    loss::OPERATORS,
    normalize::OPERATORS,
    packed::OPERATORS,
    pixels::OPERATORS,
    pool::OPERATORS,
    products::OPERATORS,
    qlinear::OPERATORS,
    quantize::OPERATORS,
    recurrent::OPERATORS,
    regions::OPERATORS,
    resize::OPERATORS,
    signal::OPERATORS,
];
