"""Builds a graph with a batch `a`, positions `b` and a mask, with random choices."""

import random
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BATCH, TOKENS, MASK = "a", "b", "mask"
WIDTH = 4
END = 2**62


class Graph:
    """Each step takes a tensor of the shape [a, b, WIDTH] and gives another."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.earlier = ["x"]
        self.named = 0

    def fresh(self) -> str:
        self.named += 1
        return f"t{self.named}"

    def name(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(array.astype("f") if array.dtype.kind == "f" else array, name))
        return name

    def results(self, count: int, op: str, *operands: Any, **attributes: Any) -> list[str]:
        names = [self.fresh() for _ in range(count)]
        self.nodes.append(helper.make_node(op, [self.name(x) for x in operands], names, **attributes))
        return names

    def __call__(self, op: str, *operands: Any, **attributes: Any) -> str:
        return self.results(1, op, *operands, **attributes)[0]

    def pick(self, *choices: Any) -> Any:
        return self.rng.choice(choices)

    def weight(self, *shape: int) -> Any:
        return np.random.default_rng(self.rng.getrandbits(32)).standard_normal(shape) / 2

    def size(self, axis: int) -> str:
        return self("Gather", self("Shape", "x"), axis)

    def count(self, axis: int, *new_axes: int) -> str:
        return self("Unsqueeze", self("Range", 0, self.size(axis), 1), list(new_axes))

    def lengths(self) -> str:
        return self("ReduceSum", MASK, [1], keepdims=0)

    def mask(self, axis: int, dtype: int = TensorProto.BOOL) -> str:
        """The mask with a new axis, made in one of the ways that exports have."""
        way = self.rng.randrange(12)
        mask = MASK
        if way == 0:
            mask = self("Less", self.count(1, 0), self("Unsqueeze", self.lengths(), [1]))
        elif way == 1:
            flat = self("Add", self("Mul", self.count(0, 1), self.size(1)), self.count(1, 0))
            mask = self("Gather", self("Reshape", MASK, [-1]), flat)
        elif way == 2:
            counts = [self("Expand", self.count(at, 1 - at), self("Shape", MASK)) for at in (0, 1)]
            mask = self("GatherND", MASK, self("Concat", *(self("Unsqueeze", x, [2]) for x in counts), axis=2))
        elif way == 3:
            comparison, number = self.pick(("Equal", 1), ("Greater", 0), ("GreaterOrEqual", 1), ("Equal", 0))
            mask = self(comparison, MASK, number)
        return self("Unsqueeze", self("Cast", mask, to=dtype), [axis])

    def swap(self, h: str) -> str:
        return self("Transpose", h, perm=[0, 2, 1])

    def sizes(self, *sizes: int | str) -> str:
        """A list of numbers and of the scalars that `size` gives."""
        return self("Concat", *(self("Unsqueeze", size, [0]) for size in sizes), axis=0)

    def coordinates(self, shape: str, *columns: str) -> str:
        return self("Concat", *(self("Unsqueeze", self("Expand", x, shape), [-1]) for x in columns), axis=-1)

    def subgraph(self, inputs: Mapping[str, int], build: Callable[[], list[str]]) -> onnx.GraphProto:
        """`inputs` has the dtypes by name, and `build` gives the outputs."""
        outer, earlier = self.nodes, list(self.earlier)
        self.nodes = []
        outputs = [onnx.ValueInfoProto(name=self("Identity", name)) for name in build()]
        declared = [
            helper.make_tensor_value_info(x, t, None if t == TensorProto.FLOAT else []) for x, t in inputs.items()
        ]
        graph = helper.make_graph(self.nodes, "body", declared, outputs)
        self.nodes, self.earlier = outer, earlier
        return graph


def blank(g: Graph, h: str) -> str:
    if g.pick(True, False):
        return g("Mul", h, g.mask(2, TensorProto.FLOAT))
    return g("Where", g.mask(2), h, g.pick(0.0, 0.0, 0.0, 1.0, -1e4))


def maybe_blank(g: Graph, h: str) -> str:
    return blank(g, h) if g.pick(True, True, False) else h
