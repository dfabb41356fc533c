//! What rules are written with: a node's operands and attributes, and the checks and arithmetic that they share.

pub mod arithmetic;
mod assumptions;
mod attributes;
pub mod broadcast;
pub mod expect;
pub mod indexing;
pub mod knowledge;
pub mod node;
pub mod operands;
pub mod packing;
pub mod signature;
