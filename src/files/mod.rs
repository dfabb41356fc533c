//! Paths and files, for the fronts that have them.

pub mod save;
