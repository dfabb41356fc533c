"""Real exports with recorded shapes, to score onnx-shapes on."""
