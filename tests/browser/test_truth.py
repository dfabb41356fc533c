"""The page says no more than is known."""

import pytest
from pages import MODELS, TWINS, parse, search, type_sizes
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


@pytest.mark.parametrize("width", [360, 800, 1400])
def test_the_header_follows_the_typed_sizes(show, width):
    page = show(MODELS / "unet.onnx", width=width)
    for height, word in [(40, "refused"), (48, "ok"), (0, "not checked"), ("", "ok")]:
        type_sizes(page, height=height)
        expect(page.locator("#summary .pill")).to_have_text(word)
        expect(page.locator("#summary .pill")).to_be_in_viewport()


def two_branches(condition):
    """One branch needs `n >= 3` and then `n >= 10`, and the other `n >= 6`."""
    return parse(f"""g(float[n] x, bool c, float[m] other) => (float y)
        <int64 two = {{2}}, int64 five = {{5}}, int64 nine = {{9}}, int64[1] one = {{1}}> {{
        s = Shape(other) large = Greater(s, one)
        [fork] y = If <then_branch = a() => (float p) {{
            [early] e = Gather(x, two) [late] l = Gather(x, nine) p = Add(e, l) }},
            else_branch = b() => (float q) {{ [alone] q = Gather(x, five) }}> ({condition}) }}""")


@pytest.mark.parametrize(
    ("condition", "sizes", "nodes"),
    [
        ("c", {"n": 2}, ["early", "alone"]),
        ("c", {"n": 4}, ["late", "alone"]),
        ("large", {"n": 2, "m": 1}, ["alone"]),
        ("large", {"n": 2, "m": 2}, ["early"]),
    ],
)
def test_a_need_of_both_branches_is_blamed_on_the_node_that_fails(show, condition, sizes, nodes):
    page = show(two_branches(condition))
    type_sizes(page, **sizes)
    expect(page.locator("#verdict .link")).to_have_text(nodes)
    page.click("#verdict .link")
    expect(page.locator(".box.broken")).to_have_attribute("title", nodes[0])


POOLS = """g(float[1, 1, n] x, float[m] z) => (float[?, ?, ?] y) <int64 five = {5}> {
    [first] a = MaxPool <kernel_shape = [5]> (x) [second] b = MaxPool <kernel_shape = [5]> (a)
    [third] c = Gather(z, five) y = Add(b, c) }"""


def test_a_card_links_to_no_node_that_the_run_does_not_reach(show):
    page = show(parse(POOLS))
    expect(page.locator("#sidebar .need > .link")).to_have_text(["second", "third"])
    type_sizes(page, n=2, m=2)
    expect(page.locator("#sidebar .need > .link")).to_have_text(["first"])
    expect(page.locator("#sidebar .need").last).to_contain_text("third (not reached)")
    page = show(parse(POOLS), "--dim", "n=2")
    expect(page.locator("#sidebar .need").first).to_contain_text("second (not reached)")


def test_each_of_two_nodes_with_one_label_gets_its_own_problem(show):
    page = show(parse(TWINS), "--target", "onnxruntime:1.20")
    links = page.locator("#errors .link")
    for at, dtype in enumerate(["int16", "uint16"]):
        links.nth(at).click()
        expect(page.locator("#panel .card.error").first).to_contain_text(f" {dtype}")
        expect(page.locator("#panel .tensor").first).to_contain_text(f"{'ab'[at]}{dtype}[2]")


def test_a_target_s_verdict_is_told_and_its_nodes_are_marked(show):
    page = show(parse("g(float[4] x) => (int64[1, ?] y) { r = Relu(x) y = NonZero(r) }"), "--target", "qnn")
    expect(page.locator("#summary")).to_contain_text("failed on qnn")
    expect(page.locator("#sidebar .card").first).to_contain_text("qnn: failed")
    expect(page.locator(".box.obstacle")).to_contain_text(["NonZero"])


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
