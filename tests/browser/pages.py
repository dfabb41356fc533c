"""Models for the page's tests, and steps that many of them take."""

import itertools
from pathlib import Path

import onnx

MODELS = Path(__file__).parents[2] / "fixtures" / "models"
HEADER = '<ir_version: 10, opset_import: ["": 21, "acme": 1]>'
BRANCHES = "then_branch = a() => (p) { p = Relu(x) }, else_branch = b() => (q) { q = Neg(x) }"
WITH_IF = f"g(float[n] x, bool c) => (y) {{ t = Tanh(x) y = If <{BRANCHES}> (c) }}"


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
