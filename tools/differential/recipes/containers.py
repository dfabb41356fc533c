"""Recipes that put tensors into sequences and optionals, and take them out again."""

import math
from typing import Any

from tools.differential.arithmetic import (
    known,
)
from tools.differential.builder import BOOL, FLOAT, INT64, Builder, Tensor, need
from tools.differential.operands import pick, some_axis
from tools.differential.recipes.registry import recipe


def container(g: Builder, op: str, *inputs: str, **attributes: Any) -> str:
    name = f"s{next(g.counter)}"
    g.emit(op, inputs, [name], **attributes)
    return name


def take_out(g: Builder, sequence: str, member: Tensor, count: int) -> Tensor:
    """Reads a sequence of `count` tensors that are shaped about like `member`."""
    shape = list(member.shape)
    match g.one_of("at", "concat", "stack", "length"):
        case "at":
            op, inputs, attributes = "SequenceAt", [g.const(g.between(-count, count - 1)).name], {}
        case "concat":
            axis = some_axis(g, member)
            shape[axis] *= count
            op, inputs, attributes = "ConcatFromSequence", [], {"axis": axis}
        case "stack":
            axis = g.between(0, member.rank)
            shape.insert(axis, count)
            op, inputs, attributes = "ConcatFromSequence", [], {"axis": axis, "new_axis": 1}
        case _:
            length = g.fresh(INT64, [])
            g.emit("SequenceLength", [sequence], [length.name])
            return g.op("ConstantOfShape", known(g, [count], "Unsqueeze", length, axes=[0]))
    result = g.fresh(member.dtype, shape, [True] * len(shape))
    g.emit(op, [sequence, *inputs], [result.name], **attributes)
    return result


@recipe(2)
def split_to_sequence(g: Builder) -> Tensor:
    x = pick(g, 1, dtype=FLOAT)
    axis, shape = some_axis(g, x), list(x.shape)
    need(x.shape[axis])
    if g.chance(0.5):
        chunk = g.between(1, 3)
        sequence = container(g, "SplitToSequence", x.name, g.const(chunk).name, axis=axis)
        shape[axis] = min(chunk, x.shape[axis])
    else:
        chunk, keep = 1, g.between(0, 1)
        sequence = container(g, "SplitToSequence", x.name, axis=axis, keepdims=keep)
        shape[axis % x.rank : axis % x.rank + 1] = [1] * keep
    return take_out(g, sequence, g.fresh(FLOAT, shape), math.ceil(x.shape[axis] / chunk))


@recipe(3)
def edit_sequence(g: Builder) -> Tensor:
    x, count = pick(g, dtype=FLOAT), g.between(0, 2)
    sequence = container(g, "SequenceConstruct", *[x.name] * count) if count else container(g, "SequenceEmpty")
    other = x if g.chance(0.6) else pick(g, x.rank, x.rank, FLOAT)
    position = [g.const(g.between(-count, count)).name] if g.chance(0.5) else []
    sequence = container(g, "SequenceInsert", sequence, other.name, *position)
    if count and g.chance(0.4):
        position = [g.const(g.between(-count - 1, count)).name] if g.chance(0.5) else []
        return take_out(g, container(g, "SequenceErase", sequence, *position), x, count)
    return take_out(g, sequence, x, count + 1)


@recipe()
def optional(g: Builder) -> list[Tensor]:
    x = pick(g, dtype=FLOAT)
    wrapped = container(g, "Optional", x.name)
    present, value = g.fresh(BOOL, []), g.fresh(FLOAT, x.shape, x.dynamic)
    g.emit("OptionalHasElement", [wrapped], [present.name])
    g.emit("OptionalGetElement", [wrapped], [value.name])
    return [present, value]
