//! Quantized tensors, and the operators on them.

mod packed;
mod products;
mod qlinear;
mod quantize;
