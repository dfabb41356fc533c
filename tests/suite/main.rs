//! Tests that run the `onnx-shapes` command on small graphs. [`support`] builds those from text.

mod bad_input;
mod commands;
mod convert;
mod docs;
mod files;
mod formats;
mod free;
mod gate;
mod loading;
mod ops;
mod rewrite;
mod support;
mod targets;
mod uses;
mod walk;
