//! Questions asked of an inferred graph.

pub mod bounds;
pub mod choice;
pub mod cost;
pub mod flow;
pub mod gate;
mod independence;
mod liveness;
pub mod review;
pub mod target;
pub mod unrolled;
