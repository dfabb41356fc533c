"""Development tools that compare onnx-shapes with real runs."""
