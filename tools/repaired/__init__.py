"""Holds `fix` against ONNX Runtime on the damaged models of the loading fuzzer."""
