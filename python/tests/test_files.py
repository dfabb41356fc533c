"""Data files, as the module meets them."""

import numpy
import onnx
import pytest

import onnx_shapes


@pytest.fixture
def model(tmp_path):
    """`in/m.onnx`, with its weights in `in/w.bin`."""
    text = '<ir_version: 10, opset_import: ["": 21]> g(float[1, 2] x) => (float[1, 2] y) { y = Add(x, w) }'
    proto = onnx.parser.parse_model(text)
    proto.graph.initializer.append(onnx.numpy_helper.from_array(numpy.ones(2, numpy.float32), "w"))
    (tmp_path / "in").mkdir()
    onnx.save(proto, tmp_path / "in/m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    return tmp_path / "in/m.onnx"


def test_a_link_out_of_the_folder_is_not_followed(model, tmp_path):
    model.with_name("w.bin").rename(tmp_path / "private")
    model.with_name("w.bin").symlink_to(tmp_path / "private")
    assert [found.code for found in onnx_shapes.infer(model).diagnostics] == ["external-data"]
    with pytest.raises(onnx_shapes.ModelError, match="outside the model's folder"):
        onnx_shapes.simplify(model, tmp_path / "new.onnx")
    assert not (tmp_path / "w.bin").exists()


def test_a_model_without_a_path_takes_no_weights_that_it_finds(model):
    with pytest.raises(onnx_shapes.UsageError, match="may be another model's"):
        onnx_shapes.simplify(model.read_bytes(), model.with_name("new.onnx"))
