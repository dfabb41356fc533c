"""Computes sizes inside the graph as exporters do, knowing their values at the assignment at hand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import TensorProto

from tools.differential.builder import BOOL, FLOAT, INT64, Builder, Tensor, need


@dataclass(frozen=True, slots=True)
class Axis:
    """The size of one axis of a tensor."""

    tensor: Tensor
    index: int


Size = int | Axis | Tensor

INTEGER_OPS: dict[str, Callable[[int, int], int]] = {
    "Add": lambda a, b: a + b,
    "Sub": lambda a, b: a - b,
    "Mul": lambda a, b: a * b,
    "Min": min,
    "Max": max,
    "Div": lambda a, b: int(a / b),
    "Mod": lambda a, b: a % b,
}
COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "Equal": lambda a, b: a == b,
    "Less": lambda a, b: a < b,
    "Greater": lambda a, b: a > b,
    "LessOrEqual": lambda a, b: a <= b,
    "GreaterOrEqual": lambda a, b: a >= b,
}


def axis_size(x: Tensor, index: int) -> Size:
    return Axis(x, index % x.rank) if x.dynamic[index] else x.shape[index]


def axis_sizes(x: Tensor) -> list[Size]:
    return [axis_size(x, index) for index in range(x.rank)]


def value_of(size: Size) -> int:
    if isinstance(size, Axis):
        return size.tensor.shape[size.index]
    if isinstance(size, Tensor):
        assert size.value is not None
        return int(size.value.item())
    return size


def known(g: Builder, value: Any, op: str, *inputs: Tensor, dtype: int = INT64, **named: Any) -> Tensor:
    """Adds a node whose value the caller has worked out."""
    array = np.asarray(value, np.int64)
    output = g.fresh(dtype, array.shape)
    g.place(op, inputs, [output.name], named)
    return replace(output, value=array)


def shape_of(g: Builder, x: Tensor) -> Tensor:
    return known(g, x.shape, "Shape", x)


def element(g: Builder, size: Size) -> Tensor:
    """The size as a vector of one element."""
    if isinstance(size, int):
        return g.const([size])
    if isinstance(size, Tensor):
        return size
    x, index, value = size.tensor, size.index, [value_of(size)]
    if g.opset >= 15 and g.chance(0.6):
        return known(g, value, "Shape", x, start=g.one_of(index, index - x.rank), end=index + 1)
    if g.chance(0.3):
        return known(g, value, "Slice", shape_of(g, x), starts=[index], ends=[index + 1])
    return known(g, value, "Gather", shape_of(g, x), indices=[g.one_of(index, index - x.rank)])


def scalar(g: Builder, size: Size) -> Tensor:
    if isinstance(size, int):
        return g.const(size)
    if isinstance(size, Axis):
        return known(g, value_of(size), "Gather", shape_of(g, size.tensor), indices=size.index)
    return known(g, value_of(size), "Squeeze", size, axes=g.one_of([0], None))


def vector(g: Builder, sizes: Sequence[Size]) -> Tensor:
    if all(isinstance(size, int) for size in sizes):
        return g.const(sizes)
    for size in sizes:
        if isinstance(size, Axis) and list(sizes) == axis_sizes(size.tensor):
            return shape_of(g, size.tensor)
    parts = [element(g, size) for size in sizes]
    return parts[0] if len(parts) == 1 else known(g, [value_of(size) for size in sizes], "Concat", *parts, axis=0)


def operand(g: Builder, sizes: Sequence[Size], since: int) -> Tensor | list[int]:
    """A list that was an attribute before opset `since`."""
    return vector(g, sizes) if g.opset >= since else [value_of(size) for size in sizes]


def combine(g: Builder, op: str, left: Size, right: Size) -> Size:
    value = INTEGER_OPS[op](value_of(left), value_of(right))
    if isinstance(left, int) and isinstance(right, int):
        return value
    return known(g, [value], op, element(g, left), element(g, right))


def any_axis(g: Builder) -> Axis:
    axes = [Axis(x, index) for x in g.pool for index in range(x.rank) if x.dynamic[index]]
    need(axes)
    return g.random.choice(axes)


def compare(g: Builder, left: Size, right: Size) -> Tensor:
    op = g.one_of(*COMPARISONS)
    holds = COMPARISONS[op](value_of(left), value_of(right))
    result = known(g, [holds], op, element(g, left), element(g, right), dtype=BOOL)
    return known(g, [not holds], "Not", result, dtype=BOOL) if g.chance(0.15) else result


def formula(g: Builder, depth: int = 2) -> Size:
    """A random expression in the graph's dynamic sizes."""
    if depth == 0 or g.chance(0.2):
        return any_axis(g)
    left = formula(g, depth - 1)
    right = any_axis(g) if g.chance(0.35) else g.one_of(-3, -2, -1, 1, 2, 2, 3, 4, 5)
    match g.one_of(*INTEGER_OPS, "Div", "fmod", "Where", "float", "float", "unary"):
        case "Where":
            condition, other = compare(g, left, right), g.between(0, 4)
            value = value_of(left) if value_of(condition) else other
            return known(g, [value], "Where", condition, element(g, left), element(g, other))
        case "float":
            return through_float(g, left)
        case "unary":
            op, value = g.one_of(("Neg", -value_of(left)), ("Abs", abs(value_of(left))))
            return known(g, [value], op, element(g, left))
        case "fmod":
            divisor = g.one_of(-3, 2, 3)
            return known(g, [math.fmod(value_of(left), divisor)], "Mod", element(g, left), g.const([divisor]), fmod=1)
        case "Div" | "Mod" as op:
            need(value_of(right))
            return combine(g, op, left, right)
        case op:
            return combine(g, op, left, right) if g.chance(0.7) else combine(g, op, right, left)


def through_float(g: Builder, size: Size) -> Tensor:
    dtype, number = g.one_of((FLOAT, np.float32), (FLOAT, np.float32), (TensorProto.DOUBLE, np.float64))
    op, factor = g.one_of("Mul", "Div"), number(g.one_of(0.5, 2, 3, 1.5, 0.25, 0.7, 0.1, 1 / 3, -2))
    value = number(value_of(size)) * factor if op == "Mul" else number(value_of(size)) / factor
    x = g.like(g.fresh(dtype, [1]), "Cast", element(g, size), to=dtype)
    x = g.like(x, op, x, g.const([factor], dtype))
    if g.chance(0.3):
        other = number(g.one_of(1, 2, 0.3, 4.5))
        reduction, fold = g.one_of(("Max", np.max), ("Min", np.min), ("Sum", np.sum), ("Prod", np.prod))
        pair = g.like(g.fresh(dtype, [2]), "Concat", x, g.const([other], dtype), axis=0)
        x, value = g.like(x, f"Reduce{reduction}", pair), fold([value, other])
    rounding, function = g.one_of(("Floor", np.floor), ("Ceil", np.ceil), ("Round", np.rint), (None, np.trunc))
    if rounding:
        x = g.like(x, rounding, x)
    return known(g, [function(value)], "Cast", x, to=INT64)


def varying(g: Builder, value: int, chance: float = 0.3) -> Size:
    """`value`, or by chance a formula that has this value at the assignment at hand."""
    if not g.chance(chance):
        return value
    size = formula(g, g.between(0, 2))
    return size if value_of(size) == value else combine(g, "Add", size, value - value_of(size))


def small_size(g: Builder, chance: float = 0.4, limit: int = 8) -> Size:
    """A size from 1 to `limit`, by chance a formula."""
    if not g.chance(chance):
        return g.between(1, min(limit, 4))
    size = formula(g, g.between(0, 2))
    if value_of(size) > limit:
        return combine(g, "Min", size, limit)
    return size if value_of(size) >= 1 else combine(g, "Sub", 1, size)
