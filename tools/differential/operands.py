"""Finds or makes the tensors that a recipe needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from onnx import helper

from tools.differential.arithmetic import Size, axis_sizes, value_of, vector
from tools.differential.builder import FLOAT, Builder, Tensor, need


def new_input(g: Builder, rank: int, dtype: int = FLOAT) -> Tensor:
    dims = [g.one_of(*g.sizes) if g.chance(0.6 if rank < 4 else 0.5) else g.between(1, 4) for _ in range(rank)]
    return g.input(dtype, dims)


def pick(g: Builder, low: int = 0, high: int = 6, dtype: int | None = None) -> Tensor:
    """A tensor with a rank from `low` to `high`. Recent ones are preferred, so that chains grow long."""
    fitting = [x for x in g.pool if low <= x.rank <= high]
    if not fitting:
        g.pool.append(new_input(g, low, dtype or FLOAT))
        return g.pool[-1]
    x = fitting[-1] if g.chance(0.55) else g.random.choice(fitting)
    return cast(g, x, dtype or x.dtype)


def cast(g: Builder, x: Tensor, dtype: int) -> Tensor:
    return x if x.dtype == dtype else g.like(replace(x, dtype=dtype), "Cast", x, to=dtype)


def filled(g: Builder, sizes: Sequence[Size], dtype: int = FLOAT, fill: float = 1) -> Tensor:
    """A tensor of one value. It mostly follows the sizes, and sometimes bakes them in."""
    shape = [value_of(size) for size in sizes]
    dynamic = [not isinstance(size, int) for size in sizes]
    result = g.fresh(dtype, shape, dynamic)
    if not any(dynamic) or g.chance(0.08):
        return g.const(np.full(shape, fill), dtype)
    if g.chance(0.3):
        return g.like(result, "Expand", g.const(fill, dtype), vector(g, sizes))
    value = np.full(1, fill, helper.tensor_dtype_to_np_dtype(dtype))
    return g.like(result, "ConstantOfShape", vector(g, sizes), value=helper.make_tensor("", dtype, [1], value))


def partner(g: Builder, x: Tensor) -> Tensor:
    """A tensor of the same dtype that broadcasts with `x`."""
    if g.chance(0.55):
        fitting = [y for y in g.pool if y is not x and broadcasts(x, y)]
        if fitting:
            return cast(g, g.random.choice(fitting), x.dtype)
    sizes = [size if g.chance(0.5) else 1 for size in axis_sizes(x)[g.between(0, x.rank) :]]
    if g.chance(0.3):
        names = {size: name for name, size in g.sizes.items()}
        shape = [value_of(size) for size in sizes]
        return g.input(x.dtype, [g.one_of(*g.sizes)] * (x.rank == 0) + [names.get(size, size) for size in shape])
    return filled(g, [g.between(2, 3) if size == 1 and g.chance(0.05) else size for size in sizes], x.dtype)


def broadcasts(x: Tensor, y: Tensor) -> bool:
    return all(a == b or 1 in (a, b) for a, b in zip(reversed(x.shape), reversed(y.shape), strict=False))


def signed(g: Builder, x: Tensor | int, axis: int) -> int:
    """The axis, counted from either end where the opset allows."""
    rank = x if isinstance(x, int) else x.rank
    return axis - rank if g.opset >= 11 and g.chance(0.35) else axis


def some_axis(g: Builder, x: Tensor) -> int:
    return signed(g, x, g.between(0, x.rank - 1))


def some_axes(g: Builder, x: Tensor, most: int = 3) -> list[int]:
    need(x.rank)
    return [signed(g, x, axis) for axis in g.random.sample(range(x.rank), g.between(1, min(x.rank, most)))]


def flag(g: Builder) -> int | None:
    """0, 1, or the attribute's default."""
    return g.random.choice((0, 1, None))
