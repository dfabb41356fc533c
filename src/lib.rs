//! Infers the dtype, shape and strides of every tensor of an ONNX model, without running it.

mod analysis;
#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod bench;
#[doc(hidden)]
pub mod cli;
mod diagnostic;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod infer;
mod limits;
mod model;
mod ops;
mod report;
mod symbolic;
mod tensor;
mod toml_file;
