"""Adds nodes that make ONNX Runtime fail where it would run what the specification forbids, also in subgraphs."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tools.truth.runtime import attributes

# The names of the added nodes start with this.
GUARD = "guard_"


def add_guards(graph: onnx.GraphProto) -> None:
    for node in list(graph.node):
        for attribute in node.attribute:
            if attribute.HasField("g"):
                add_guards(attribute.g)
        if node.op_type == "Concat":
            Guard(graph, node).concat()
        if node.op_type == "Reshape" and attributes(node).get("allowzero"):
            Guard(graph, node).reshape()


class Guard:
    def __init__(self, graph: onnx.GraphProto, node: onnx.NodeProto) -> None:
        self.graph, self.node = graph, node

    def add(self, op: str, *inputs: str, **settings: Any) -> str:
        name = f"{GUARD}{self.node.output[0]}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op, inputs, [name], name, **settings))
        return name

    def constant(self, value: int) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array([value], np.int64)))

    def concat(self) -> None:
        """Joins parts that are larger by 1 on every axis, and so are never empty."""
        shapes = [self.add("Add", self.add("Shape", part), self.constant(1)) for part in self.node.input]
        self.add("Concat", *(self.add("ConstantOfShape", shape) for shape in shapes), **attributes(self.node))

    def reshape(self) -> None:
        """Reads past the end of a list if the target has both a 0 and a -1."""
        target, zero = self.node.input[1], self.constant(0)
        has_zero = self.add("Equal", self.add("ReduceMin", self.add("Abs", target)), zero)
        has_both = self.add("And", has_zero, self.add("Less", self.add("ReduceMin", target), zero))
        self.add("Gather", zero, self.add("Cast", has_both, to=onnx.TensorProto.INT64))
