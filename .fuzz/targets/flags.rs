//! Reads `--shape` and `--dim` flags, one on each line, and checks a model with them.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| onnx_shapes::fuzzing::flags(text));
