"""The site's panel for deployment. The command that it shows is the judge of what it downloads."""

import re
import shutil

import onnx
import pytest
from pages import MODELS, TWINS, has_focus, parse, type_sizes
from playwright.sync_api import expect
from visits import (
    add_weight,
    choose,
    download,
    download_by,
    open_model,
    pick,
    run_shown_command,
    saved,
    with_data_file,
    with_weights,
)

NONZERO = "g(float[4] x) => (int64[1, ?] y) { r = Relu(x) [find] y = NonZero(r) }"
CACHE = """g(float[batch, tokens] x, float[batch, past] cache, float[batch, total] mask) => (float[?, ?] y) {
    all = Concat <axis = 1> (cache, x) s = Shape(mask) shaped = Reshape(all, s) y = Mul(shaped, mask) }"""


def expect_no_download(site, words):
    expect(site.locator("#deploy")).to_contain_text(words)
    expect(site.locator("#outlook")).not_to_contain_text("Checking")
    expect(site.locator(".download")).to_have_count(0)


def with_cache():
    model = parse(CACHE)
    model.graph.input[2].type.tensor_type.shape.dim[1].dim_param = "past + tokens"
    return model


def test_a_model_that_needs_nothing_says_so(site, tmp_path):
    open_model(site, saved(with_weights("n"), tmp_path / "m.onnx"))
    expect_no_download(site, "It runs on ONNX Runtime as it is")
    expect(site.locator("#command")).to_have_text("onnx-shapes check m.onnx")
    expect(site.locator("#to-free, #to-fix").locator("visible=true")).to_have_count(0)
    choose(site, target="onnxruntime:1.22")
    expect_no_download(site, "It runs on onnxruntime:1.22 as it is")


@pytest.mark.parametrize(
    ("batch", "choices", "sizes", "name"),
    [
        ("n", {"simplify": True}, {}, "simplified"),
        ("n", {}, {"n": 2, "t": 7}, "static"),
        ("n", {"opset": "13", "dtype": "float16"}, {}, "opset13.float16"),
        ("n", {"fuse": True, "opset": "11"}, {"n": 2}, "sized.opset11"),
        ("n", {"target": "qnn"}, {"n": 1, "t": 8}, "static.qnn"),
        (1, {"free": True}, {}, "batch-freed"),
        (1, {"free": True, "dtype": "float16"}, {}, "batch-freed.float16"),
    ],
)
def test_the_download_is_what_the_command_writes(site, tmp_path, batch, choices, sizes, name):
    open_model(site, saved(with_weights(batch), tmp_path / "my model.onnx"))
    choose(site, **choices)
    type_sizes(site, **sizes)
    file, content = download(site)
    assert file == f"my model.{name}.onnx" and content == run_shown_command(site, tmp_path)[file]
    expect(site.locator("#outlook .card.holds")).to_contain_text("The new model runs on")
    expect(site.locator("#downloaded")).to_contain_text("has started")


@pytest.mark.parametrize(
    ("graph", "target", "tone", "words"),
    [
        ("g(float[n] x) => (float[?] y) { y = acme.Odd(x) }", "", "warning", "It is not known whether it runs"),
        ("g(float[3] x) => (float[4] y) { y = Relu(x) }", "", "error", "It declares other shapes than it computes"),
        ("g(float[3] x) => (float[3] y) { y = Relu(x) }", "tensorrt", "holds", "By the documentation, it runs"),
        ("g(float[3] x) => (float[3] y) { y = Relu(x) }", "onnx", "holds", "It meets the ONNX standard"),
    ],
)
def test_the_panel_claims_no_more_than_is_known(site, tmp_path, graph, target, tone, words):
    open_model(site, saved(parse(graph), tmp_path / "m.onnx"))
    choose(site, target=target)
    expect(site.locator(f"#outlook .card.{tone}")).to_contain_text(words)


def test_a_new_model_with_a_branch_that_fails_is_not_said_to_run(site, tmp_path):
    model = parse("""g(float[n] x, bool c) => (float[?] y) <float[3] w = {1, 2, 3}> {
        y = If <then_branch = a() => (p) { [sum] p = Add(x, w) }, else_branch = b() => (q) { q = Neg(x) }> (c) }""")
    open_model(site, saved(model, tmp_path / "m.onnx"))
    type_sizes(site, n=5)
    expect(site.locator("#outlook .card.warning")).to_contain_text("may fail at these sizes")
    expect(site.locator("#outlook .link")).to_have_text("sum")
    type_sizes(site, n=3)
    expect(site.locator("#outlook .card.holds")).to_contain_text("The new model runs")


@pytest.mark.parametrize(("dtype", "words"), [("float16", "may overflow"), ("float32", "Nothing in it became float32")])
def test_the_verdict_has_the_caveats_of_another_dtype(site, tmp_path, dtype, words):
    open_model(site, saved(with_weights("n"), tmp_path / "m.onnx"))
    choose(site, dtype=dtype)
    expect(site.locator("#outlook")).to_contain_text(words)


@pytest.mark.parametrize(("batch", "field"), [("n", "input[name=n]:visible"), (1, "#to-batch")])
def test_a_freed_batch_takes_another_size(site, tmp_path, batch, field):
    model = parse(f"g(float[{batch}, 6] x) => (float[?, ?, ?] y) <int64[3] s = {{1, 2, 3}}> {{ y = Reshape(x, s) }}")
    open_model(site, saved(model, tmp_path / "m.onnx"))
    choose(site, free=True)
    site.fill(field, "4")
    file, content = download(site)
    assert file == "m.batch-freed.static.onnx" and content == run_shown_command(site, tmp_path)[file]
    assert [x.dim_value for x in onnx.load_from_string(content).graph.output[0].type.tensor_type.shape.dim] == [4, 2, 3]


def test_a_target_that_needs_fixed_sizes_asks_for_those_that_lack(site, tmp_path):
    open_model(site, saved(with_weights("n"), tmp_path / "m.onnx"))
    choose(site, target="qnn")
    expect_no_download(site, "Type a number for n and t.")
    type_sizes(site, n=1)
    expect_no_download(site, "Type a number for t.")
    expect(site.locator("#reasons dd")).to_have_text("give each size a number")


def test_a_label_that_two_nodes_have_marks_no_wrong_one(site, tmp_path):
    open_model(site, saved(parse(TWINS.replace("(int16", "(int32")), tmp_path / "m.onnx"))
    choose(site, target="onnxruntime:1.20")
    expect(site.locator("#reasons")).to_contain_text("Add with input 0 of uint16")
    expect(site.locator("#reasons")).to_contain_text("Add#0")
    expect(site.locator("#reasons .link")).to_have_count(0)


def test_nodes_with_one_label_are_counted_apart(site, tmp_path):
    open_model(site, saved(parse(TWINS), tmp_path / "m.onnx"))
    choose(site, target="tensorrt")
    expect_no_download(site, "4 nodes are in the way")


def test_the_verdict_is_in_sight_on_a_phone(site, tmp_path):
    site.set_viewport_size({"width": 360, "height": 740})
    open_model(site, saved(parse(NONZERO), tmp_path / "m.onnx"))
    choose(site, opset="7")
    expect(site.locator("#peek")).to_have_text("The new model cannot be made.")
    expect(site.locator("#peek")).to_be_in_viewport(ratio=1)
    box = site.locator("#peek").bounding_box()
    site.mouse.click(box["x"] + 20, box["y"] + 10)
    expect(site.locator("#outlook")).to_be_in_viewport(ratio=0.9)
    expect(site.locator("#peek")).to_be_hidden()


def test_the_command_quotes_a_file_s_name(site, tmp_path):
    open_model(site, saved(with_weights("n"), tmp_path / "-it's $HOME.onnx"))
    choose(site, simplify=True)
    file, content = download(site)
    assert run_shown_command(site, tmp_path) == {file: content}


def test_the_nodes_in_the_way_are_marked_and_listed(site, tmp_path):
    open_model(site, saved(parse(NONZERO), tmp_path / "m.onnx"))
    choose(site, target="qnn")
    expect_no_download(site, "1 node is in the way")
    expect(site.locator("#summary")).to_contain_text("failed on qnn")
    expect(site.locator(".box.obstacle")).to_have_attribute("title", "find")
    site.locator("#reasons .link").first.click()
    expect(site.locator("#panel .card.error").first).to_contain_text("qnn")
    choose(site, target="")
    expect(site.locator(".box.obstacle")).to_have_count(0)
    expect(site.locator("#summary .pill")).to_have_text("ok")


def test_a_target_may_be_allowed_to_take_a_part(site, tmp_path):
    open_model(site, saved(parse(NONZERO), tmp_path / "m.onnx"))
    choose(site, target="qnn", partial=True)
    file, content = download(site)
    assert run_shown_command(site, tmp_path) == {file: content}
    expect(site.locator("#outlook .card.warning")).to_contain_text("only in part")


def test_a_node_that_an_opset_lacks_is_marked(site, tmp_path):
    open_model(site, saved(parse(NONZERO), tmp_path / "m.onnx"))
    choose(site, opset="7")
    expect_no_download(site, "the lowest opset that would work is 9")
    expect(site.locator(".box.obstacle")).to_have_attribute("title", "find")


def test_a_repair_is_offered_where_it_helps(site, tmp_path):
    model = with_weights("n")
    model.graph.node[0].name = model.graph.node[1].name = "twin"
    open_model(site, saved(model, tmp_path / "m.onnx"))
    expect_no_download(site, "It does not run on ONNX Runtime as it is")
    site.get_by_role("button", name="Repair it").press("Enter")
    assert has_focus(site, "#outlook")
    choose(site, opset="13")
    file, content = download(site)
    assert file == "m.fixed.opset13.onnx" and content == run_shown_command(site, tmp_path)[file]


def test_a_repair_is_offered_for_what_only_the_standard_refuses(site, tmp_path):
    open_model(site, saved(parse("g(float[n] x) => (y) { y = Relu(x) }"), tmp_path / "m.onnx"))
    choose(site, fix=True)
    onnx.checker.check_model(download(site)[1])


def test_a_repair_is_not_offered_where_there_are_two_readings(site, tmp_path):
    open_model(site, saved(parse("g(float[n] x) => (float[n] y) { y = Relu <slope = 2> (x) }"), tmp_path / "m.onnx"))
    expect_no_download(site, "It cannot be repaired")
    expect(site.get_by_role("button", name="Repair it")).to_have_count(0)


def test_refused_sizes_give_no_download_and_stay_beside_the_accepted_ones(site, tmp_path):
    model = parse("g(float[n] x) => (float[?, ?] y) <int64[2] s = {-1, 16}> { y = Reshape(x, s) }")
    open_model(site, saved(model, tmp_path / "m.onnx"))
    type_sizes(site, n=40)
    expect_no_download(site, "error[shape-mismatch]")
    expect(site.locator("#deploy .need.broken")).to_contain_text("n % 16 == 0")
    expect(site.locator("#deploy input[name=n]")).to_have_value("40")
    expect(site.locator("#summary .pill")).to_have_text("refused")
    type_sizes(site, n="4x")
    expect_no_download(site, "The size n cannot be used")


@pytest.mark.parametrize("past", [3, 0])
def test_an_axis_that_is_named_as_a_formula_becomes_static(site, tmp_path, past):
    open_model(site, saved(with_cache(), tmp_path / "m.onnx"))
    type_sizes(site, batch=1, tokens=4, past=past)
    inputs = onnx.load_from_string(download(site)[1]).graph.input
    shapes = [[dim.dim_param or dim.dim_value for dim in x.type.tensor_type.shape.dim] for x in inputs]
    assert shapes == [[1, 4], [1, past], [1, past + 4]]


def test_llama_becomes_static_with_its_three_sizes(site):
    open_model(site, MODELS / "llama.onnx")
    type_sizes(site, batch_size=1, sequence_length=4, past_sequence_length=3)
    expect(site.locator("#changes")).to_contain_text("static: every size is fixed")


def test_a_length_of_0_gives_no_download(site, tmp_path):
    open_model(site, saved(with_weights("n"), tmp_path / "m.onnx"))
    type_sizes(site, n=1, t=0)
    expect_no_download(site, "leave nothing to compute")


def test_the_example_is_checked_and_gives_no_download(site):
    site.get_by_role("button", name="Try an example").click()
    choose(site, simplify=True)
    expect_no_download(site, "comes without its weights")


@pytest.mark.parametrize("location", ["m.data", "weights/m.data"])
def test_missing_weights_are_asked_for_and_join_the_open_model(site, tmp_path, location):
    (tmp_path / "weights").mkdir()
    path, data = with_data_file(tmp_path, location)
    open_model(site, path)
    type_sizes(site, n=2)
    expect_no_download(site, f"It needs {location}")
    pick(site, data)
    file, content = download(site)
    assert run_shown_command(site, tmp_path) == {file: content}
    expect(site.locator("#deploy")).to_contain_text(f"shared with the original: {location}")


def test_whole_weights_take_the_place_of_a_file_that_is_cut_off(site, tmp_path):
    path, data = with_data_file(tmp_path)
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut" / data.name).write_bytes(data.read_bytes()[:99])
    open_model(site, path, tmp_path / "cut" / data.name)
    choose(site, weights="inline")
    expect_no_download(site, "Add the weights")
    pick(site, data)
    file, content = download(site)
    assert run_shown_command(site, tmp_path) == {file: content}


def test_one_file_is_not_taken_for_two_of_its_name(site, tmp_path):
    model = parse("g(float[n, 64] x) => (float[n, 64] y) { a = MatMul(x, v) y = MatMul(a, w) }")
    for seed, name in enumerate("vw"):
        (tmp_path / name).mkdir()
        weight = add_weight(model, name, (64, 64), seed).graph.initializer[-1]
        onnx.external_data_helper.set_external_data(weight, f"{name}/data")
    open_model(site, saved(model, tmp_path / "m.onnx"), tmp_path / "v" / "data")
    expect_no_download(site, "It needs v/data, w/data")


@pytest.mark.parametrize("choices", [{"dtype": "float16"}, {"weights": "inline"}, {"weights": "external"}])
def test_external_weights_are_converted_as_by_the_command(site, tmp_path, choices):
    open_model(site, *with_data_file(tmp_path))
    choose(site, **choices)
    count = 1 if choices.get("weights") == "inline" else 2
    expect(site.locator(".download")).to_have_count(count)
    assert dict(download(site, at) for at in range(count)) == run_shown_command(site, tmp_path)


@pytest.mark.parametrize("changed", ["m.onnx", "m.data"])
def test_a_file_that_has_changed_on_disk_gives_no_download(site, tmp_path, changed):
    downloads, files = [], with_data_file(tmp_path)
    site.on("download", lambda started: downloads.append(started))
    open_model(site, *files)
    choose(site, weights="inline")
    expect(site.locator(".download")).to_be_visible()
    kept = shutil.copy(tmp_path / changed, tmp_path / "kept")
    (tmp_path / changed).write_bytes(kept.read_bytes()[::-1])
    site.click(".download")
    expect_no_download(site, f"{changed} has changed on disk")
    assert downloads == []
    shutil.copy(kept, tmp_path / changed)
    pick(site, *files)
    assert download(site)[0] == "m.inline.onnx"


@pytest.mark.parametrize(
    ("graph", "choices"),
    [
        ("g(float[n] x) => (float[?] y) { y = acme.Odd(x) }", {"simplify": True}),
        ("g(float[n] x) => (int64[1, ?] y) { y = NonZero(x) }", {"target": "qnn"}),
        ("g(float[n] x) => (float[2, 3] y) <int64[2] s = {2, 3}> { y = Reshape(x, s) }", {"opset": "13"}),
        ("g(float[n] x) => (y) { y = Relu(x) }", {}),
        ("g(float[3] x) => (float[4] y) { y = Relu(x) }", {"target": "onnxruntime:1.19"}),
    ],
)
def test_messages_name_no_flags(site, tmp_path, graph, choices):
    open_model(site, saved(parse(graph), tmp_path / "m.onnx"))
    choose(site, **choices)
    expect(site.locator("#outlook")).not_to_contain_text("Checking")
    site.click(".box.node .heading")
    assert not re.search(r"--\w|`onnx-shapes", site.text_content(".viewer").replace(site.text_content("#command"), ""))
    type_sizes(site, **({"n": 0} if "[n]" in graph else {}))
    assert "--dim n=0." not in site.text_content(".viewer")


def test_the_keyboard_alone_leads_to_the_download_on_a_phone(site, tmp_path):
    site.set_viewport_size({"width": 360, "height": 740})
    open_model(site, saved(with_weights("n"), tmp_path / "m.onnx"))

    def press_until(key, selector):
        for _ in range(40):
            site.keyboard.press(key)
            if has_focus(site, selector):
                return
        pytest.fail(f"{key} does not lead to {selector}")

    press_until("Shift+Tab", "#to-dtype")
    site.keyboard.press("ArrowDown")
    expect(site.locator(".download")).to_contain_text("m.float16.onnx")
    press_until("Tab", ".download")
    expect(site.locator(".download")).to_be_in_viewport()
    assert download_by(site, lambda: site.keyboard.press("Enter"))[0] == "m.float16.onnx"
