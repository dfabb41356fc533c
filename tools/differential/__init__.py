"""A seeded fuzzer that holds what onnx-shapes states against runs in ONNX Runtime."""
