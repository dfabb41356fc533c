//! `convert`: the same function in another form. Each setting is a [`Transform`](super::driver::Transform).

mod ir_version;
mod precision;

pub use ir_version::IrVersion;
pub use precision::Precision;
