//! `convert`. That its models give the same results is shown by `tools/differential` and the yardstick.

mod float16;
mod ir_version;
mod opset;
mod target;
mod weights;
