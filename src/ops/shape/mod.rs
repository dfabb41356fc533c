//! Operators that rearrange, select or make tensors without computing on their elements.

mod gather;
mod generate;
pub(super) mod join;
mod range;
pub(super) mod reshape;
mod scatter;
mod select;
mod slice;
mod views;

use super::Operator;

pub const OPERATORS: &[&[Operator]] = &[
    gather::OPERATORS,
    generate::OPERATORS,
    join::OPERATORS,
    range::OPERATORS,
    reshape::OPERATORS,
    scatter::OPERATORS,
    select::OPERATORS,
    slice::OPERATORS,
    views::OPERATORS,
];
