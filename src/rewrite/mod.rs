//! Writes a model anew.

pub mod annotate;
