"""A convolution or a product, with padding before it and arithmetic after it."""

import numpy as np
import onnx
from onnx import helper

from tools.folded.operators import Graph
from tools.truth.runtime import Arrays

CHANNELS = 6


def layer(rng: np.random.Generator) -> onnx.ModelProto:
    g = Graph(rng)

    def weight(*shape: int) -> str:
        return g.store(rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape), "float32")

    op, groups, opset = g.pick("Conv", "Conv", "ConvTranspose", "Gemm", "MatMul"), g.pick(1, 2), g.pick(9, 11, 15, 18)
    # Every size is that of the channels somewhere, so that a wrong axis still broadcasts.
    sizes = [4, *[CHANNELS] * g.pick(1, 2)] if "Conv" in op else [CHANNELS] * g.pick(1, 1 + (op != "Gemm"))
    shape: list[int | str] = ["n", *sizes]
    rank, value, bias = len(shape), "x", [weight(CHANNELS)] * g.pick(0, 1)
    if op == "Conv" and g.pick(False, True):
        pads = rng.integers(g.pick(0, 0, 0, -1), 3, 2 * rank) * np.tile([0, 0] + [1] * (rank - 2), 2)
        mode, filler = g.pick("constant", "constant", "edge"), g.pick(0.0, 0.0, 1.0)
        if opset < 11:
            value = g.add("Pad", value, pads=pads.tolist(), mode=mode, value=filler)
        else:
            value = g.add("Pad", value, g.store(pads), g.store(filler, "float32"), mode=mode)
    kernel = [g.pick(1, 3)] * (rank - 2)
    padding = g.pick({}, {"pads": [1] * (2 * rank - 4)}, {"auto_pad": g.pick("VALID", "SAME_UPPER")})
    if op == "Conv":
        value = g.add(op, value, weight(CHANNELS, 4 // groups, *kernel), *bias, group=groups, **padding)
    elif op == "ConvTranspose":
        value = g.add(op, value, weight(4, CHANNELS // groups, *kernel), *bias, group=groups)
    elif op == "Gemm":
        bias = [weight(*g.pick((), (CHANNELS,), (1, CHANNELS), (CHANNELS, 1)))]
        value = g.add(
            op, value, weight(CHANNELS, CHANNELS), *bias, transB=g.pick(0, 1), alpha=0.5, beta=g.pick(1.0, 3.0)
        )
    else:
        value = g.add(op, value, weight(CHANNELS, CHANNELS))
    for _ in range(rng.integers(1, 5)):
        follower = g.pick("Add", "Add", "Sub", "Mul", "Div", "BatchNormalization", "Neg")
        if follower == "BatchNormalization":
            variances = g.store(rng.uniform(0, 1, CHANNELS), "float32")
            value = g.add(follower, value, *(weight(CHANNELS) for _ in range(3)), variances, epsilon=0.01)
        elif follower == "Neg":
            g.add(follower, value)
        else:
            ones = [1] * (rank - 2)
            other = weight(*g.pick((), (CHANNELS,), (CHANNELS, *ones), (1, CHANNELS, *ones), (1,) * (rank + 1)))
            value = g.add(follower, *g.pick((value, other), (value, other) if follower == "Div" else (other, value)))
    if g.pick(False, True):
        value = g.add(g.pick("Mul", "Div"), g.add(g.pick("Transpose", "Flatten"), value), weight(*g.pick((), (1, 1))))
    if opset > 9 and g.pick(False, False, True):
        for start, end in ((0, 2), (g.pick(2, 2, 3, -4), 99)):
            g.add("Slice", value, g.store([start]), g.store([end]), g.store([1]))
    return g.model(opset, helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape))


def feed(model: onnx.ModelProto, rng: np.random.Generator) -> Arrays:
    """Noise for each input, but for one that is called `ones`."""
    arrays = {}
    for x in model.graph.input:
        shape = [dim.dim_value or CHANNELS for dim in x.type.tensor_type.shape.dim]
        values = np.ones(shape) if x.name == "ones" else rng.standard_normal(shape)
        arrays[x.name] = values.astype(helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type))
    return arrays
