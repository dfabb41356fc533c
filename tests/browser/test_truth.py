"""The page says no more than is known."""

import pytest
from pages import MODELS, parse, search, type_sizes
from playwright.sync_api import expect

MARKUP = "</script><img src=x onerror=alert(1)>"
BY_SIZE = """g(float[n] x) => (float[?] y) <int64[1] four = {4}> {
    s = Shape(x) c = Greater(s, four)
    y = If <then_branch = a() => (float[?] p) { p = Relu(x) },
        else_branch = b() => (float[?] q) { q = Neg(x) }> (c) }"""


def test_the_verdict_and_the_accepted_sizes_are_those_of_check(show):
    page = show(MODELS / "unet.onnx")
    expect(page.locator("#summary .pill")).to_have_text("ok")
    expect(page.locator("#sidebar .need")).to_contain_text(["height % 16 == 0", "width % 16 == 0"])
    page = show(MODELS / "unet.onnx", "--dim", "height=16..64")
    expect(page.locator("#summary .pill")).to_have_text("failed")
    expect(page.locator("#sidebar")).to_contain_text("height = 17")


def test_sizes_are_accepted_only_when_all_requirements_are_decided(show):
    page = show(MODELS / "unet.onnx")
    type_sizes(page, batch=1, height=32)
    expect(page.locator("#verdict")).to_contain_text("Not decided")
    type_sizes(page, width=64)
    expect(page.locator("#verdict")).to_contain_text("accepts these sizes")
    expect(page.locator("#world")).to_contain_text("[1, 3, 32, 64]")


def test_an_unknown_operator_keeps_sizes_from_being_accepted(show):
    page = show(parse("g(float[n] x) => (float[?] y) { y = acme.Odd(x) }"))
    type_sizes(page, n=3)
    expect(page.locator("#verdict")).to_contain_text("1 node cannot be fully checked")


def test_a_model_that_always_fails_says_so_at_any_size(show):
    page = show(parse("g(float[n, 4] x, float[5, 2] w) => (y, z) { y = MatMul(x, w) z = acme.Odd(x) }"))
    type_sizes(page, n=3)
    expect(page.locator("#verdict")).to_have_text("The model fails at every size.")
    expect(page.locator("#sidebar")).to_contain_text("cannot multiply 4 columns by 5 rows")
    expect(page.locator(".box.error")).to_contain_text("MatMul")
    expect(page.locator(".box.unknown")).to_contain_text("Odd")


def test_a_model_that_does_not_load_accepts_no_size(show):
    page = show(parse("g(float[n] x) => (float[?] y) { y = Relu <alpha = 1> (x) }"))
    type_sizes(page, n=3)
    expect(page.locator("#verdict")).to_contain_text("does not load")


def test_there_are_no_numbers_after_the_node_that_fails(show):
    pool = "MaxPool <kernel_shape = [5]>"
    page = show(parse(f"g(float[1, 1, n] x) => (float[?, ?, ?] y) {{ a = {pool}(x) b = {pool}(a) y = {pool}(b) }}"))
    type_sizes(page, n=6)
    expect(page.locator("#verdict")).to_contain_text("refuses")
    expect(page.locator(".box.broken")).to_have_count(1)
    expect(page.locator(".label:not(.void)")).to_have_text(["float32[1, 1, 6]", "[1, 1, 2]"])
    expect(page.locator(".label.void")).to_have_text(["[1, 1, n - 8]", "[1, 1, n - 12]"])


def test_a_size_of_the_data_stays_within_its_bound(show):
    page = show(parse("g(float[n, 4] x) => (int64[?, ?] y) { y = NonZero(x) }"))
    type_sizes(page, nonzero0=9, n=2)
    expect(page.locator("#sidebar")).to_contain_text("nonzero0 is at most 4*n, which is 8 here")
    expect(page.locator("#world")).to_contain_text("[2, nonzero0]")
    type_sizes(page, n=3)
    expect(page.locator("#world")).to_contain_text("[2, 9]")


def test_a_branch_that_the_sizes_rule_out_is_marked(show):
    page = show(parse(BY_SIZE))
    type_sizes(page, n=3)
    expect(page.locator(".box.nested .line", has_text="does not run")).to_contain_text("then_branch")
    search(page, "Relu")
    expect(page.locator(".box.skipped")).to_contain_text("Relu")
    expect(page.locator("#trail")).to_contain_text("does not run")
    type_sizes(page, n=5)
    expect(page.locator(".box.skipped")).to_have_count(0)


def test_strides_are_worked_out_as_far_as_the_sizes_go(show):
    page = show(parse("g(float[n, 3, h, w] x) => (float[?, ?, ?, ?] y) { y = Relu(x) }"))
    search(page, "Relu")
    type_sizes(page, h=4)
    expect(page.locator("#panel")).to_contain_text("[12*w, 4*w, w, 1]")


def test_an_assumption_has_its_condition(show):
    graph = "g(float[1, 1, n] x) => (float[?, ?, ?] y) <float[3] s = {1, 1, 300}> { y = Resize(x, , s) }"
    page = show(parse(graph))
    expect(page.locator("section", has_text="Assumes").locator("code")).to_contain_text("n <= ")
    type_sizes(page, n=10_000_000)
    expect(page.locator("#verdict")).to_contain_text("break an assumption")
    expect(page.locator(".label.void")).to_have_count(1)


@pytest.mark.parametrize("typed", ["-1", "1.5", "0", "9" * 30])
def test_a_size_that_cannot_be_is_not_used(show, typed):
    page = show(parse("g(float[n] x) => (float[?] y) { y = Relu(x) }"))
    type_sizes(page, n=typed)
    expect(page.locator("input[name=n]")).to_have_attribute("aria-invalid", "true")
    expect(page.locator(".label")).to_have_text(["float32[n]", "[n]"])


def test_names_stay_text(show):
    model = parse("g(float[n] x) => (y) { y = acme.Odd <note = 1> (x) }")
    node = model.graph.node[0]
    node.name = node.op_type = node.attribute[0].name = node.input[0] = model.graph.input[0].name = MARKUP
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = MARKUP
    page = show(model)
    search(page, MARKUP)
    page.reload()
    expect(page.locator("#panel .name")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
