//! `convert`: the same function in another form. Each setting is a [`Transform`](super::driver::Transform).

mod functions;
pub(super) mod ir_version;
mod opset;
mod precision;
pub(super) mod site;
mod target;

pub use ir_version::IrVersion;
pub use opset::Opset;
pub use precision::Precision;
pub use target::{Acceptance, Fit, Goal, OpsetChoice};
