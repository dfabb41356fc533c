"""Targets, their profiles, and the contract for Triton."""

import pytest

import onnx_shapes

BERT = "fixtures/models/bert.onnx"
pytestmark = pytest.mark.filterwarnings("ignore::onnx_shapes.ModelWarning")


def test_a_check_tells_of_each_target(tmp_path):
    path = tmp_path / "own.toml"
    path.write_text(onnx_shapes.profile("onnx"))
    results = onnx_shapes.check(BERT, targets=["onnxruntime", path]).targets
    assert [(x.name, x.verdict, x.refused) for x in results] == [(onnx_shapes.targets()[0], "ok", 0), ("onnx", "ok", 0)]
    with pytest.raises(onnx_shapes.ModelError, match="qnn needs fixed sizes"):
        onnx_shapes.check(BERT, targets="qnn")
    with pytest.raises(onnx_shapes.UsageError, match="there is no target"):
        onnx_shapes.check(BERT, targets="tpu")


def test_a_contract_for_triton():
    assert "data_type: TYPE_INT64" in onnx_shapes.contract(BERT, triton=True)


def test_the_page_has_a_target():
    assert '"targets":[{"name":"qnn"' in onnx_shapes.show(BERT, html=True, targets="qnn")
    with pytest.raises(TypeError, match="html=True"):
        onnx_shapes.show(BERT, targets="qnn")
