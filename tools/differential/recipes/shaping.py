"""Recipes for operators that build a new shape from sizes."""

import math

import numpy as np

from tools.differential.arithmetic import (
    Size,
    axis_size,
    axis_sizes,
    combine,
    element,
    formula,
    known,
    operand,
    scalar,
    shape_of,
    small_size,
    value_of,
    varying,
    vector,
)
from tools.differential.builder import FLOAT, INT64, Builder, Tensor, need
from tools.differential.operands import cast, filled, pick, some_axes, some_axis
from tools.differential.recipes.registry import recipe


@recipe(5, nestable=True)
def concat(g: Builder) -> Tensor:
    x = pick(g, 1)
    axis = some_axis(g, x)

    def others(y: Tensor) -> list[int]:
        return [size for index, size in enumerate(y.shape) if index != axis % x.rank]

    fitting = [y for y in g.pool if y.rank == x.rank and others(y) == others(x)]
    if fitting and g.chance(0.7):
        parts = [cast(g, g.random.choice(fitting), x.dtype) for _ in range(g.between(1, 2))]
    else:
        sizes = axis_sizes(x)
        sizes[axis] = small_size(g)
        parts = [filled(g, sizes, x.dtype)]
    parts.insert(g.between(0, len(parts)), x)
    return g.op("Concat", *parts, axis=axis)


@recipe(2, nestable=True)
def tile(g: Builder) -> Tensor:
    x = pick(g, 1)
    return g.op("Tile", x, vector(g, [small_size(g, limit=4) if g.chance(0.4) else 1 for _ in x.shape]))


@recipe(4)
def pad(g: Builder) -> Tensor:
    x = pick(g, 1, dtype=FLOAT)
    axes = some_axes(g, x) if g.opset >= 18 and g.chance(0.4) else None
    mode = g.one_of("constant", None, None, "edge", "reflect", "wrap" if g.opset >= 19 else None)
    amounts = (0, 0, 0, 1, 2, -1) if mode in ("constant", None) else (0, 0, 1)
    pads: list[Size] = [g.one_of(*amounts) for _ in range(2 * len(axes or x.shape))]
    if g.chance(0.3):
        # Up to a multiple, as windowed attention does.
        block = g.between(2, 4)
        pads[-1] = combine(g, "Mod", combine(g, "Sub", block, axis_size(x, axes[-1] if axes else -1)), block)
    pads[0] = varying(g, value_of(pads[0]), 0.15)
    return g.op("Pad", x, pads=operand(g, pads, 11), axes=axes, mode=mode)


@recipe(4, nestable=True)
def constant_of_shape(g: Builder) -> Tensor:
    return g.op("ConstantOfShape", vector(g, [small_size(g, 0.8, 30) for _ in range(g.between(1, 2))]))


@recipe(4)
def range_(g: Builder) -> Tensor:
    start, delta = varying(g, g.between(-2, 3), 0.2), g.one_of(1, 1, 1, 2, 3, -1, -2)
    limit = formula(g) if g.chance(0.8) else g.between(0, 7)
    if (value_of(limit) < value_of(start)) != (delta < 0):
        start, limit = limit, start
    if g.chance(0.8):
        return g.op("Range", scalar(g, start), scalar(g, limit), scalar(g, varying(g, delta, 0.05)))
    step = delta * g.one_of(1, 0.5, 0.75)
    result = g.fresh(FLOAT, [math.ceil((value_of(limit) - value_of(start)) / step)], [True])
    ends = [cast(g, scalar(g, size), FLOAT) for size in (start, limit)]
    return g.like(result, "Range", *ends, g.const(step, FLOAT))


@recipe(3)
def measure(g: Builder) -> Tensor:
    x = pick(g)
    match g.one_of("Shape", "Size", "ReduceProd"):
        case "Shape":
            return g.op("Shape", x, start=g.one_of(None, g.between(-7, 7)), end=g.one_of(None, g.between(-7, 7)))
        case "Size":
            count = known(g, [math.prod(x.shape)], "Unsqueeze", g.op("Size", x), axes=[0])
        case _:
            count = known(g, [math.prod(x.shape)], "ReduceProd", shape_of(g, x))
    return g.op("Reshape", x, count)


@recipe(3)
def edit_shape(g: Builder) -> Tensor:
    """Works on a whole shape vector, and shows the result as a tensor's shape."""
    x = pick(g, 1, 4)
    sizes, values, at = shape_of(g, x), np.array(x.shape), g.between(0, x.rank - 1)
    match g.one_of("Slice", "ScatterND", "Gather", "Clip", "Div", "Transpose"):
        case "Slice":
            sizes = known(g, values[::-1], "Slice", sizes, starts=[-1], ends=[-99], steps=[-1])
            need(g.opset >= 10)
        case "ScatterND":
            size = small_size(g)
            values[at] = value_of(size)
            sizes = known(g, values, "ScatterND", sizes, g.const([[at]]), element(g, size))
        case "Gather":
            sizes = known(g, values[[at, 0]], "Gather", sizes, indices=[at, 0])
        case "Clip":
            sizes = known(g, values.clip(2, 4), "Clip", sizes, min=2, max=4)
        case "Div":
            sizes = known(g, (values + 1) // 2, "Div", g.op("Add", sizes, g.const(1)), g.const(2))
        case _:
            rows = g.op("Reshape", g.op("Concat", sizes, g.const([1] * x.rank), axis=0), g.const([2, -1]))
            woven = [n for size in x.shape for n in (size, 1)]
            sizes = known(g, woven, "Reshape", g.op("Transpose", rows), g.const([-1]))
    return g.op("ConstantOfShape", sizes)


@recipe(2)
def rearrange_blocks(g: Builder) -> list[Tensor]:
    x = pick(g, 4, 4, FLOAT)
    if x.shape[2] % 2 == x.shape[3] % 2 == 0:
        return [g.op("SpaceToDepth", x, blocksize=2)]
    x = g.op("Tile", x, g.const([1, 4, 1, 1])) if x.shape[1] % 4 else x
    spread = g.op("DepthToSpace", x, blocksize=2, mode=g.one_of("DCR", "CRD"))
    return [spread, g.op("SpaceToDepth", spread, blocksize=2)] if g.chance(0.4) else [spread]


@recipe(4)
def resize(g: Builder) -> Tensor:
    x = pick(g, 2, 4, FLOAT)
    axes = some_axes(g, x, 2) if g.opset >= 18 and g.chance(0.4) else None
    listed = axes or list(range(x.rank))
    changed = listed[-2:]
    roi = g.const([], FLOAT) if g.opset in (11, 12) else None
    if g.opset >= 11 and g.chance(0.45):
        sizes = vector(g, [small_size(g) if axis in changed else axis_size(x, axis) for axis in listed])
        policy = g.one_of(None, "not_larger", "not_smaller") if axes else None
        return g.op("Resize", x, roi=roi, scales=roi, sizes=sizes, axes=axes, keep_aspect_ratio_policy=policy)
    factors = (1, 2, 1.5, 3, 0.5, 0.75, 0.7, 1.3, 1 / 3) if g.opset >= 10 else (1, 2, 1.5)
    scales = g.const([g.one_of(*factors) if axis in changed else 1 for axis in listed], FLOAT)
    mode = "nearest" if axes else g.one_of("nearest", "linear")
    return g.op("Resize" if g.opset >= 10 else "Upsample", x, roi=roi, scales=scales, axes=axes, mode=mode)


@recipe()
def center_crop_pad(g: Builder) -> Tensor:
    x = pick(g, 1, dtype=FLOAT)
    axes = some_axes(g, x, 2)
    return g.op("CenterCropPad", x, vector(g, [small_size(g) for _ in axes]), axes=axes)


@recipe(2)
def generate(g: Builder) -> Tensor:
    match g.one_of("EyeLike", "Like", "Random", "Window"):
        case "EyeLike":
            return g.op("EyeLike", pick(g, 2, 2, FLOAT), dtype=g.one_of(None, INT64))
        case "Like":
            return g.op(g.one_of("RandomNormalLike", "RandomUniformLike"), pick(g, dtype=FLOAT), seed=1.0)
        case "Random":
            return g.op(g.one_of("RandomNormal", "RandomUniform"), shape=[g.between(1, 3), 2], seed=1.0)
        case _:
            return g.op(g.one_of("HannWindow", "HammingWindow", "BlackmanWindow"), scalar(g, small_size(g)))
