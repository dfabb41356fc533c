//! Paths and files, for the fronts that have them.

pub mod guard;
mod open;
pub mod rewritten;
pub mod save;
mod toml;
mod weights;
