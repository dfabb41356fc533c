//! Reads a contract, and holds a model against it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| onnx_shapes::fuzzing::contract(bytes));
