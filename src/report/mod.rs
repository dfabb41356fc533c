//! Results as JSON, as text and as a page. These modules format, and decide nothing.

mod annotations;
#[cfg(not(target_family = "wasm"))]
pub mod cost;
#[cfg(not(target_family = "wasm"))]
pub mod diff;
pub mod gate;
pub mod json;
pub mod page;
pub mod rewrite;
pub mod table;
pub mod targets;
pub mod terminal;
