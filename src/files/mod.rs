//! Paths and files, for the fronts that have them.

mod data_files;
mod folder;
pub mod guard;
mod open;
mod permissions;
pub mod rewritten;
pub mod save;
#[cfg(test)]
mod tests;
mod toml;
