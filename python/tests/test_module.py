"""The installed package. `.ci/wheel` runs these outside the checkout, beside copies of fixtures/ and docs/."""

import doctest
import json
import pickle
import subprocess
from pathlib import Path

import jsonschema
import numpy
import onnx
import pytest

import onnx_shapes

UNET = Path("fixtures/models/unet.onnx")


def parse(graph):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 21, "com.acme": 1]>' + graph)


BROKEN = parse("g(float[n, 4] x, float[5, 2] w) => (float[n, 2] y) { [product] y = MatMul(x, w) }")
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


def operators(data):
    return [node.op_type for node in onnx.load_from_string(data).graph.node]


def test_simplify_fuses_only_if_asked():
    model = parse("g(float[n, 4] x, float[4, 3] w, float[3] b) => (float[n, 3] y) { p = MatMul(x, w) y = Add(p, b) }")
    assert operators(onnx_shapes.simplify(model)) == ["MatMul", "Add"]
    assert operators(onnx_shapes.simplify(model, fuse=True)) == ["Gemm"]


def test_simplify_gives_bytes_or_a_file_and_a_summary(tmp_path):
    model = parse("""g(float[n, 4] x, float[2] idle) => (float[?, ?] y) {
        s = Shape(x) r = Relu(x) y = Reshape(r, s) }""")
    data = onnx_shapes.simplify(model, n=7)
    assert operators(data) == ["Relu"]
    summary = onnx_shapes.simplify(model, tmp_path / "simple.onnx", n=7)
    assert (tmp_path / "simple.onnx").read_bytes() == data
    assert json.loads(summary.to_json())["nodes"] == {"before": 3, "after": 1} and "static" in str(summary)
    with pytest.warns(onnx_shapes.ModelWarning, match="`idle`"):
        assert len(onnx.load_from_string(onnx_shapes.simplify(model, drop_unused_inputs=True)).graph.input) == 1
    with pytest.raises(onnx_shapes.ModelError):
        onnx_shapes.simplify(BROKEN)


def test_convert_changes_the_opset_and_moves_the_weights(tmp_path):
    model = parse("g(float[n, 512] x) => (float[n, 512] y) { h = HardSwish(x) y = Add(h, w) }")
    model.graph.initializer.append(onnx.helper.make_tensor("w", onnx.TensorProto.FLOAT, [512], [1.0] * 512))
    assert operators(onnx_shapes.convert(model, opset=13)) == ["HardSigmoid", "Mul", "Add"]
    onnx_shapes.convert(model, tmp_path / "split.onnx", weights="external", ir_version=7)
    assert (tmp_path / "split.onnx.data").stat().st_size == 2048
    assert onnx.load(tmp_path / "split.onnx").ir_version == 7
    with pytest.raises(onnx_shapes.ModelError, match="lowest opset that would work is 9"):
        onnx_shapes.convert(parse("g(float[n] x) => (float[n] y) { y = Erf(x) }"), opset=8)
    with pytest.raises(onnx_shapes.UsageError, match="`inline` or `external`"):
        onnx_shapes.convert(model, weights="outside")


def test_convert_writes_for_a_target():
    model = parse("g(float[n, 4] x) => (float[n, 4] y) { y = Softsign(x) }")
    assert operators(onnx_shapes.convert(model, target="qnn", n=2)) == ["Abs", "Add", "Div"]
    refused = parse("g(float[2] x) => (float[2] y) { y = Acos(x) }")
    with pytest.raises(onnx_shapes.ModelError, match="qnn does not take Acos"):
        onnx_shapes.convert(refused, target="qnn")
    assert operators(onnx_shapes.convert(refused, target="qnn", partial=True)) == ["Acos"]


def test_cut_takes_a_name_or_several():
    model = parse("g(float[n] x) => (float[n] y) { a = Relu(x) b = Neg(a) c = Abs(b) y = Exp(c) }")
    assert operators(onnx_shapes.cut(model, from_="a", to=["b", "c"])) == ["Neg", "Abs"]
    with pytest.raises(onnx_shapes.UsageError, match="nearest"):
        onnx_shapes.cut(model, to="bb")


def test_free_makes_the_batch_or_other_axes_dynamic():
    model = parse("g(float[1, 4] x) => (float[1, 4] y) { y = Relu(x) }")
    for how, shape in [({}, ("batch", 4)), ({"name": "n"}, ("n", 4)), ({"axes": {"x": {1: "width"}}}, (1, "width"))]:
        assert onnx_shapes.infer(onnx_shapes.free(model, **how)).outputs["y"].shape == shape
    with pytest.raises(onnx_shapes.UndecidedError, match="cannot-free"):
        onnx_shapes.free(parse("g(float[1, 4] x) => (float[1, 4] y) { y = com.acme.Odd(x) }"))


def test_free_keeps_or_follows_a_constant_that_fits_the_old_size():
    model = parse("g(float[1, 4, 8] x) => (float[1, 4, 1] y) { y = MaxPool<kernel_shape=[8], strides=[8]>(x) }")
    with pytest.raises(onnx_shapes.ModelError, match="stored-size"):
        onnx_shapes.free(model, axes={"x": {2: "n"}})
    for how, last in [({"keep": "*"}, "n // 8"), ({"follow": ["MaxPool#0"]}, 1)]:
        freed = onnx_shapes.free(model, axes={"x": {2: "n"}}, **how)
        assert onnx_shapes.infer(freed).outputs["y"].shape == (1, 4, last)


def test_values_and_formulas_are_options():
    model = parse("g(float[values] x, int64[2] s, float[total] m) => (y, z) { y = Expand(x, s) z = Relu(m) }")
    for value in ([3, 1], numpy.array([3, 1]), "[3, 1]"):
        assert onnx_shapes.infer(model, values={"s": value}).outputs["y"].shape == (3, "values")
    assert onnx_shapes.infer(model, values=5).inputs["x"].shape == (5,)
    assert onnx_shapes.infer(model, total="2 * values").outputs["z"].shape == ("2*values",)


def test_codes_are_allowed_or_denied():
    assert onnx_shapes.infer(CUSTOM, allow="unknown-operator").diagnostics == []
    with pytest.raises(onnx_shapes.ModelError, match="unknown-operator"):
        onnx_shapes.infer(CUSTOM, deny=["unknown-operator"])


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="it counts open files as Linux lists them")
def test_a_report_does_not_hold_its_file_open():
    before = len(list(Path("/proc/self/fd").iterdir()))
    reports = [onnx_shapes.infer(UNET) for _ in range(20)]
    assert (len(reports), len(list(Path("/proc/self/fd").iterdir()))) == (20, before)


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
