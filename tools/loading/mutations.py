"""Small changes to a model, of the kinds that exporters and editing scripts make by mistake."""

import random
from collections.abc import Callable, Iterator
from typing import Any

import onnx
from onnx import helper, numpy_helper

DTYPES = [*range(1, 14), 16, 17, 22]
STRAY_NAMES = ["axes", "axis", "keepdims", "mode", "split", "broadcast", "consumed_inputs", "saturate", "foo"]
VALUES: list[Any] = [1, 1.5, "text", [0], [1.0], ["text"], helper.make_tensor("", 1, [1], [1.0])]


class Editor:
    """Picks parts of a model. Where there is none of a kind, it raises IndexError."""

    def __init__(self, rng: random.Random, model: onnx.ModelProto) -> None:
        self.rng, self.model = rng, model
        self.bodies = [inner for body in (model.graph, *model.functions) for inner in nested(body)]
        self.graphs = [body for body in self.bodies if isinstance(body, onnx.GraphProto)]

    def node(self, has: str = "output") -> Any:
        return self.rng.choice([node for body in self.bodies for node in body.node if getattr(node, has)])

    def attribute(self) -> Any:
        return self.rng.choice(self.node("attribute").attribute)

    def declaration(self, *fields: str) -> Any:
        return self.rng.choice([x for graph in self.graphs for field in fields for x in getattr(graph, field)])

    def tensors(self) -> list[Any]:
        attributes = [x for body in self.bodies for node in body.node for x in node.attribute if x.HasField("t")]
        return [x for graph in self.graphs for x in graph.initializer] + [x.t for x in attributes]

    def tensor(self) -> Any:
        return self.rng.choice(self.tensors())

    def forget_results(self) -> None:
        """Removes the types of outputs and inner tensors, so that a change is not refused for those alone."""
        for graph in self.graphs:
            graph.ClearField("value_info")
            for output in graph.output:
                output.ClearField("type")

    def imports(self) -> Any:
        return self.rng.choice([self.model, *self.model.functions]).opset_import

    def drop(self, items: Any) -> None:
        del items[self.rng.choice(range(len(items)))]


def nested(body: Any) -> Iterator[Any]:
    yield body
    for attribute in [x for node in body.node for x in node.attribute if x.HasField("g")]:
        yield from nested(attribute.g)


Mutation = Callable[[Editor], None]
# Each is listed as often as it is to be drawn.
MUTATIONS: list[Mutation] = []


def weight(times: int) -> Callable[[Mutation], Mutation]:
    def register(mutation: Mutation) -> Mutation:
        MUTATIONS.extend([mutation] * times)
        return mutation

    return register


@weight(1)
def nothing(e: Editor) -> None:
    pass


@weight(8)
def other_opset(e: Editor) -> None:
    version = e.rng.randint(1, 29)
    for owner in (e.model, *e.model.functions):
        owner.opset_import[0].version = version


@weight(2)
def other_import(e: Editor) -> None:
    imports = e.imports()
    if e.rng.random() < 0.5:
        e.drop(imports)
    else:
        e.rng.choice(imports).version = e.rng.randint(0, 31)


@weight(1)
def other_ir_version(e: Editor) -> None:
    e.model.ir_version = e.rng.choice([*range(17), 99])
    if e.rng.random() < 0.1:
        e.model.ClearField("ir_version")


@weight(1)
def other_domain(e: Editor) -> None:
    e.node().domain = e.rng.choice(["com.acme", "com.microsoft", "ai.onnx", "ai.onnx.ml"])


@weight(2)
def other_operator(e: Editor) -> None:
    e.node().op_type = e.rng.choice(sorted(x.name for x in onnx.defs.get_all_schemas() if not x.domain))


@weight(3)
def stray_attribute(e: Editor) -> None:
    e.node().attribute.append(helper.make_attribute(e.rng.choice(STRAY_NAMES), e.rng.choice(VALUES)))


@weight(3)
def retyped_attribute(e: Editor) -> None:
    attribute = e.attribute()
    attribute.CopyFrom(helper.make_attribute(attribute.name, e.rng.choice(VALUES)))


@weight(3)
def other_attribute_value(e: Editor) -> None:
    attribute = e.attribute()
    if attribute.type == attribute.INT:
        attribute.i = e.rng.choice([-9, -1, 0, 1, 2, 9, 99])
    elif attribute.type == attribute.STRING:
        attribute.s = b"other"
    elif e.rng.random() < 0.5:
        e.drop(attribute.ints)
    else:
        attribute.ints.append(attribute.ints[-1])


@weight(2)
def other_input_size(e: Editor) -> None:
    e.rng.choice(e.rng.choice(e.model.graph.input).type.tensor_type.shape.dim).dim_value = e.rng.randint(1, 5)


@weight(2)
def other_stored_integer(e: Editor) -> None:
    tensor = e.tensor()
    numbers = numpy_helper.to_array(tensor).copy()
    places = range(numbers.size if tensor.data_type == tensor.INT64 else 0)
    numbers.flat[e.rng.choice(places)] = e.rng.choice([-9, -1, 0, 1, 2, 3, 9])
    tensor.CopyFrom(numpy_helper.from_array(numbers, tensor.name))


@weight(2)
def dropped_attribute(e: Editor) -> None:
    e.drop(e.node("attribute").attribute)


@weight(1)
def malformed_attribute(e: Editor) -> None:
    node = e.node("attribute")
    attribute = e.rng.choice(node.attribute)
    match e.rng.randrange(4):
        case 0:
            node.attribute.append(attribute)
        case 1:
            attribute.ClearField(e.rng.choice(["type", "name"]))
        case 2:
            attribute.type = e.rng.randint(1, 8)
        case _:
            attribute.f = 1.0


@weight(6)
def other_dtype_throughout(e: Editor) -> None:
    old, new = e.declaration("input", "output").type.tensor_type.elem_type, e.rng.choice(DTYPES)
    for x in [x for graph in e.graphs for x in (*graph.input, *graph.output, *graph.value_info)]:
        if x.type.HasField("tensor_type") and x.type.tensor_type.elem_type == old:
            x.type.tensor_type.elem_type = new


@weight(5)
def other_declared_dtype(e: Editor) -> None:
    e.declaration("input", "output", "value_info").type.tensor_type.elem_type = e.rng.choice(DTYPES)


@weight(1)
def stripped_declaration(e: Editor) -> None:
    x = e.declaration("input", "output", "value_info")
    owner, field = e.rng.choice([(x, "type"), (x.type.tensor_type, "elem_type"), (x.type.tensor_type, "shape")])
    owner.ClearField(field)


@weight(4)
def other_operand_count(e: Editor) -> None:
    node = e.node("input")
    side, extra = e.rng.choice([(node.input, node.input[0]), (node.output, "extra")])
    match e.rng.randrange(4):
        case 0:
            e.drop(side)
        case 1:
            side[e.rng.choice(range(len(side)))] = ""
        case _:
            side.append(e.rng.choice([extra, extra, ""]))


@weight(2)
def shared_node_name(e: Editor) -> None:
    e.node().name = e.node().name


@weight(2)
def rewired(e: Editor) -> None:
    node, name = e.node("input"), e.rng.choice([*e.node("input").input, *e.node().output, "undefined"])
    side = e.rng.choice([node.input, node.output])
    side[e.rng.choice(range(len(side)))] = name


@weight(1)
def reordered(e: Editor) -> None:
    e.rng.choice([body for body in e.bodies if len(body.node) > 1]).node.reverse()


@weight(1)
def repeated_entry(e: Editor) -> None:
    lists = [x for graph in e.graphs for x in (graph.input, graph.output, graph.initializer, graph.node)]
    items = e.rng.choice([x for x in (*lists, e.model.functions) if x])
    items.append(e.rng.choice(items))


@weight(1)
def unnamed_graph(e: Editor) -> None:
    e.rng.choice(e.graphs).name = ""


@weight(3)
def malformed_tensor(e: Editor) -> None:
    tensor = e.tensor()
    match e.rng.randrange(5):
        case 0:
            tensor.raw_data = tensor.raw_data[:-1]
        case 1:
            tensor.raw_data += bytes(8)
        case 2:
            tensor.data_type = e.rng.choice([0, *DTYPES])
        case 3:
            tensor.dims.append(e.rng.choice([-1, 0, 2]))
        case _:
            tensor.ClearField(e.rng.choice(["raw_data", "name"]))


def mutate(rng: random.Random, model: onnx.ModelProto, mutations: list[Mutation]) -> str:
    """Changes the model by one of the mutations, and returns its name."""
    while True:
        mutation = rng.choice(mutations)
        try:
            mutation(Editor(rng, model))
        except IndexError:
            continue
        return mutation.__name__
