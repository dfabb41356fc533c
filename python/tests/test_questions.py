"""`contract`, `diff`, `cost`, `explain` and `show`."""

import json

import pytest

import onnx_shapes

BERT = "fixtures/models/bert.onnx"
pytestmark = pytest.mark.filterwarnings("ignore::onnx_shapes.ModelWarning")


def test_a_model_keeps_its_own_contract(tmp_path):
    path = tmp_path / "api.toml"
    path.write_text(onnx_shapes.contract(BERT, batch="1..8"))
    assert 'input_ids = "int64[batch, sequence]"' in path.read_text()
    assert "ok" in str(onnx_shapes.check(BERT, contract=path))


def test_diff_raises_on_a_break_unless_it_is_lenient():
    static = onnx_shapes.simplify(BERT, batch=1)
    assert onnx_shapes.diff(static, BERT).verdict == "ok"
    with pytest.raises(onnx_shapes.ModelError):
        onnx_shapes.diff(BERT, static)
    found = onnx_shapes.diff(BERT, static, strict=False)
    assert (found.verdict, json.loads(found.to_json())["verdict"]) == ("failed", "failed")
    assert found.breaking


def test_cost_gives_formulas_and_what_fits():
    macs = onnx_shapes.cost(BERT).totals["macs"]
    assert macs.evaluate(batch=1, sequence=16) == onnx_shapes.cost(BERT, batch=1, sequence=16).totals["macs"]
    assert onnx_shapes.cost(BERT, memory="1GiB", solve="sequence", batch=1).largest == 512
    with pytest.raises(onnx_shapes.ModelError):
        onnx_shapes.cost(BERT, memory=1000, batch=1, sequence=16)


def test_explain_and_show_give_text():
    assert "input_ids" in onnx_shapes.explain(BERT, "last_hidden_state")
    assert "Softmax" in onnx_shapes.show(BERT, op="Softmax")
    assert "<html" in onnx_shapes.show(BERT, html=True)
    with pytest.raises(onnx_shapes.UsageError, match="nearest"):
        onnx_shapes.explain(BERT, "last_hiden_state")


def test_check_and_diff_ask_about_batching_and_padding():
    demands = {"independent": "batch", "padding": "sequence", "mask": "attention_mask"}
    answers = onnx_shapes.check(BERT, **demands).independence
    assert [(x.size, x.mask, x.verdict) for x in answers] == [
        ("batch", None, "ok"),
        ("sequence", "attention_mask", "ok"),
    ]
    assert "in both models" in str(onnx_shapes.diff(BERT, BERT, **demands))
    with pytest.raises(onnx_shapes.UsageError, match="nearest"):
        onnx_shapes.check(BERT, independent="bach")
