//! What every layer may use: the stated limits, patterns of names, and the reader of TOML files.

pub mod limits;
pub mod pattern;
pub mod scoped;
pub mod toml_file;
