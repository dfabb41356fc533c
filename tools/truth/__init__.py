"""What a model really produces: shapes from ONNX Runtime, layouts from NumPy."""
