"""One test case: a model, and the sizes and reports to try it with."""

import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import onnx
from onnx import helper

from tools.truth.runtime import Array, Arrays

Sizes = dict[str, int]
Ranges = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class Case:
    model: onnx.ModelProto
    trials: list[Sizes]
    # Unless 0, picks which of the trials that run is also inferred with `--shape`.
    fixed: int = 0
    # What `check` is asked to prove.
    ranges: Ranges = field(default_factory=dict)


def size_names(model: onnx.ModelProto) -> list[str]:
    return sorted({dim.dim_param for x in model.graph.input for dim in x.type.tensor_type.shape.dim} - {""})


def feeds(model: onnx.ModelProto, sizes: Sizes) -> Arrays:
    """The same name and shape always get the same data, so that a finding survives shrinking."""
    arrays = {}
    for x in model.graph.input:
        declared = x.type.tensor_type
        shape = [sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in declared.shape.dim]
        start, count = (zlib.crc32(x.name.encode()) + sum(shape)) % 64, math.prod(shape)
        arrays[x.name] = noise(declared.elem_type).take(range(start, start + count), mode="wrap").reshape(shape)
    return arrays


@cache
def noise(dtype: int) -> Array:
    """Few distinct values with zeros among them, which gives NonZero and Unique something to do."""
    return np.random.default_rng(0).integers(0, 4, 1021).astype(helper.tensor_dtype_to_np_dtype(dtype))


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """The nodes, with those of their subgraphs."""
    for node in nodes:
        yield node
        if node.op_type in ("If", "Loop", "Scan"):
            for attribute in node.attribute:
                yield from all_nodes(attribute.g.node)


def assemble(
    opset: int,
    nodes: list[onnx.NodeProto],
    inputs: Iterable[onnx.ValueInfoProto],
    initializers: Iterable[onnx.TensorProto],
) -> onnx.ModelProto:
    """A model of these nodes with only the inputs and initializers they use. What no node reads is an output."""
    used = {name for node in all_nodes(nodes) for name in node.input}
    model = onnx.ModelProto(ir_version=10, opset_import=[helper.make_opsetid("", opset)])
    model.graph.name = "case"
    model.graph.node.extend(nodes)
    model.graph.input.extend(x for x in inputs if x.name in used)
    model.graph.initializer.extend(x for x in initializers if x.name in used)
    model.graph.output.extend(onnx.ValueInfoProto(name=y) for node in nodes for y in node.output if y not in used)
    return model


def with_nodes(model: onnx.ModelProto, nodes: list[onnx.NodeProto]) -> onnx.ModelProto:
    return assemble(model.opset_import[0].version, nodes, model.graph.input, model.graph.initializer)
