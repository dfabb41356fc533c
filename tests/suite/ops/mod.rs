//! The rules, by family.

mod arithmetic;
mod cast;
mod elementwise;
mod gather;
mod generate;
mod join;
mod layers;
mod matmul;
mod range;
mod reduce;
mod reshape;
mod scatter;
mod select;
mod signature;
mod slice;
mod special;
mod unary;
mod views;

use crate::support::rows::*;
