//! Writes a model anew.

pub mod annotate;
pub mod editor;
