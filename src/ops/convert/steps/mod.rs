//! The steps between the versions of each operator, by family. An entry names its constant: `.forms(&steps::PAD)`.

mod axes;
mod casts;
mod control;
mod elementwise;
mod indexing;
mod layers;
mod pool;
mod quantize;
mod reduce;
mod resize;
mod shape;

pub use {
    casts::*, control::*, elementwise::*, indexing::*, layers::*, pool::*, quantize::*, reduce::*, resize::*,
    shape::*,
};
