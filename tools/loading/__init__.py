"""Holds `check` against onnx.checker and a trial load in ONNX Runtime."""
