"""Recipes for the operators that give views."""

import math

from tools.differential.arithmetic import (
    Size,
    axis_size,
    axis_sizes,
    combine,
    known,
    operand,
    small_size,
    value_of,
    varying,
    vector,
)
from tools.differential.builder import Builder, Tensor, need
from tools.differential.operands import flag, pick, signed, some_axes, some_axis
from tools.differential.recipes.registry import recipe

FAR = (2**63 - 1, -(2**63), -(2**63) + 1, 2**31 - 1, -(2**31), 1000, -1000)


@recipe(10)
def slice_(g: Builder) -> Tensor:
    x = pick(g, 1)
    axes = some_axes(g, x, 2)
    steps = [g.one_of(1, 1, 1, 2, 3, -1, -1, -2) if g.opset >= 10 else 1 for _ in axes]
    starts, ends = zip(*(bounds(g, x.shape[axis], step) for axis, step in zip(axes, steps, strict=True)), strict=True)
    return g.op(
        "Slice",
        x,
        starts=operand(g, starts, 10),
        ends=operand(g, ends, 10),
        axes=None if axes == list(range(len(axes))) and g.chance(0.5) else axes,
        steps=None if set(steps) == {1} and g.chance(0.5) else steps,
    )


def bounds(g: Builder, size: int, step: int) -> tuple[Size, Size]:
    """Mostly a start and an end with something between them."""
    if g.chance(0.15):
        return g.one_of(g.between(-9, 9), *FAR), g.one_of(g.between(-9, 9), g.between(-9, 9), *FAR)
    first = g.between(0, size - 1)
    last = g.between(first, size - 1)
    start, end = (first, last + 1) if step > 0 else (last, first - 1)
    if end in (-1, size) and (end < 0 or g.chance(0.7)):
        end = g.one_of(*(far for far in FAR if (far > 0) == (step > 0)))
    elif end < size and g.chance(0.4):
        end -= size
    return varying(g, g.one_of(start, start - size), 0.15), varying(g, end, 0.25 if abs(end) < 1000 else 0)


@recipe(5, nestable=True)
def transpose(g: Builder) -> Tensor:
    x = pick(g, 1)
    return g.op("Transpose", x, perm=g.random.sample(range(x.rank), x.rank) if g.chance(0.85) else None)


@recipe(4)
def split(g: Builder) -> list[Tensor]:
    x = pick(g, 1)
    axis, count = some_axis(g, x), g.between(1, 3)
    need(x.shape[axis] >= count)
    if g.chance(0.45):
        need(g.opset < 18 or math.ceil(x.shape[axis] / count) * (count - 1) < x.shape[axis])
        return g.ops("Split", count, x, axis=axis, num_outputs=count)
    first = g.between(0, x.shape[axis])
    return g.ops("Split", 2, x, axis=axis, split=operand(g, [first, combine(g, "Sub", axis_size(x, axis), first)], 13))


@recipe(3, nestable=True)
def squeeze(g: Builder) -> Tensor:
    x = pick(g, 1)
    ones = [signed(g, x, axis) for axis in range(x.rank) if x.shape[axis] == 1]
    return g.op("Squeeze", x, axes=ones[: g.between(1, len(ones))] if g.chance(0.85) else None)


@recipe(3, nestable=True)
def unsqueeze(g: Builder) -> Tensor:
    x, count = pick(g, 0, 4), g.between(1, 2)
    rank = x.rank + count
    return g.op("Unsqueeze", x, axes=[signed(g, rank, axis) for axis in g.random.sample(range(rank), count)])


@recipe(4, nestable=True)
def expand(g: Builder) -> Tensor:
    x = pick(g, 0, 4)
    sizes = [small_size(g) if size == 1 else g.one_of(1, 1, size) for size in axis_sizes(x)]
    sizes = [small_size(g), *sizes] if g.chance(0.5) else sizes[g.between(0, x.rank) :]
    target = vector(g, sizes)
    if sizes and g.chance(0.2):
        # How PyTorch spells a size of -1 in expand().
        kept = g.op("Equal", target, g.const([-1] * len(sizes)))
        target = known(g, target.value, "Where", kept, g.const([1] * len(sizes)), target)
    return g.op("Expand", x, target)


@recipe(9, nestable=True)
def reshape(g: Builder) -> Tensor:
    x = pick(g)
    sizes, at = axis_sizes(x), g.between(0, max(x.rank - 1, 0))
    match g.one_of("merge", "merge", "split", "split", "insert", "shuffle", "free"):
        case "merge":
            need(at + 1 < x.rank)
            sizes[at : at + 2] = [combine(g, "Mul", sizes[at], sizes[at + 1]) if g.chance(0.5) else -1]
        case "split":
            need(x.rank)
            factor = g.one_of(1, *(n for n in (2, 2, 3, 3, 4) if x.shape[at] % n == 0))
            rest = combine(g, "Div", sizes[at], factor) if g.chance(0.5) else -1
            sizes[at : at + 1] = g.one_of([factor, rest], [rest, factor])
        case "insert":
            sizes.insert(at, 1)
        case "shuffle":
            g.random.shuffle(sizes)
        case _:
            sizes = g.one_of([-1], [small_size(g), -1], [-1, small_size(g)])
            need(math.prod(x.shape) % math.prod(value_of(size) for size in sizes) == 0)
    allowzero = flag(g)
    if not allowzero:
        copied = [axis for axis, size in enumerate(sizes[: x.rank]) if size == axis_size(x, axis) and g.chance(0.6)]
        sizes = [0 if axis in copied else size for axis, size in enumerate(sizes)]
    if sizes and -1 not in sizes and g.chance(0.4):
        sizes[g.between(0, len(sizes) - 1)] = -1
    return g.op("Reshape", x, vector(g, sizes), allowzero=allowzero)


@recipe(2, nestable=True)
def flatten(g: Builder) -> Tensor:
    x = pick(g, 1)
    return g.op("Flatten", x, axis=g.one_of(None, x.rank, some_axis(g, x), some_axis(g, x)))


@recipe(nestable=True)
def identity(g: Builder) -> Tensor:
    x = pick(g)
    return g.like(x, "Identity", x)
