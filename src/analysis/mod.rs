//! Questions asked of an inferred graph.

pub mod bounds;
pub mod choice;
pub mod cost;
pub mod flow;
pub mod gate;
mod independence;
pub mod inside;
mod liveness;
mod nan;
pub mod review;
mod tables;
pub mod target;
pub mod unrolled;
