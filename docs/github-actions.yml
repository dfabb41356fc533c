# Copy this to .github/workflows/models.yml, and set the repository variable ONNX_SHAPES_URL to the git URL
# of onnx-shapes.
name: models

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - run: cargo install --locked --git "$URL"
        env:
          URL: ${{ vars.ONNX_SHAPES_URL }}
      - run: onnx-shapes check models/*.onnx --dim batch=1..64 --format github
