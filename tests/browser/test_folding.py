"""A large graph is folded into modules and repeats."""
# ruff: noqa: RUF001 (the page has these signs)

import random

import onnx
import pytest
from pages import MODELS, any_overlap, double_click, is_within, parse, search, stack
from playwright.sync_api import expect


@pytest.mark.parametrize("model", [MODELS / "bert.onnx", MODELS / "gpt2.onnx", stack(300), stack(300, named=False)])
def test_a_large_model_opens_as_an_overview_that_fits(show, model):
    page = show(model)
    expect(page.locator(".box.input").first).to_be_visible()
    expect(page.locator(".box.output").first).to_be_visible()
    assert all(is_within(box, page.locator("#viewport")) for box in page.locator(".box").all())
    assert int(page.inner_text("#tools .zoom").rstrip("%")) >= 60


def test_repeated_layers_are_one_box_with_its_shapes(show):
    page = show(stack(30))
    expect(page.locator(".box.repeat .heading")).to_have_text("+layers.0–29×30")
    expect(page.locator(".box.repeat .label")).to_have_text("float32[n, 2]")
    double_click(page.locator(".box.repeat .line").first)
    expect(page.locator(".box.module").first).to_contain_text("layers.0")


def test_layers_without_names_are_found_by_their_operators(show):
    expect(show(stack(30, named=False)).locator(".box.repeat .caption")).to_have_text("×30")


def test_the_exporters_metadata_gives_modules(show):
    model = stack(10, named=False)
    for at, node in enumerate(model.graph.node):
        namespace = f": m.Net/blocks.{at // 5}: m.Block/add: aten.add"
        onnx.helper.set_metadata_props(node, {"namespace": namespace})
    expect(show(model).locator(".box.repeat .heading")).to_have_text("+blocks.0–9Block ×10")


def masked_layers():
    """As PyTorch's newer exporter writes them: no names, and the mask is made inside the first layer."""
    steps = ["x0 = Gather(table, ids)"]
    for at in range(2):
        steps.append(f"a{at}_0 = MatMul(x{at}, w{at})")
        steps += ["b = Cast <to = 1> (mask)", "shared = Neg(b)"] if at == 0 else []
        steps.append(f"a{at}_1 = Add(a{at}_0, shared)")
        ops = random.Random(0).choices(["Softmax", "Relu", "Exp", "Tanh", "Abs", "Erf", "Sin", "Cos"], k=19)
        steps += [f"a{at}_{step + 2} = {op}(a{at}_{step + 1})" for step, op in enumerate(ops)]
        steps.append(f"x{at + 1} = Add(x{at}, a{at}_{len(ops) + 1})")
    weights = ", ".join(f"float[2, 2] {name} = {{1, 2, 3, 4}}" for name in ("table", "w0", "w1"))
    return parse(f"g(int64[n] ids, bool[n, 2] mask) => (float[?, ?] x2) <{weights}> {{ {' '.join(steps)} }}")


def test_layers_are_found_although_the_first_makes_what_all_share(show):
    expect(show(masked_layers()).locator(".box.repeat .heading")).to_have_text("+block 1–2×2")


def test_layers_without_names_get_those_of_their_weights(show):
    model = masked_layers()
    for at, node in enumerate(node for node in model.graph.node if node.op_type == "MatMul"):
        node.input[1] = model.graph.initializer[at + 1].name = f"model.layers.{at}.q_proj.weight"
    expect(show(model).locator(".box.repeat .heading")).to_have_text("+layers.0–1×2")


def test_metadata_gives_the_layers_inside_a_wrapper_and_among_nodes_without_any(show):
    model = stack(12)
    for at, node in enumerate(model.graph.node):
        layer, *inner, _ = node.name.strip("/").split("/")
        modules = ["", "model", f"model.{layer}", *(f"model.{layer}.{name}" for name in inner)]
        namespace = "".join(f"{name}: m.Module/" for name in modules) + f"op_{at}: aten.op.default"
        node.name = f"node_{node.op_type}_{at}"
        if node.op_type != "Softmax":
            onnx.helper.set_metadata_props(node, {"namespace": namespace})
    expect(show(model).locator(".box.repeat .heading b")).to_have_text("+model/layers.0–11")


def test_an_error_is_marked_on_the_module_that_holds_it(show):
    page = show(stack(30, broken=7))
    expect(page.locator(".box.repeat.error .badge")).to_have_text("1 error")
    page.click("#sidebar .card.error .link")
    expect(page.locator(".box.selected.error")).to_have_attribute("title", "/layers.7/mlp/Add")


def test_a_module_that_is_left_and_entered_again_is_split(show):
    model = parse("g(float[n] x) => (float[?] y) { a = Relu(x) b = Neg(a) c = Abs(b) d = Exp(c) y = Add(d, a) }")
    for node, module in zip(model.graph.node, "aabaa", strict=True):
        node.name = f"/{module}/{node.op_type}"
    expect(show(model).locator(".box.module > .heading b")).to_have_text(["−a (1 of 2)", "−a (2 of 2)"])


def test_shape_arithmetic_is_hidden_until_asked_for(show):
    page = show(parse("g(float[n, 4] x) => (y) { s = Shape(x) r = Relu(x) y = Reshape(r, s) }"))
    expect(page.locator(".box.node")).to_have_count(2)
    page.check("#unfold")
    expect(page.locator(".box.node")).to_have_count(3)


@pytest.mark.parametrize("name", ["gpt2", "unet"])
def test_boxes_and_labels_do_not_overlap(show, name):
    page = show(MODELS / f"{name}.onnx")
    page.keyboard.press("0")
    for tool in page.locator("#tools :text('Open all'):visible, #unfold:visible").all():
        tool.click()
    page.click("#tools :text('Fit')")
    boxes = page.locator(".box.closed, .label")
    assert boxes.count() > 50 and not any_overlap(boxes)


def test_a_long_label_is_shown_whole(show):
    names = [f"a_rather_long_name_of_axis_{at}" for at in range(5)]
    page = show(parse(f"g(float[{', '.join(names)}] x) => (y) {{ y = Relu(x) }}"))
    search(page, "Relu")
    label = page.locator(".box.node .label")
    expect(label).to_have_text(f"[{', '.join(names)}]")
    assert label.evaluate("x => x.scrollWidth <= x.clientWidth") and is_within(label, page.locator("#viewport"))
