"""Recipes for convolutions, pooling and sampling."""

from typing import Any

from onnx import TensorProto

from tools.differential.arithmetic import Size, axis_size, axis_sizes, shape_of, small_size, vector
from tools.differential.builder import FLOAT, INT64, Builder, Tensor
from tools.differential.operands import filled, flag, pick
from tools.differential.recipes.registry import recipe


def window(g: Builder, x: Tensor) -> dict[str, Any]:
    """The attributes of a sliding window that fits `x`."""
    spatial = x.shape[2:]
    kernel = [g.between(1, min(3, size)) for size in spatial]
    dilations = [g.one_of(1, 2) if 2 * k - 1 <= size else 1 for k, size in zip(kernel, spatial, strict=True)]
    mode = g.one_of(None, None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    return {
        "kernel_shape": kernel,
        "strides": [g.between(1, 3) for _ in spatial] if g.chance(0.7) else None,
        "dilations": dilations if g.chance(0.3) else None,
        "auto_pad": mode,
        "pads": [g.between(0, k - 1) for k in kernel * 2] if mode in (None, "NOTSET") and g.chance(0.7) else None,
    }


def filters(g: Builder, x: Tensor) -> tuple[int, Size, int]:
    """The groups, and the input and output channels of each."""
    groups = 1 if x.dynamic[1] else g.one_of(*(n for n in range(1, 5) if x.shape[1] % n == 0))
    return groups, axis_size(x, 1) if groups == 1 else x.shape[1] // groups, g.between(1, 3)


@recipe(7)
def conv(g: Builder) -> Tensor:
    op = g.one_of("Conv", "Conv", "Conv", "Conv", "ConvInteger", "QLinearConv")
    x = pick(g, 3, 5, FLOAT if op == "Conv" else TensorProto.UINT8)
    named, (groups, inputs, outputs) = window(g, x), filters(g, x)
    weight = filled(g, [groups * outputs, inputs, *named["kernel_shape"]], x.dtype)
    named |= {"group": groups, "kernel_shape": g.one_of(None, named["kernel_shape"])}
    if named["auto_pad"] in ("SAME_UPPER", "SAME_LOWER"):
        # The runtime refuses to dilate these.
        named["dilations"] = None
    if op == "QLinearConv":
        scale, zero = g.const(0.5, FLOAT), g.const(0, x.dtype)
        return g.op(op, x, scale, zero, weight, scale, zero, scale, zero, **named)
    return g.op(op, x, weight, filled(g, [groups * outputs]) if op == "Conv" and g.chance(0.4) else None, **named)


@recipe(3)
def conv_transpose(g: Builder) -> Tensor:
    x = pick(g, 3, 4, FLOAT)
    named, (groups, _, outputs) = window(g, x), filters(g, x)
    weight = filled(g, [axis_size(x, 1), outputs, *named["kernel_shape"]])
    strides = named["strides"] or [1] * (x.rank - 2)
    if g.chance(0.3):
        named["output_padding"] = [g.between(0, stride - 1) for stride in strides]
    elif g.chance(0.15):
        spans = zip(x.shape[2:], strides, named["kernel_shape"], strict=True)
        named |= {"output_shape": [(n - 1) * stride + k for n, stride, k in spans], "pads": None}
    return g.op("ConvTranspose", x, weight, group=groups, **named)


@recipe(7)
def pool(g: Builder) -> list[Tensor]:
    x, op = pick(g, 3, 5, FLOAT), g.one_of("MaxPool", "MaxPool", "AveragePool", "LpPool")
    return g.ops(op, g.between(1, 2) if op == "MaxPool" else 1, x, ceil_mode=flag(g), **window(g, x))


@recipe()
def unpool(g: Builder) -> Tensor:
    x = pick(g, 3, 4, FLOAT)
    twos = [2] * (x.rank - 2)
    return g.op("MaxUnpool", x, filled(g, axis_sizes(x), INT64, 0), kernel_shape=twos, strides=twos)


@recipe(2)
def global_pool(g: Builder) -> Tensor:
    return g.op(g.one_of("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"), pick(g, 3, 5, FLOAT))


@recipe(3)
def sample(g: Builder) -> Tensor:
    x, count = pick(g, 4, 4, FLOAT), small_size(g, 0.3)
    match g.one_of("GridSample", "AffineGrid", "RoiAlign", "MaxRoiPool"):
        case "GridSample":
            return g.op("GridSample", x, filled(g, [axis_size(x, 0), count, 2, 2]))
        case "AffineGrid":
            return g.op("AffineGrid", filled(g, [axis_size(x, 0), 2, 3]), shape_of(g, x))
        case "RoiAlign":
            return g.op("RoiAlign", x, filled(g, [count, 4]), filled(g, [count], INT64, 0), output_height=2)
        case _:
            return g.op("MaxRoiPool", x, filled(g, [count, 5], fill=0), pooled_shape=[2, 3])


@recipe()
def columns_to_image(g: Builder) -> Tensor:
    x = pick(g, 3, 3, FLOAT)
    block = g.one_of(1, 2) if x.shape[1] % 2 == 0 else 1
    return g.op("Col2Im", x, vector(g, [block, axis_size(x, 2)]), g.const([block, 1]))
