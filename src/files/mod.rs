//! Paths and files, for the fronts that have them.

pub mod guard;
pub mod rewritten;
pub mod save;
