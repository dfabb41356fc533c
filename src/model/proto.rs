//! The messages of `proto/onnx.proto`, as `build.rs` generates them.

include!(concat!(env!("OUT_DIR"), "/onnx.rs"));
