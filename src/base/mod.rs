//! What every layer may use: the stated limits, patterns of names, places in lists, and the reader of TOML files.

pub mod limits;
pub mod pattern;
pub mod place;
pub mod scoped;
pub mod toml_file;
pub mod words;
