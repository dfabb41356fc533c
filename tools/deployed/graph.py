"""A small graph with its inputs, and the target that it is to be converted for."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tools.truth.runtime import Array, Arrays

Dims = Sequence[int | str]
# Makes an input's elements from its shape and the sizes of the run.
Fill = Callable[[list[int], dict[str, int]], Any]


@dataclass
class Graph:
    random: random.Random
    opset: int
    # Without it, each named size is a number.
    is_dynamic: bool
    sizes: dict[str, int]
    # What the target refuses: operators, tensors past a limit, and nodes that break a condition.
    lacking: list[str] = field(default_factory=list)
    limit: str = ""
    condition: str = ""
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    weights: list[onnx.TensorProto] = field(default_factory=list)
    inputs: list[tuple[str, Any, Dims, Fill]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.numbers = np.random.default_rng(self.random.getrandbits(32))

    def one_of(self, *options: Any) -> Any:
        return self.random.choice(options)

    def maybe(self, value: Any) -> Any:
        return self.one_of(value, None)

    def input(self, dims: Dims, dtype: Any = np.float32, fill: Fill | None = None) -> str:
        name = f"x{len(self.inputs)}"
        self.inputs.append((name, np.dtype(dtype), dims, fill or (lambda shape, _: self.noise(shape, dtype))))
        return name

    def noise(self, shape: Sequence[int], dtype: Any = np.float32) -> Array:
        if np.dtype(dtype).kind == "f":
            return np.asarray(self.numbers.standard_normal(shape), dtype)
        return np.asarray(self.numbers.integers(0, 2 if dtype is bool else 9, shape), dtype)

    def const(self, value: Any, dtype: Any = np.int64) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(value, dtype), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def weight(self, *shape: int) -> str:
        return self.const(self.noise(shape), np.float32)

    def op(self, operator: str, *inputs: str | None, **attributes: Any) -> str:
        return self.ops(operator, "y", *inputs, **attributes)[0]

    def ops(self, operator: str, outputs: str, *inputs: str | None, **attributes: Any) -> list[str]:
        """`outputs` has a `y` for each output, or a `_` if it is left out. An attribute of `None` is left out."""
        domain, _, name = operator.rpartition("::")
        made = [f"t{len(self.nodes)}_{at}" if mark == "y" else "" for at, mark in enumerate(outputs)]
        given = [x or "" for x in inputs]
        while given and not given[-1]:
            given.pop()
        self.nodes.append(helper.make_node(name, given, made, domain=domain, **attributes))
        return made

    def model(self) -> onnx.ModelProto:
        """What no node reads is an output."""
        read = {name for node in self.nodes for name in node.input}
        inputs = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(dtype), dims if self.is_dynamic else shape(dims, self.sizes)
            )
            for name, dtype, dims, _ in self.inputs
            if name in read
        ]
        outputs = [onnx.ValueInfoProto(name=y) for node in self.nodes for y in node.output if y and y not in read]
        graph = helper.make_graph(self.nodes, "case", inputs, outputs, [x for x in self.weights if x.name in read])
        imports = [helper.make_opsetid("", self.opset)]
        imports += [helper.make_opsetid(domain, 1) for domain in sorted({x.domain for x in self.nodes} - {""})]
        return helper.make_model(graph, ir_version=10, opset_imports=imports)

    def feed(self, sizes: dict[str, int]) -> Arrays:
        read = {name for node in self.nodes for name in node.input}
        given = (x for x in self.inputs if x[0] in read)
        return {name: np.asarray(fill(shape(dims, sizes), sizes), dtype) for name, dtype, dims, fill in given}


def shape(dims: Dims, sizes: dict[str, int]) -> list[int]:
    return [sizes[dim] if isinstance(dim, str) else dim for dim in dims]
