- id: onnx-shapes
  name: onnx-shapes check
  description: Checks ONNX models for errors in shapes and dtypes, and proves ranges and contracts
  entry: onnx-shapes check --allow missing-size
  language: python
  files: \.onnx$
  require_serial: true
