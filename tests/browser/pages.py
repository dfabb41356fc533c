"""Models for the page's tests, and steps that many of them take."""

import itertools
from pathlib import Path

import onnx
from playwright.sync_api import Locator

MODELS = Path(__file__).parents[2] / "fixtures" / "models"
HEADER = '<ir_version: 10, opset_import: ["": 21, "acme": 1]>'
BRANCHES = "then_branch = a() => (p) { p = Relu(x) }, else_branch = b() => (q) { q = Neg(x) }"
WITH_IF = f"g(float[n] x, bool c) => (y) {{ t = Tanh(x) y = If <{BRANCHES}> (c) }}"
# Both nodes are called Add#0.
TWINS = """g(int16[2] a, uint16[2] b, bool c) => (float[2] y) { y = If <
    then_branch = t() => (float[2] p) { r = Add(a, a) p = Cast <to = 1> (r) },
    else_branch = e() => (float[2] q) { s = Add(b, b) q = Cast <to = 1> (s) }> (c) }"""


def parse(graph):
    return onnx.parser.parse_model(HEADER + graph)


def stack(layers, named=True, broken=None):
    """Residual layers of five nodes. The layer `broken` adds a tensor of the wrong size."""
    steps = []
    for at in range(layers):
        bias = "odd" if at == broken else "bias"
        steps += [
            (f"{at}/attn/MatMul", f"a{at} = MatMul(x{at}, w)"),
            (f"{at}/attn/Softmax", f"b{at} = Softmax(a{at})"),
            (f"{at}/mlp/Add", f"c{at} = Add(b{at}, {bias})"),
            (f"{at}/mlp/Relu", f"d{at} = Relu(c{at})"),
            (f"{at}/Add", f"x{at + 1} = Add(x{at}, d{at})"),
        ]
    weights = "<float[2, 2] w = {1, 2, 3, 4}, float[2] bias = {1, 2}, float[3] odd = {1, 2, 3}>"
    body = "\n".join(text for _, text in steps)
    model = parse(f"g(float[n, 2] x0) => (float[?, ?] x{layers}) {weights} {{ {body} }}")
    for node, (name, _) in zip(model.graph.node, steps, strict=True):
        node.name = f"/layers.{name}" if named else ""
    return model


def search(page, text):
    page.fill("#search", text)
    page.keyboard.press("Enter")


def type_sizes(page, **sizes):
    for name, size in sizes.items():
        page.fill(f"input[name={name}]:visible", str(size))


def double_click(element: Locator) -> None:
    """Playwright's clicks reach Firefox one by one, so there the second is made by a script, at the same point."""
    page = element.page
    if page.context.browser.browser_type.name != "firefox":
        element.dblclick()
        return
    page.evaluate("addEventListener('click', event => (window.first = event), { capture: true, once: true })")
    element.click()
    page.evaluate("""() => document.elementFromPoint(first.clientX, first.clientY)
        .dispatchEvent(new MouseEvent("click", { detail: 2, bubbles: true }))""")


def has_focus(page, selector):
    return page.evaluate("selector => document.activeElement.closest(selector) !== null", selector)


def is_within(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    return all(
        b[at] - 1 <= a[at] and a[at] + a[size] <= b[at] + b[size] + 1 for at, size in (("x", "width"), ("y", "height"))
    )


def any_overlap(elements):
    boxes = elements.evaluate_all("all => all.map(x => x.getBoundingClientRect().toJSON())")
    sides = (("left", "right"), ("top", "bottom"))
    return any(
        all(max(a[start], b[start]) < min(a[end], b[end]) for start, end in sides)
        for a, b in itertools.combinations(boxes, 2)
    )
