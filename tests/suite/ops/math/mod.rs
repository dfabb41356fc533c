//! Arithmetic: element by element, along axes, and products.

mod arithmetic;
mod cast;
mod einsum;
mod elementwise;
mod matmul;
mod reduce;
mod signal;
mod unary;
