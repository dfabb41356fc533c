"""Times onnx-shapes against its peers, and against itself as models grow."""
