//! What every layer may use: the stated limits, patterns of names, indices into lists, and the reader of TOML files.

pub mod index;
pub mod limits;
pub mod pattern;
pub mod scoped;
pub mod toml_file;
pub mod words;
