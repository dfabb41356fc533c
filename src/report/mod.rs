//! Results as JSON, as text and as a page. These modules format, and decide nothing.

pub mod annotate;
pub mod cost;
pub mod gate;
pub mod json;
mod lines;
pub mod page;
#[cfg(test)]
mod schema;
pub mod table;
pub mod terminal;
