"""Compares the evaluation of constants, and `simplify --fuse`, with ONNX Runtime."""
