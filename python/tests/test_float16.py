"""`convert` to other dtypes."""

import json

import pytest

import onnx_shapes

ATTENTION = "fixtures/models/attention.onnx"


def test_the_keywords_reach_the_conversion(tmp_path):
    summary = onnx_shapes.convert(ATTENTION, tmp_path / "half.onnx", dtype="float16", keep="quer*", convert_io=True)
    kept = json.loads(summary.to_json())["precision"]["kept"]
    assert (kept[0]["reason"], kept[0]["nodes"]) == ("asked", ["query"])
    assert 'x = "float16[n, 16]"' in onnx_shapes.contract(tmp_path / "half.onnx")


def test_keep_needs_a_dtype():
    with pytest.raises(onnx_shapes.UsageError, match="need --dtype"):
        onnx_shapes.convert(ATTENTION, keep="query")
