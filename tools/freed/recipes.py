"""Recipes whose bounds, biases and zero points differ between samples or columns. Importing them registers them."""

from onnx import TensorProto

from tools.differential.arithmetic import axis_size
from tools.differential.builder import FLOAT, Builder, Tensor, need
from tools.differential.operands import cast, filled, pick
from tools.differential.recipes.registry import recipe


def statistic(g: Builder) -> Tensor:
    return g.op("ReduceMean", pick(g, 1, dtype=FLOAT), keepdims=0)


@recipe(2)
def clip_by_data(g: Builder) -> Tensor:
    need(g.opset >= 11)
    x = pick(g, dtype=FLOAT)
    if g.chance(0.3):
        x = g.op("Div", x, g.const(0, FLOAT))
    return g.op("Clip", x, *g.one_of([statistic(g)], [None, statistic(g)], [statistic(g), statistic(g)]))


@recipe(2)
def gemm_with_data_as_bias(g: Builder) -> Tensor:
    x, flip = pick(g, 2, 2, FLOAT), g.between(0, 1)
    y = x if g.chance(0.4) else filled(g, [axis_size(x, flip), axis_size(x, 1 - flip)][:: 1 - 2 * flip])
    factors = {"alpha": g.one_of(1.0, 0.5, 0.0), "beta": g.one_of(0.0, 0.0, 2.0)}
    return g.op("Gemm", x, y, statistic(g), transA=flip, transB=1 - flip, **factors)


@recipe(2)
def zero_point_for_each_column(g: Builder) -> Tensor:
    y = cast(g, pick(g, 2, 2, FLOAT), TensorProto.UINT8)
    need(not any(y.dynamic))
    zeros = g.const(list(range(y.shape[1])), y.dtype)
    if g.chance(0.5):
        return g.op("MatMulInteger", filled(g, [g.between(1, 2), y.shape[0]], y.dtype), y, None, zeros)
    return g.op("MatMulInteger", g.op("Transpose", y), y, None, zeros)


@recipe(3)
def interpolate(g: Builder) -> Tensor:
    x = pick(g, 2, 5, FLOAT)
    scales = g.const([g.one_of(1, 1, 2) if axis >= x.rank - 2 else 1 for axis in range(x.rank)], FLOAT)
    if g.opset < 9:
        assert scales.value is not None
        return g.op("Upsample", x, scales=scales.value.tolist(), mode="linear")
    mode = g.one_of("linear", "cubic") if g.opset >= 11 and x.rank in (2, 4) else "linear"
    roi = g.const([], FLOAT) if g.opset in (11, 12) else None
    return g.op("Resize" if g.opset >= 10 else "Upsample", x, roi=roi, scales=scales, mode=mode)
