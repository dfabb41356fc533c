//! What every layer may use: the stated limits, and the reader of TOML files.

pub mod limits;
pub mod toml_file;
