//! Tests that run the `onnx-shapes` command on small graphs. [`support`] builds those from text.

mod docs;
mod gate;
mod ops;
mod page;
mod support;
mod uses;
mod walk;
