"""Random static graphs with a batch, made from the differential fuzzer's recipes."""

import itertools
import random
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper

from tools.differential.builder import FLOAT, Builder
from tools.differential.case import Sizes, all_nodes, assemble, with_nodes
from tools.differential.generate import MAX_NODES, OPSETS
from tools.differential.operands import new_input
from tools.differential.recipes import grow
from tools.freed import recipes  # noqa: F401
from tools.truth.runtime import Arrays

BATCH = "a"
# Here some operators do not broadcast, and Expand is missing or new.
OLD_OPSETS = (7, 7, 8)


@dataclass(frozen=True)
class Graph:
    model: onnx.ModelProto
    # The inputs that have the batch, and where.
    axes: dict[str, int]
    # The batch that the model is made for.
    count: int
    # For the sizes that stay dynamic, if any.
    sizes: Sizes

    def flags(self) -> list[str]:
        return [f"--axis={name}:{axis}=batch" for name, axis in self.axes.items()]

    def samples(self, rng: np.random.Generator, number: int) -> list[Arrays]:
        """Feeds of one sample each, which agree on the inputs without a batch."""

        def draw(x: onnx.ValueInfoProto) -> np.typing.NDArray[np.generic]:
            declared = x.type.tensor_type
            shape = [self.sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in declared.shape.dim]
            shape = [1 if axis == self.axes.get(x.name) else size for axis, size in enumerate(shape)]
            return np.asarray(rng.integers(0, 4, shape)).astype(helper.tensor_dtype_to_np_dtype(declared.elem_type))

        shared = {x.name: draw(x) for x in self.model.graph.input}
        return [
            shared | {x.name: draw(x) for x in self.model.graph.input if x.name in self.axes} for _ in range(number)
        ]

    def batch(self, samples: list[Arrays]) -> Arrays:
        return samples[0] | {name: np.concatenate([x[name] for x in samples], axis) for name, axis in self.axes.items()}

    def without(self, names: set[str]) -> "Graph":
        """The graph without these nodes, and without all that comes after them."""
        kept: list[onnx.NodeProto] = []
        gone: set[str] = set()
        for node in self.model.graph.node:
            if any(inner.name in names or gone & set(inner.input) for inner in all_nodes([node])):
                gone.update(node.output)
            else:
                kept.append(node)
        model = with_nodes(self.model, kept)
        return replace(
            self, model=model, axes={x.name: self.axes[x.name] for x in model.graph.input if x.name in self.axes}
        )


def generate(seed: str) -> Graph:
    """Three in four have a batch of one. One in five keeps its other sizes dynamic."""
    rng = random.Random(seed)
    sizes = {BATCH: rng.choice((1, 1, 1, 1, 1, 1, 2, 3)), "b": rng.randint(2, 6), "c": rng.randint(2, 6)}
    g = Builder(rng, rng.choice((*OLD_OPSETS, *OPSETS)), sizes, itertools.count())
    dims: list[int | str] = [g.one_of("b", "c", 1, 2, 3, 4) for _ in range(rng.randint(0, 3))]
    dims.insert(rng.randint(0, len(dims)) if g.chance(0.2) else 0, BATCH)
    g.pool.append(g.input(FLOAT, dims))
    if g.chance(0.4):
        g.pool.insert(0, new_input(g, rng.randint(0, 4)))
    wanted = rng.randint(1, MAX_NODES)
    while len(g.nodes) < wanted:
        grow(g)
    model, is_dynamic = assemble(g.opset, g.nodes[:MAX_NODES], g.inputs, g.initializers), g.chance(0.2)
    axes: dict[str, int] = {}
    for x in model.graph.input:
        for axis, dim in enumerate(x.type.tensor_type.shape.dim):
            if dim.dim_param == BATCH:
                axes.setdefault(x.name, axis)
            if dim.dim_param == BATCH or (dim.dim_param and not is_dynamic):
                dim.dim_value = sizes[dim.dim_param]
    return Graph(model, axes, sizes[BATCH], sizes)
