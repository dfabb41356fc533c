"""Replays a run's view operators in NumPy to learn each tensor's strides and offset."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import onnx

from tools.truth.runtime import Array, Arrays, attributes

RESHAPES = frozenset({"Reshape", "Flatten"})
VIEWS = RESHAPES | {"Identity", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Slice", "Split"}


@dataclass(frozen=True, slots=True)
class Layout:
    strides: tuple[int, ...]
    offset: int = 0
    view_of: str | None = None


def row_major(shape: tuple[int, ...]) -> Layout:
    strides, count = [], 1
    for size in reversed(shape):
        strides.append(count)
        count *= size
    return Layout(tuple(reversed(strides)))


def view_layouts(graph: onnx.GraphProto, values: Arrays) -> dict[str, Layout]:
    """The layouts of the non-empty views. `values` holds inputs, initializers and node outputs."""
    # Stand-ins have one byte per element, so that NumPy's strides count elements.
    stand_ins: Arrays = {}
    layouts: dict[str, Layout] = {}
    for node in graph.node:
        if node.op_type not in VIEWS or node.domain not in ("", "ai.onnx"):
            continue
        source = node.input[0]
        if source not in values or values[source].size == 0:
            continue
        if source not in stand_ins:
            stand_ins[source] = np.empty(values[source].shape, np.uint8)
        owner = (layouts[source].view_of if source in layouts else None) or source
        for name, view in zip(node.output, views(node, stand_ins[source], values), strict=False):
            if view.size and view.shape == values[name].shape:
                stand_ins[name] = view
                layouts[name] = Layout(view.strides, view.ctypes.data - stand_ins[owner].ctypes.data, owner)
    return layouts


def views(node: onnx.NodeProto, source: Array, values: Arrays) -> Iterator[Array]:
    """The node's outputs as views of `source`, or nothing where NumPy must copy."""
    shape = values[node.output[0]].shape
    match node.op_type:
        case "Transpose":
            yield source.transpose(attributes(node).get("perm"))
        case "Expand":
            yield np.broadcast_to(source, shape)
        case "Slice":
            yield sliced(node, source, values)
        case "Split":
            axis = attributes(node).get("axis", 0)
            ends = np.cumsum([values[name].shape[axis] for name in node.output])
            yield from np.split(source, ends[:-1], axis)
        case _:
            try:
                yield source.reshape(shape, copy=False)
            except ValueError:
                return


def sliced(node: onnx.NodeProto, source: Array, values: Arrays) -> Array:
    operands = zip(("starts", "ends", "axes", "steps"), node.input[1:], strict=False)
    given = attributes(node) | {role: values[name].tolist() for role, name in operands if name}
    count = len(given["starts"])
    axes, steps = given.get("axes", range(count)), given.get("steps", [1] * count)
    index = [slice(None)] * source.ndim
    for start, end, axis, step in zip(given["starts"], given["ends"], axes, steps, strict=False):
        # Going backwards from before the axis, ONNX starts at the first element where Python takes none.
        index[axis] = slice(max(start, -source.shape[axis]), end, step)
    return source[tuple(index)]
