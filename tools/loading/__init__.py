"""Holds `check` against onnx.checker and a trial load and run in ONNX Runtime."""
