"""Recipes for gathers and scatters. Indices never come from data, so a failure is always one of sizes."""

import math

import numpy as np
from onnx import TensorProto

from tools.differential.arithmetic import (
    any_axis,
    axis_size,
    axis_sizes,
    element,
    scalar,
    small_size,
    value_of,
)
from tools.differential.builder import FLOAT, INT64, Builder, Tensor, need
from tools.differential.operands import cast, filled, pick, signed, some_axis
from tools.differential.recipes.registry import recipe


def some_index(g: Builder, size: int) -> int:
    return signed(g, size, g.one_of(0, g.between(0, size - 1)))


@recipe(5)
def gather(g: Builder) -> Tensor:
    x = pick(g, 1)
    axis = some_axis(g, x)
    if g.chance(0.35):
        # Positions into a table, which limits the length.
        length = any_axis(g)
        need(value_of(length) <= x.shape[axis])
        indices = g.op("Range", g.const(0), scalar(g, length), g.const(1))
        if g.chance(0.4):
            indices = g.op("Add", indices, g.const(g.between(-2, x.shape[axis] - value_of(length))))
    else:
        shape = [g.between(1, 3) for _ in range(g.between(0, 2))]
        indices = g.const(np.reshape([some_index(g, x.shape[axis]) for _ in range(math.prod(shape))], shape))
    return g.op("Gather", x, indices, axis=axis)


@recipe(3)
def by_elements(g: Builder) -> Tensor:
    x = pick(g, 1, dtype=FLOAT)
    axis, sizes = some_axis(g, x), axis_sizes(x)
    sizes[axis] = small_size(g, 0.2)
    indices = filled(g, sizes, g.one_of(INT64, TensorProto.INT32), some_index(g, x.shape[axis]))
    if g.chance(0.5):
        return g.op("GatherElements", x, indices, axis=axis)
    return g.op("ScatterElements" if g.opset >= 11 else "Scatter", x, indices, cast(g, indices, FLOAT), axis=axis)


@recipe(2)
def gather_nd(g: Builder) -> Tensor:
    x = pick(g, 1)
    batch = g.between(0, min(2, x.rank - 1)) if g.opset >= 12 else 0
    sizes = [*axis_sizes(x)[:batch], *(small_size(g, 0.2) for _ in range(g.between(0, 2)))]
    return g.op("GatherND", x, filled(g, [*sizes, g.between(1, x.rank - batch)], INT64, 0), batch_dims=batch)


@recipe()
def scatter_nd(g: Builder) -> Tensor:
    x = pick(g, 1, dtype=FLOAT)
    depth, count = g.between(1, x.rank), small_size(g, 0.2)
    return g.op("ScatterND", x, filled(g, [count, depth], INT64, 0), filled(g, [count, *axis_sizes(x)[depth:]]))


@recipe(2)
def one_hot(g: Builder) -> Tensor:
    x, depth = pick(g, 1, 4, INT64), small_size(g)
    axis = g.one_of(None, signed(g, x.rank + 1, g.between(0, x.rank)))
    return g.op("OneHot", x, g.one_of(scalar, element)(g, depth), g.const([0, 1], FLOAT), axis=axis)


@recipe()
def reverse_sequence(g: Builder) -> Tensor:
    x, batch = pick(g, 2), g.between(0, 1)
    return g.op("ReverseSequence", x, filled(g, [axis_size(x, batch)], INT64), batch_axis=batch, time_axis=1 - batch)
