"""The page of `show --html`, in headless Chromium. ONNX_SHAPES names the binary."""

import os
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest
from playwright.sync_api import expect, sync_playwright

MODELS = Path(__file__).parents[2] / "fixtures" / "models"
HEADER = '<ir_version: 10, opset_import: ["": 21, "acme": 1]>'
MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's page. The test fails on a request, a console message, an exception or a dialog."""
    page, html, trouble = browser.new_page(offline=True), tmp_path / "page.html", []
    page.on("request", lambda request: request.url == html.as_uri() or trouble.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))

    def open_page(model):
        data = model.read_bytes() if isinstance(model, Path) else model.SerializeToString()
        subprocess.run([os.environ["ONNX_SHAPES"], "show", "-", "--html", html], input=data, capture_output=True)
        page.goto(html.as_uri())
        return page

    yield open_page
    page.close()
    assert trouble == []


def parse(graph):
    return onnx.parser.parse_model(HEADER + graph)


def search(page, text):
    page.fill("#search", text)
    page.keyboard.press("Enter")


def test_a_click_selects_a_node(show):
    page = show(MODELS / "resnet18.onnx")
    expect(page.locator("#panel")).to_be_hidden()
    page.locator(".box.product").first.click()
    for part in ("Conv", "float32[batch, 64, (height + 1) // 2, (width + 1) // 2]", "strides", "kernel_shape"):
        expect(page.locator("#panel")).to_contain_text(part)


def test_search_goes_to_a_node_that_is_out_of_sight(show):
    page = show(MODELS / "resnet18.onnx")
    search(page, "gemm")
    expect(page.locator(".box.selected")).to_contain_text("Gemm")
    expect(page.locator(".box.selected")).to_be_in_viewport()
    page.fill("#search", "no such node")
    expect(page.locator("#results")).to_have_text("Nothing matches")


def test_the_chart_pans_and_zooms(show):
    page = show(MODELS / "resnet18.onnx")
    box = page.locator(".box.product").first
    before = box.bounding_box()
    page.mouse.move(400, 500)
    page.mouse.down()
    page.mouse.move(400, 450, steps=5)
    page.mouse.up()
    assert box.bounding_box()["y"] < before["y"] - 20
    page.click("#zoom-in")
    assert box.bounding_box()["width"] == pytest.approx(1.25 * before["width"], abs=1)


def test_shape_arithmetic_is_folded_until_asked_for(show):
    page = show(parse("g(float[n, 4] x) => (y) { s = Shape(x) r = Relu(x) y = Reshape(r, s) }"))
    headings = page.locator(".box.node .heading span:first-child")
    expect(headings).to_have_count(2)
    page.check("#unfold")
    expect(headings).to_have_count(3)


def test_typed_sizes_give_numbers_and_mark_what_they_break(show):
    page = show(MODELS / "unet.onnx")
    for name, size in [("batch", "1"), ("height", "32"), ("width", "64")]:
        page.fill(f"input[name={name}]", size)
    expect(page.locator("#world")).to_contain_text("[1, 3, 32, 64]")
    expect(page.locator(".need.broken")).to_have_count(0)
    page.fill("input[name=height]", "40")
    expect(page.locator(".need.broken")).to_contain_text("height % 16 == 0")
    expect(page.locator("#verdict")).to_contain_text("refuses")


def test_errors_and_unknowns_are_marked(show):
    page = show(parse("g(float[n, 4] x, float[5, 2] w) => (y, z) { y = MatMul(x, w) z = acme.Odd(x) }"))
    expect(page.locator(".box.error")).to_contain_text("MatMul")
    expect(page.locator(".box.unknown")).to_contain_text("Odd")
    expect(page.locator("#panel")).to_contain_text("cannot multiply 4 columns by 5 rows")


def test_a_subgraph_opens(show):
    branches = "then_branch = a() => (p) { p = Relu(x) }, else_branch = b() => (q) { q = Neg(x) }"
    page = show(parse(f"g(float[n] x, bool c) => (y) {{ y = If <{branches}> (c) }}"))
    search(page, "If")
    page.click("text=Open else_branch")
    expect(page.locator(".box.node")).to_contain_text("Neg")


def test_names_stay_text(show):
    model = parse("g(float[n] x) => (y) { y = acme.Odd <note = 1> (x) }")
    node = model.graph.node[0]
    node.name = node.op_type = node.attribute[0].name = node.input[0] = model.graph.input[0].name = MARKUP
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = MARKUP
    page = show(model)
    search(page, "onerror")
    expect(page.locator("#panel .name")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
