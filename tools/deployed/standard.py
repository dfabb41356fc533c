"""Standard operators with too many axes, stored indices or a dtype that the target lacks, and those that it lacks."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto

from tools.deployed.graph import Dims, Graph

REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp")


def reduced(g: Graph, operator: str, x: str, axes: list[int], **attributes: Any) -> str:
    if g.opset >= (13 if operator == "ReduceSum" else 18):
        return g.op(operator, x, g.const(axes), **attributes)
    return g.op(operator, x, axes=axes, **attributes)


def unfolded(g: Graph, dims: Dims) -> str:
    """A tensor of this shape, reshaped from a low rank as exporters do. Only its first two sizes have names."""
    rest = [int(size) for size in dims[2:]]
    x = g.input([*dims[:2], math.prod(rest)])
    if g.one_of(True, False):
        return g.op("Reshape", x, g.const([0, 0, *rest]))
    sizes = g.op("Gather", g.op("Shape", x), g.const([0, 1]))
    return g.op("Reshape", x, g.op("Concat", sizes, g.const(rest), axis=0))


def ranks(g: Graph) -> None:
    rank = g.one_of(5, 6, 6, 7)
    g.limit = f"rank <= {g.one_of(4, 4, min(5, rank - 1))}"
    dims: list[Any] = ["a", g.one_of("b", 2), *(g.one_of(1, 2, 2, 3) for _ in range(rank - 2))]
    x, axis = unfolded(g, dims), g.random.randrange(-rank, rank)
    axes = g.random.sample(range(rank), g.random.randint(1, 4))
    stretched = [g.one_of(size, 1) for size in dims]
    listed = [g.random.randint(0, 2) for _ in range(2 * rank)]
    recipes = [
        lambda: [g.op("Transpose", x, perm=g.random.sample(range(rank), rank))],
        lambda: [g.op("Transpose", g.op("Relu", g.op("Transpose", x)), perm=g.random.sample(range(rank), rank))],
        lambda: [g.op(g.one_of("Add", "Sub", "Max"), *g.random.sample([x, unfolded(g, stretched)], 2))],
        lambda: [g.op("Where", g.op("Less", unfolded(g, stretched), g.weight()), x, g.weight(*dims[rank - 2 :]))],
        lambda: [g.op("MatMul", x, g.weight(dims[-1], 2))],
        lambda: [g.op("MatMul", x, unfolded(g, [*stretched[:-2], dims[-1], 2]))],
        lambda: [g.op(g.one_of("Softmax", "LogSoftmax", "Hardmax"), x, axis=axis)],
        lambda: [g.op(g.one_of("ArgMax", "ArgMin"), x, axis=axis, keepdims=g.one_of(0, 1))],
        lambda: [reduced(g, "Reduce" + g.one_of(*REDUCTIONS), x, axes, keepdims=g.one_of(0, 1))],
        lambda: [g.op("Concat", x, g.op("Neg", x), axis=axis)],
        lambda: g.ops("TopK", "yy", x, g.const([1]), axis=axis),
        lambda: [g.op("CumSum", x, g.const(axis), reverse=g.one_of(0, 1))],
        lambda: [g.op("Gather", x, g.const(g.numbers.integers(-1, 1, g.one_of((), (3,), (2, 2)))), axis=axis)],
        lambda: [g.op("Slice", x, *map(g.const, ([-1] * len(axes), [-9] * len(axes), axes, [-2] * len(axes))))],
        lambda: [g.op("Pad", x, g.const(listed), mode=g.one_of("constant", "edge"))],
        lambda: [g.op("Tile", x, g.const([max(count, 1) for count in listed[:rank]]))],
        lambda: [g.op("Expand", unfolded(g, stretched), g.op("Shape", x))],
        lambda: [g.op("LayerNormalization", x, g.weight(*dims[-2:]), g.maybe(g.weight(*dims[-2:])), axis=-2)],
        lambda: g.ops("Split", "yy", g.op("Concat", x, g.op("Abs", x), axis=-1), axis=-1, **split(g)),
    ]  # fmt: skip
    for result in g.one_of(*recipes)():
        g.one_of(lambda y: g.op("Flatten", y, axis=1), lambda y: g.op("Reshape", y, g.const([-1])))(result)


def split(g: Graph) -> dict[str, int]:
    return {"num_outputs": 2} if g.opset >= 18 else {}


def indices(g: Graph) -> None:
    dims = [g.random.randint(1, 4) for _ in range(3)]
    dtype = g.one_of(np.float32, bool, np.int64)
    x, kind, width = (
        g.input([*dims, "a"], dtype),
        g.one_of("GatherND", "GatherND", "ScatterND", "Gather"),
        g.one_of(1, 2),
    )
    g.lacking += [kind, *g.one_of([], ["Slice"], ["Gather"] * (kind != "GatherND"))]
    batch = g.one_of(0, 1) if kind == "GatherND" and g.opset >= 12 else 0
    addressed = dims[batch : batch + width]
    rows = list(np.ndindex(*addressed))
    chosen = g.one_of(rows, rows[::2], rows[::-1], g.random.sample(rows, g.random.randint(1, len(rows))))
    coordinates = np.array(chosen) - g.one_of(0, np.array(addressed))
    if kind == "Gather":
        g.op(kind, x, g.const(g.one_of(coordinates[:, 0], coordinates[0, 0], coordinates[:, :1])))
    elif kind == "ScatterND":
        g.op(kind, x, g.const(coordinates), g.input([len(chosen), *dims[width:], "a"], dtype))
    else:
        samples = np.stack([np.roll(coordinates, at, 0) for at in range(dims[0])])
        g.op(kind, x, g.const(samples if batch else g.one_of(coordinates, samples)), batch_dims=batch or None)


def integers(g: Graph) -> None:
    """Arithmetic on int64 that starts from bools or from narrow integers, some of which overflow int32."""
    g.condition = g.one_of(
        "input0.dtype != int64", "input0.dtype not in (int64, bool)", "input0.dtype not in (int64, int32)"
    )
    g.condition += " or attr.to.given == 1"
    wide = g.input(["a", 4], np.int32, lambda shape, _: g.numbers.integers(-(2**31), 2**31, shape))
    sources = [
        g.op("Less", g.input(["a", 4]), g.weight()),
        g.input(["a", 4], np.uint8),
        g.input(["a", 4], np.int8),
        wide,
    ]
    pool = [g.op("Cast", x, to=TensorProto.INT64) for x in g.random.sample(sources[: g.one_of(2, 4)], 2)]

    def test() -> str:
        return g.op(g.one_of("Less", "Equal", "Greater"), g.one_of(*pool), g.const(g.one_of(0, 1, 3)))

    recipes = [
        lambda x: g.op(g.one_of("Add", "Sub", "Mul", "Max", "Min"), x, g.one_of(*pool, g.const(g.one_of(-3, 70_000)))),
        lambda x: g.op(g.one_of("Div", "Mod"), x, g.const(g.one_of(-3, 2))),
        lambda x: g.op(g.one_of("Neg", "Abs", "Sign"), x),
        lambda x: g.op("CumSum", x, g.const(1)),
        lambda x: g.op("Add", reduced(g, g.one_of("ReduceSum", "ReduceMax"), x, [1]), x),
        lambda x: g.op("Where", g.op(g.one_of("And", "Or", "Xor"), test(), g.op("Not", test())), x, g.one_of(*pool)),
        lambda x: g.op("Gather", x, g.const([3, 0, 0, 2]), axis=1),
    ]
    for _ in range(g.random.randint(1, 5)):
        pool.append(g.one_of(*recipes)(pool[-1]))
    g.op("Cast", pool[-1], to=g.one_of(TensorProto.INT64, TensorProto.DOUBLE, TensorProto.UINT8, TensorProto.BOOL))


def substitutes(g: Graph) -> None:
    x, axis = g.input(["a", 2, "b"]), g.random.randrange(-3, 3)
    window = {"strides": g.maybe([2]), "pads": g.maybe([1, 0])}
    plain = ("Neg", "Abs", "Ceil", "Reciprocal", "Softsign", "LeakyRelu", "Elu", "HardSigmoid")
    recipes = [
        lambda: g.op(g.one_of(*plain, "GlobalAveragePool", "GlobalMaxPool"), x),
        lambda: g.op(g.one_of("LeakyRelu", "Elu", "HardSigmoid"), x, alpha=1.5),
        lambda: g.op(g.one_of("PRelu", "Less", "Greater"), x, g.weight(2, 1)),
        lambda: g.op("Pow", x, g.const(g.one_of(2, 3), np.float32)),
        lambda: g.op("LogSoftmax", x, axis=axis),
        lambda: g.op("LpNormalization", g.op("Relu", x), axis=axis, p=g.one_of(1, 2)),
        lambda: reduced(g, "Reduce" + g.one_of("L1", "L2", "SumSquare", "LogSum"), x, [axis], keepdims=g.one_of(0, 1)),
        lambda: g.op("InstanceNormalization", x, g.weight(2), g.weight(2), epsilon=0.01),
        lambda: g.op("SimplifiedLayerNormalization", g.op("Transpose", x, perm=[0, 2, 1]), g.weight(2), epsilon=0.01),
        lambda: g.op("Tile", x, g.const([g.one_of(1, 2) for _ in range(2)] + [3])),
        lambda: g.op(g.one_of("Conv", "ConvTranspose"), x, g.weight(2, 2, 2), g.maybe(g.weight(2)), **window),
        lambda: g.op(g.one_of("MaxPool", "AveragePool"), x, kernel_shape=[2], **window),
    ]
    g.one_of(*recipes)()
    if (name := g.nodes[-1].op_type) in ("Conv", "ConvTranspose", "MaxPool", "AveragePool"):
        g.condition = "input0.rank == 4 or output0.rank == 4"
    else:
        g.lacking.append(name)


def volumes(g: Graph) -> None:
    g.condition = "attr.kernel_shape.count < 3"
    kernel = [g.random.randint(1, 3) for _ in range(3)]
    padding = g.one_of({}, {"auto_pad": "SAME_UPPER"}, {"pads": [g.random.randrange(size) for size in kernel * 2]})
    strides = [g.random.randint(1, size) for size in kernel]
    x = g.input(["a", 2, 5, g.one_of("b", 4), 6])
    g.op("MaxPool", x, kernel_shape=kernel, strides=g.maybe(strides), ceil_mode=g.one_of(0, 1), **padding)


FAMILIES = [ranks, ranks, ranks, indices, integers, integers, substitutes, volumes]
