//! `convert`: the same function in another form. Each setting is a [`Transform`](super::driver::Transform).

mod ir_version;

pub use ir_version::IrVersion;
