//! The rules for the layers of neural networks, one file for each file of rules.

mod conv;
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
mod signal;
