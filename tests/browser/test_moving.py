"""Finding the way: selection, search, the address, the camera, the keyboard and touch."""
# ruff: noqa: RUF001 (the page has these signs)

import os
import re
import subprocess

import pytest
from pages import MODELS, WITH_IF, any_overlap, double_click, is_within, parse, search, stack, type_sizes
from playwright.sync_api import Locator, expect


def test_a_click_selects_a_node(show):
    page = show(MODELS / "unet.onnx")
    expect(page.locator("#panel")).to_be_hidden()
    page.locator(".box.product .heading").first.click()
    for part in ("Conv", "float32[batch, 3, height, width]", "strides", "kernel_shape"):
        expect(page.locator("#panel")).to_contain_text(part)


def test_search_opens_the_modules_around_a_node(show):
    page = show(stack(300))
    search(page, "layers.217/ softmax")
    expect(page.locator(".box.selected")).to_have_attribute("title", "/layers.217/attn/Softmax")
    assert is_within(page.locator(".box.selected"), page.locator("#viewport"))
    page.fill("#search", "no such node")
    expect(page.locator("#results")).to_have_text("Nothing matches")


@pytest.mark.parametrize("width", [360, 480, 600, 700, 1000])
def test_search_shows_all_its_results_within_the_window(show, width):
    page = show(stack(300), width=width)
    page.fill("#search", "Add")
    page.eval_on_selector("#matches", "list => list.scrollTo(0, list.scrollHeight)")
    expect(page.get_by_role("option")).to_have_count(600)
    assert is_within(page.locator("#results"), page.locator(".viewer"))


@pytest.mark.parametrize("width", [360, 699, 700, 1099, 1100])
def test_no_part_of_the_page_covers_another(show, width):
    page = show(stack(30), width=width)
    for shown in ("#sidebar", "#panel"):
        assert is_within(page.locator(shown), page.locator(".viewer"))
        assert not any_overlap(page.locator("header, main, aside:visible"))
        search(page, "Relu")


def test_a_symbol_is_found_and_leads_to_its_origin(show):
    page = show(parse("g(float[n] x) => (z) { y = NonZero(x) z = Neg(y) }"))
    search(page, "nonzero0")
    expect(page.locator(".box.selected")).to_contain_text("NonZero")
    page.click("#panel .symbol:text-is('n')")
    expect(page.locator(".box.selected.input")).to_contain_text("x")


def test_a_click_on_an_axis_shows_the_chain_of_explain(show):
    page = show(MODELS / "resnet18.onnx")
    search(page, "GlobalAveragePool")
    page.locator("#panel .tensor .axis").nth(2).click()
    tensor = page.inner_text("#panel .tensor > .link")
    command = [os.environ["ONNX_SHAPES"], "explain", MODELS / "resnet18.onnx", tensor, "--full"]
    told = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = told.split("axis 2", 1)[1].split("  axis 3")[0].strip().splitlines()
    assert len(lines) > 4
    expect(page.locator(".chain li")).to_have_text([re.sub(r"\s\s+", "", line) for line in lines])


def test_an_axis_on_an_edge_shows_its_chain(show):
    page = show(stack(30))
    page.click(".box.repeat .axis:text-is('n')")
    expect(page.locator(".chain")).to_contain_text("axis 0 of the input `x0`")
    expect(page.locator(".box.repeat")).to_have_attribute("aria-expanded", "false")


def test_the_address_holds_the_subgraph_the_node_and_the_sizes(show):
    page = show(parse(WITH_IF))
    type_sizes(page, n=7)
    search(page, "Tanh")
    search(page, "Neg")
    page.reload()
    expect(page.locator("#trail")).to_contain_text("else_branch")
    expect(page.locator(".box.selected")).to_contain_text("Neg")
    expect(page.locator(".box.selected .label")).to_have_text("[7]")
    page.go_back()
    expect(page.locator(".box.selected")).to_contain_text("Tanh")
    expect(page.locator("input[name=n]")).to_have_value("7")


def test_an_address_of_another_model_is_harmless(show):
    page = show(parse(WITH_IF))
    page.goto(page.url + "#graph=99&node=gone&tensor=x&axis=9&size.m=%&symbol=__proto__")
    expect(page.locator(".box.selected")).to_contain_text("x")


def test_back_keeps_the_sizes_that_were_typed_since(show):
    page = show(parse(WITH_IF))
    search(page, "Tanh")
    search(page, "If")
    type_sizes(page, n=7)
    page.go_back()
    expect(page.locator(".box.selected")).to_contain_text("Tanh")
    expect(page.locator("input[name=n]")).to_have_value("7")
    page.reload()
    expect(page.locator(".box.selected .label")).to_have_text("[7]")
    page.evaluate("location.hash = 'size.n=9'")
    expect(page.locator("input[name=n]")).to_have_value("9")


@pytest.mark.parametrize(
    ("action", "what"),
    [
        ("click", ".box.repeat .line"),
        ("dblclick", ".box.repeat .line"),
        ("click", ".box.repeat .axis"),
        ("click", ".box.output"),
    ],
)
def test_a_reload_shows_a_module_or_a_tensor_as_it_was(show, action, what):
    page = show(stack(30))
    (double_click if action == "dblclick" else Locator.click)(page.locator(what).first)
    name, is_open = (page.get_attribute(".box.selected", key) for key in ("aria-label", "aria-expanded"))
    panel = page.inner_text("#panel")
    page.reload()
    expect(page.locator(".box.selected")).to_have_attribute("aria-label", name)
    assert (page.get_attribute(".box.selected", "aria-expanded"), page.inner_text("#panel")) == (is_open, panel)


@pytest.mark.parametrize("path", ["layers.7.attn", "/layers.7/attn", "layers.7/attn/"])
def test_a_link_names_a_module_by_its_path(show, path):
    page = show(stack(30))
    page.evaluate("path => location.hash = `module=${path}`", path)
    expect(page.locator("#panel h2")).to_have_text("attn")
    expect(page.locator("#panel .steps .link").last).to_have_text("layers.7")


def test_a_link_finds_a_tensor_in_a_subgraph(show):
    page = show(parse(WITH_IF))
    page.evaluate("location.hash = 'tensor=q'")
    expect(page.locator(".box.selected")).to_contain_text("Neg")


@pytest.mark.parametrize("branch", ["then_branch", "else_branch"])
def test_a_double_click_on_a_branch_opens_that_one(show, branch):
    page = show(parse(WITH_IF))
    double_click(page.locator(".box.nested .line", has_text=branch))
    expect(page.locator("#trail b")).to_contain_text(branch)


def test_the_trail_returns_to_where_one_was(show):
    page = show(parse(WITH_IF))
    search(page, "If")
    page.keyboard.press("+")
    before = page.locator(".box.selected").bounding_box()
    page.click("text=Open else_branch")
    expect(page.locator(".box.node")).to_contain_text("Neg")
    page.click("#trail .link")
    assert page.locator(".box.selected").bounding_box() == before


def test_zooming_keeps_the_selection_in_view_and_goes_far_enough_out(show):
    page = show(stack(300))
    page.click("text=Open all")
    search(page, "layers.250/attn/Softmax")
    for key in "+++++" + "-" * 40:
        page.keyboard.press(key)
        assert is_within(page.locator(".box.selected"), page.locator("#viewport"))
    assert float(page.inner_text("#tools .zoom").rstrip("%")) < 1


def test_scrolling_never_leaves_the_graph(show):
    page = show(MODELS / "unet.onnx")
    page.mouse.move(800, 400)
    for x, y in [(9000, 0), (0, 400), (-20000, 0), (0, 90000), (0, -90000)]:
        page.mouse.wheel(x, y)
        seen = """() => { const v = document.getElementById("viewport").getBoundingClientRect();
            return [...document.querySelectorAll(".box")].map(x => x.getBoundingClientRect())
                .some(x => x.right > v.left && x.left < v.right && x.bottom > v.top && x.top < v.bottom); }"""
        page.evaluate("() => new Promise(requestAnimationFrame)")
        assert page.evaluate(seen)


def test_the_outline_and_the_minimap_lead_to_a_place(show):
    page = show(stack(30))
    page.click("text=Outline")
    page.get_by_role("treeitem", name="layers.0–29").click()
    page.get_by_role("treeitem", name="module layers.20,").click()
    expect(page.locator(".box.selected")).to_contain_text("layers.20")
    expect(page.locator(".box.input")).to_have_count(0)
    page.click("#minimap", position={"x": 60, "y": 7})
    expect(page.locator(".box.input")).to_be_in_viewport()


def test_the_keyboard_walks_the_graph(show):
    page = show(stack(30))
    for key in ["Home", "ArrowDown", "Enter", "ArrowDown", "ArrowDown"]:
        page.keyboard.press(key)
    active = page.get_attribute("#viewport", "aria-activedescendant")
    expect(page.locator(f"#{active}")).to_have_accessible_name("module layers.1, 5 nodes")
    for key in ["Backspace", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".box.selected.repeat")).to_have_attribute("aria-expanded", "false")


def test_tab_passes_every_part_and_each_stop_has_a_name(show):
    page = show(parse(WITH_IF))
    search(page, "If")
    page.focus(".skip")
    stop = """() => { const x = document.activeElement;
        const name = x.ariaLabel ?? x.labels?.[0]?.innerText ?? x.innerText;
        return [x.closest("header, aside, #tools, #viewport")?.id, name]; }"""
    parts = []
    while len(parts) < 100 and (found := page.evaluate(stop))[0] is not None:
        assert found[1]
        parts.append(found[0])
        page.keyboard.press("Tab")
    assert list(dict.fromkeys(parts)) == ["", "sidebar", "tools", "viewport", "panel"] and len(parts) < 100


def test_touch_pans_and_pinches(show, chromium_only):
    page = show(MODELS / "unet.onnx", width=390, height=800, has_touch=True, is_mobile=True)
    device, box = page.context.new_cdp_session(page), page.locator(".box.product").first

    def gesture(*moments):
        for at, points in enumerate([*moments, []]):
            kind = "touchStart" if at == 0 else "touchMove" if points else "touchEnd"
            touches = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
        page.evaluate("() => new Promise(requestAnimationFrame)")

    before = box.bounding_box()
    gesture([(40, 400)], [(40, 380)], [(40, 360)])
    assert box.bounding_box()["y"] == pytest.approx(before["y"] - 40, abs=1)
    gesture([(150, 220), (250, 220)], [(135, 220), (265, 220)], [(125, 220), (275, 220)])
    assert box.bounding_box()["width"] == pytest.approx(1.5 * before["width"], abs=2)
    expect(page.locator("#panel")).to_be_hidden()
