"""Sweeps an input size in ONNX Runtime, and compares the sizes that run with those that `check` accepts."""
