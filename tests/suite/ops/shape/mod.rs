//! Operators that rearrange, select or make tensors without computing on their elements.

mod gather;
mod generate;
mod join;
mod range;
mod reshape;
mod scatter;
mod select;
mod slice;
mod views;
