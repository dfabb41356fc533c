"""Recipes for reductions, and for selections whose size depends on data."""

from tools.differential.arithmetic import axis_size, combine, element, varying
from tools.differential.builder import BOOL, FLOAT, Builder, Tensor, need
from tools.differential.operands import filled, flag, pick, some_axes, some_axis
from tools.differential.recipes.registry import recipe

REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")


@recipe(6)
def reduce(g: Builder) -> Tensor:
    x = pick(g, dtype=g.one_of(FLOAT, None))
    axes = some_axes(g, x) if g.chance(0.8) else g.one_of(None, [])
    return g.op(f"Reduce{g.one_of(*REDUCTIONS)}", x, axes=axes, keepdims=flag(g), noop_with_empty_axes=flag(g))


@recipe(2)
def arg_extreme(g: Builder) -> Tensor:
    x = pick(g, 1)
    return g.op(g.one_of("ArgMax", "ArgMin"), x, axis=g.one_of(None, some_axis(g, x)), keepdims=flag(g))


@recipe(2)
def top_k(g: Builder) -> list[Tensor]:
    x = pick(g, 1, dtype=FLOAT)
    axis = some_axis(g, x)
    k = g.between(1, x.shape[axis])
    if g.opset < 10:
        return g.ops("TopK", 2, x, k=k, axis=axis)
    size = combine(g, "Min", axis_size(x, axis), k) if g.chance(0.4) else varying(g, k)
    return g.ops("TopK", 2, x, element(g, size), axis=axis, largest=flag(g))


@recipe(2)
def non_zero(g: Builder) -> Tensor:
    return g.op("NonZero", pick(g))


@recipe()
def unique(g: Builder) -> list[Tensor]:
    x = pick(g, 1, dtype=FLOAT)
    return g.ops("Unique", g.between(1, 4), x, axis=g.one_of(None, some_axis(g, x)), sorted=flag(g))


@recipe()
def compress(g: Builder) -> Tensor:
    x = pick(g, 1)
    axis = some_axis(g, x)
    if g.chance(0.5):
        condition = g.const([g.chance(0.7) for _ in range(g.between(1, x.shape[axis]))], BOOL)
    else:
        condition = pick(g, 1, 1, BOOL)
        need(condition.shape[0] <= x.shape[axis])
    return g.op("Compress", x, condition, axis=g.one_of(None, axis))


@recipe()
def suppress(g: Builder) -> Tensor:
    scores = pick(g, 3, 3, FLOAT)
    boxes = filled(g, [axis_size(scores, 0), axis_size(scores, 2), 4])
    return g.op("NonMaxSuppression", boxes, scores, g.const([g.between(1, 3)]), g.const([0.5], FLOAT))
