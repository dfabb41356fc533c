"""Holds annotated models against the ONNX checker and ONNX Runtime."""
