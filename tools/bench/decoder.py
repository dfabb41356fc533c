"""A Llama-like decoder with a key-value cache, in the verbose form that tracing exporters write."""

import numpy as np
from onnx import GraphProto, TensorProto, helper, numpy_helper

from tools.bench.graphs import tensor

HEADS, HEAD = 4, 16
WIDTH = HEADS * HEAD
END = 2**63 - 1


class Layer:
    """Adds nodes to a graph, under names as long as an exporter's."""

    def __init__(self, graph: GraphProto, number: int) -> None:
        self.graph, self.number = graph, number

    def node(self, op: str, *inputs: str, output: str = "", **attributes: int | list[int] | TensorProto) -> str:
        name = f"/model/layers.{self.number}/self_attn/{op}_{len(self.graph.node)}"
        node = helper.make_node(op, inputs, [output or f"{name}_output_0"], name)
        node.attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        self.graph.node.append(node)
        return str(node.output[0])

    def constant(self, value: float | list[int]) -> str:
        dtype = np.float32 if isinstance(value, float) else np.int64
        return self.node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, *shape: int) -> str:
        """Its data is in a file that is absent."""
        name = f"model.layers.{self.number}.weight_{len(self.graph.initializer)}"
        weight = self.graph.initializer.add(name=name, dims=shape, data_type=TensorProto.FLOAT)
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="absent.data")
        return name

    def size(self, x: str, axis: int) -> str:
        picked = self.node("Gather", self.node("Shape", x), self.constant(axis), axis=0)
        return self.node("Unsqueeze", picked, self.constant([0]))

    def reshape(self, x: str, like: str, *last: int) -> str:
        sizes = [self.size(like, 0), self.size(like, 1), *(self.constant([size]) for size in last)]
        return self.node("Reshape", x, self.node("Concat", *sizes, axis=0))

    def cut(self, x: str, start: str, end: str, axis: int) -> str:
        return self.node("Slice", x, start, end, self.constant([axis]), self.constant([1]))

    def normalize(self, x: str) -> str:
        mean = self.node("ReduceMean", self.node("Pow", x, self.constant(2.0)), axes=[-1])
        root = self.node("Sqrt", self.node("Add", mean, self.constant(1e-6)))
        return self.node("Mul", self.weight(WIDTH), self.node("Mul", x, self.node("Div", self.constant(1.0), root)))

    def heads(self, x: str) -> str:
        projected = self.node("MatMul", x, self.weight(WIDTH, WIDTH))
        return self.node("Transpose", self.reshape(projected, x, HEADS, HEAD), perm=[0, 2, 1, 3])

    def rotate(self, x: str) -> str:
        first, second = (self.node("Div", self.size(x, 3), self.constant([2])) for _ in range(2))
        halves = self.cut(x, self.constant([0]), first, 3), self.cut(x, second, self.constant([END]), 3)
        turned = self.node("Concat", self.node("Neg", halves[1]), halves[0], axis=-1)
        return self.node("Add", self.node("Mul", x, "cos"), self.node("Mul", turned, "sin"))

    def cache(self, x: str, kind: str) -> str:
        past, present = f"past_key_values.{self.number}.{kind}", f"present.{self.number}.{kind}"
        self.graph.input.append(tensor(past, ["batch", HEADS, "past", HEAD]))
        self.graph.output.append(tensor(present, ["batch", HEADS, None, HEAD]))
        return self.node("Concat", past, x, output=present, axis=2)

    def add_to(self, x: str) -> str:
        normal = self.normalize(x)
        query, key = self.rotate(self.heads(normal)), self.cache(self.rotate(self.heads(normal)), "key")
        scores = self.node("MatMul", query, self.node("Transpose", key, perm=[0, 1, 3, 2]))
        scaled = self.node("Mul", scores, self.constant(0.25))
        shares = self.node("Softmax", scaled, axis=-1)
        mixed = self.node("MatMul", shares, self.cache(self.heads(normal), "value"))
        joined = self.reshape(self.node("Transpose", mixed, perm=[0, 2, 1, 3]), x, -1)
        x = self.node("Add", x, self.node("MatMul", joined, self.weight(WIDTH, WIDTH)))
        normal = self.normalize(x)
        gate, up = (self.node("MatMul", normal, self.weight(WIDTH, 4 * WIDTH)) for _ in range(2))
        gated = self.node("Mul", self.node("Mul", gate, self.node("Sigmoid", gate)), up)
        return self.node("Add", x, self.node("MatMul", gated, self.weight(4 * WIDTH, WIDTH)))


def decoder(layers: int) -> GraphProto:
    graph = GraphProto(name="decoder", input=[tensor("embedded", ["batch", "tokens", WIDTH])])
    graph.input.extend(tensor(name, ["batch", 1, "tokens", HEAD]) for name in ("cos", "sin"))
    x = "embedded"
    for number in range(layers):
        x = Layer(graph, number).add_to(x)
    graph.output.append(tensor(x, ["batch", "tokens", WIDTH]))
    return graph
