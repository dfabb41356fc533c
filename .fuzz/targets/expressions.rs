//! Parses formulas and conditions, one on each line, and solves the conditions.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| onnx_shapes::fuzzing::expressions(text));
