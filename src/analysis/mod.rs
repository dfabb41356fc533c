//! Questions asked of an inferred graph.

pub mod cost;
pub mod flow;
pub mod gate;
pub mod unrolled;
