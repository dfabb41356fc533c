//! Reads a rules file, and applies it to a model.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| onnx_shapes::fuzzing::rules(bytes));
