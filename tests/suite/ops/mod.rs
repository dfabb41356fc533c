//! The rules, by family.

mod attention;
mod math;
mod ml;
mod nn;
mod quantized;
mod runtime;
mod sequence;
mod shape;
mod signature;
