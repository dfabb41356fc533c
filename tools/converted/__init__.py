"""Holds `convert --opset` against published models, an old runtime, and onnx's converter."""
