"""The installed package. `.ci/wheel` runs these outside the checkout, beside copies of fixtures/ and docs/."""

import doctest
import json
import pickle
import subprocess
from pathlib import Path

import jsonschema
import onnx
import pytest

import onnx_shapes

UNET = Path("fixtures/models/unet.onnx")


def parse(graph):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 21, "com.acme": 1]>' + graph)


BROKEN = parse("g(float[n, 4] x, float[5, 2] w) => (y) { [product] y = MatMul(x, w) }")
CUSTOM = parse("g(float[3, h, w] x) => (y) { y = com.acme.Fold(x) }")


@pytest.mark.parametrize("model", [UNET, str(UNET), UNET.read_bytes(), onnx.load(UNET, load_external_data=False)])
def test_a_model_is_a_path_bytes_or_a_proto(model):
    (mask,) = onnx_shapes.infer(model, batch=2).outputs.values()
    assert (mask.dtype, mask.shape) == ("float32", (2, 8, "height", "width"))


def test_formulas_are_evaluated():
    report = onnx_shapes.infer(UNET, shapes={"image": (1, 3, "height", 64)})
    (mask,) = report.outputs.values()
    assert mask.shape_at(height=32) == (1, 8, 32, 64)
    assert mask.strides[1].evaluate(height=32) == 2048
    assert [report.requires[0].evaluate(height=size) for size in (32, 40)] == [True, False]
    with pytest.raises(onnx_shapes.UsageError, match="`height` needs a value"):
        mask.shape_at()


def test_an_exception_carries_the_diagnostics():
    with pytest.raises(onnx_shapes.ModelError, match="cannot multiply") as raised:
        onnx_shapes.check(BROKEN)
    (error,) = pickle.loads(pickle.dumps(raised.value)).diagnostics
    assert (error.severity, error.code, error.node) == ("error", "shape-mismatch", "product")
    assert onnx_shapes.infer(BROKEN, strict=False).diagnostics == [error]


def test_ranges_are_proved_refuted_or_undecided():
    assert "proved" in str(onnx_shapes.check("fixtures/models/bert.onnx", sequence=range(1, 513)))
    with pytest.raises(onnx_shapes.ModelError, match="sequence = 513"):
        onnx_shapes.check("fixtures/models/bert.onnx", sequence="1..4096")
    with pytest.raises(onnx_shapes.UndecidedError):
        onnx_shapes.check(CUSTOM, h="2..8")


def test_rules_end_a_warning():
    with pytest.warns(onnx_shapes.ModelWarning, match="unknown-operator"):
        assert onnx_shapes.infer(CUSTOM).outputs["y"].shape is None
    report = onnx_shapes.infer(CUSTOM, rules="fixtures/rules/format-1.toml")
    assert (str(report.outputs["y"]), report.diagnostics) == ("float32[12, h // 2, w // 2]", [])


def test_annotate_gives_bytes_or_a_file(tmp_path):
    model = parse("g(float[n, 4] x) => (float[?, ?] y) { t = Transpose(x) y = Relu(t) }")
    copy = onnx.load_from_string(onnx_shapes.annotate(model, n=7))
    onnx.checker.check_model(copy, full_check=True)
    assert [dim.dim_value for dim in copy.graph.value_info[0].type.tensor_type.shape.dim] == [4, 7]
    onnx_shapes.annotate(model, tmp_path / "fixed.onnx", n=7)
    assert onnx.load(tmp_path / "fixed.onnx") == copy
    with pytest.raises(onnx_shapes.ModelError):
        onnx_shapes.annotate(BROKEN, tmp_path / "broken.onnx")
    assert not (tmp_path / "broken.onnx").exists()


@pytest.mark.parametrize(
    ("model", "sizes", "kind", "text"),
    [
        ("gone.onnx", {}, FileNotFoundError, "gone.onnx"),
        (b"<html>", {}, onnx_shapes.UsageError, "HTML"),
        (UNET, {"hieght": 1}, onnx_shapes.UsageError, "nearest: `height`"),
        (UNET, {"height": 1.5}, TypeError, "not float"),
        (7, {}, TypeError, "a path, bytes"),
    ],
)
def test_bad_arguments_are_explained(model, sizes, kind, text):
    with pytest.raises(kind, match=text):
        onnx_shapes.infer(model, **sizes)


def test_the_command_is_installed():
    assert subprocess.check_output(["onnx-shapes", UNET], text=True) == onnx_shapes.infer(UNET).to_json()
    assert subprocess.run(["onnx-shapes", "check", UNET, "--dim=height=40"], capture_output=True).returncode == 1


def test_reports_fit_the_schema():
    schema = json.loads(Path("docs/report.schema.json").read_text())
    reports = [onnx_shapes.infer(model, strict=False).to_json() for model in [BROKEN, UNET, UNET.with_stem("gpt2")]]
    for report in [*reports, Path("fixtures/reports/format-1.json").read_text()]:
        jsonschema.validate(json.loads(report), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(reports[1].replace('"offset": 0', '"offset": []')), schema)


def test_the_manual_s_examples_hold():
    result = doctest.testfile("docs/python.md", module_relative=False, optionflags=doctest.ELLIPSIS)
    assert result.attempted > 0 and result.failed == 0
