"""`fix`, `edit`, and what `diff` and `check` find inside a model."""

import pickle

import pytest

import onnx_shapes

DAMAGED = "fixtures/models/damaged.onnx"
BERT = "fixtures/models/bert.onnx"


def test_fix_repairs_what_check_marks():
    with pytest.raises(onnx_shapes.ModelError) as caught:
        onnx_shapes.check(DAMAGED)
    assert [x.fixable for x in pickle.loads(pickle.dumps(caught.value.diagnostics))] == [True] * 4
    assert onnx_shapes.check(onnx_shapes.fix(DAMAGED), scan_weights=True).diagnostics == []


def test_edit_takes_the_flags_as_keywords():
    fixed = onnx_shapes.fix(DAMAGED)
    edited = onnx_shapes.edit(fixed, rename={"features": "x"}, dtypes={"x": "uint8"}, layouts={"x": "ntc:tnc"})
    assert str(onnx_shapes.infer(edited).inputs["x"]) == "uint8[time, batch, 10]"
    with pytest.raises(onnx_shapes.UsageError, match="nearest: `scores`"):
        onnx_shapes.edit(fixed, drop_outputs="score")


def test_diff_looks_inside():
    fixed = onnx_shapes.fix(DAMAGED)
    assert onnx_shapes.diff(fixed, onnx_shapes.edit(fixed, metadata={"a": "b"}), identical=True).identical
    narrowed = onnx_shapes.diff(fixed, onnx_shapes.edit(fixed, dtypes={"features": "uint8"}), strict=False)
    assert narrowed.identical is False and narrowed.changes_inside[0].startswith("added: Cast")


@pytest.mark.filterwarnings("ignore::onnx_shapes.ModelWarning")
def test_absent_weights_leave_questions_about_them_open():
    assert onnx_shapes.check(BERT).value_limits == ["input_ids < 100"]
    with pytest.raises(onnx_shapes.UndecidedError):
        onnx_shapes.check(BERT, scan_weights=True)
    with pytest.raises(onnx_shapes.UndecidedError):
        onnx_shapes.diff(BERT, BERT, identical=True)
