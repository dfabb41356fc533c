"""Single operators and short chains on constants, with the values at which kernels are apt to differ."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tools.differential.case import assemble
from tools.truth.runtime import Array

FLOATS = ["float32"] * 4 + ["float64", "float16"]
INTEGERS = ["int64", "int64", "int32", "int16", "int8", "uint8", "uint16", "uint32", "uint64"]
APPROXIMATE = (
    *("Exp", "Log", "Sin", "Cos", "Tan", "Tanh", "Erf", "Sigmoid", "Softplus", "Softsign", "Elu", "HardSigmoid"),
    *("HardSwish", "Gelu", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cosh", "Sinh"),
)
UNARY = ("Abs", "Neg", "Relu", "LeakyRelu", "Sqrt", "Reciprocal", "Floor", "Ceil", "Round", "Sign")
ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "Sum", "Mean", "PRelu")
COMPARISONS = ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
REDUCTIONS = ("Sum", "Mean", "Prod", "Min", "Max", "L1", "L2", "LogSum", "SumSquare")
WINDOWS = ("HannWindow", "HammingWindow", "BlackmanWindow")
EDGES = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-40, 0.5, 1.5, -2.5, 65520.0, 3e38, 2.0**31, -(2.0**31), 2.0**63]


class Graph:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.nodes: list[onnx.NodeProto] = []
        self.stored: list[onnx.TensorProto] = []

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def store(self, array: Any, dtype: str | None = None) -> str:
        self.stored.append(numpy_helper.from_array(np.asarray(array, dtype), f"c{len(self.stored)}"))
        return self.stored[-1].name

    def noise(self, dtype: str, *shape: int) -> str:
        return self.store(noise(self.rng, dtype, shape))

    def add(self, op: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        names = [f"v{len(self.nodes)}_{at}" for at in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names[0]

    def model(self, opset: int, *inputs: onnx.ValueInfoProto) -> onnx.ModelProto:
        return assemble(opset, self.nodes, inputs, self.stored)


def noise(rng: np.random.Generator, dtype: str, shape: tuple[int, ...]) -> Array:
    kind, style = np.dtype(dtype).kind, rng.integers(4)
    edges: Array
    if kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if kind == "f":
        plain = rng.integers(-4, 9, shape) / 2 if style == 1 else rng.standard_normal(shape) * rng.choice([1, 1, 30])
        plain = np.abs(plain) if style == 2 else plain
        edges = rng.choice(rng.choice(EDGES, 2), shape)
    else:
        limits = np.iinfo(dtype)
        plain = rng.integers(1 if style == 1 or kind == "u" else -9, 10, shape).astype(dtype)
        edges = rng.choice(np.array([limits.min, limits.max, limits.max // 3], dtype), shape)
    with np.errstate(over="ignore"):
        return np.where((rng.random(shape) < 0.2) & (style == 0), edges, plain).astype(dtype)


def code(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def one_node(rng: np.random.Generator) -> onnx.ModelProto:
    """Inference follows only small tensors, so the operand is larger than those."""
    g = Graph(rng)
    dtype, real = g.pick(g.pick(*FLOATS), g.pick(*FLOATS), g.pick(*INTEGERS)), g.pick(*FLOATS)
    shape = (3, 5, 70 if np.dtype(dtype).kind == "i" else 7)
    x, axis, whole = g.noise(dtype, *shape), g.pick(0, 1, 2, -1), g.pick(*INTEGERS)

    def other(of: str = dtype) -> str:
        return g.noise(of, *g.pick(shape, shape, (), (5, 1), shape[2:]))

    def indices(size: int, *dims: int) -> str:
        return g.store(rng.integers(-size, size + g.pick(0, 0, 0, 0, 1), dims), "int64")

    def flag() -> int:
        return int(g.pick(0, 1))

    def reduce() -> str:
        axes = g.store(g.pick([axis], [0, 2], []), "int64")
        return g.add("Reduce" + g.pick(*REDUCTIONS), x, axes, keepdims=flag(), noop_with_empty_axes=g.pick(0, 0, 1))

    def scatter_nd() -> str:
        places = g.store(np.stack([rng.integers(-3, 3, 3), rng.integers(-5, 5, 3)], 1))
        return g.add("ScatterND", x, places, g.noise(dtype, 3, shape[2]), reduction=reduction)

    def pad() -> str:
        mode, amounts = g.pick("constant", "reflect", "edge", "wrap"), rng.integers(g.pick(0, -2), g.pick(3, 7), 6)
        return g.add("Pad", x, g.store(amounts), g.pick("", g.noise(dtype)), mode=mode)

    def gemm() -> str:
        a, b, bias = g.noise(real, 9, 9), g.noise(real, 9, 9), g.pick("", g.noise(real, 9), g.noise(real, 9, 1))
        return g.add(
            "Gemm", a, b, bias, transA=flag(), transB=flag(), alpha=g.pick(1.0, 0.3), beta=g.pick(1.0, 0.0, 2.0)
        )

    def einsum() -> str:
        equation, dims = g.pick(("abc,c->ba", shape[2:]), ("...c,dc", (2, shape[2])), ("abc,d->dabc", (2,)))
        return g.add("Einsum", x, g.noise(dtype, *dims), equation=equation)

    reduction, unsigned = g.pick("none", "none", "add", "mul", "min", "max"), g.pick("uint8", "uint32", "uint64")
    recipes = [
        *[lambda: g.add(g.pick(*APPROXIMATE), g.noise(real, *shape))] * 4,
        *[lambda: g.add(g.pick(*UNARY, "IsNaN", "IsInf"), x)] * 3,
        *[lambda: g.add(g.pick(*ARITHMETIC, *COMPARISONS), x, other())] * 6,
        *[lambda: g.add("Cast", x, to=code(g.pick(*FLOATS, *INTEGERS, "bool")))] * 3,
        *[reduce] * 4,
        *(scatter_nd, pad, pad, gemm, einsum),
        lambda: g.add("Cast", g.add("Cast", x, to=onnx.TensorProto.BFLOAT16), to=code("float32")),
        lambda: g.add(g.pick("Sum", "Mean", "Min", "Max"), other(), x, other()),
        lambda: g.add("Pow", x, g.store(g.pick(2, 3, -1, 0.5, 0), g.pick(dtype, "float32").replace("uint", "int"))),
        lambda: g.add("Mod", x, other(), fmod=flag()),
        lambda: g.add(g.pick("And", "Or", "Xor"), g.noise("bool", *shape), g.add("Not", other("bool"))),
        lambda: g.add(
            "Bitwise" + g.pick("And", "Or", "Xor"), g.add("BitwiseNot", g.noise(whole, *shape)), other(whole)
        ),
        lambda: g.add("BitShift", g.noise(unsigned, *shape), other(unsigned), direction=g.pick("LEFT", "RIGHT")),
        lambda: g.add("Clip", x, g.pick("", g.noise(dtype)), g.pick("", g.noise(dtype))),
        lambda: g.add("Where", other("bool"), *g.pick((x, other()), (other(), x))),
        lambda: g.add(g.pick("ArgMax", "ArgMin"), x, axis=axis, keepdims=flag(), select_last_index=flag()),
        lambda: g.add("TopK", x, g.store([2]), outputs=2, axis=axis, largest=flag()),
        lambda: g.add("CumSum", x, g.store(axis), exclusive=flag(), reverse=flag()),
        lambda: g.add("Softmax", x, axis=axis),
        lambda: g.add("LayerNormalization", x, g.noise(dtype, shape[2]), g.noise(dtype, shape[2])),
        lambda: g.add("MatMul", x, g.noise(dtype, *g.pick(shape[2:], (shape[2], 4), (2, 1, shape[2], 3)))),
        lambda: g.add("Trilu", x, g.store(g.pick(0, 1, -2, 99)), upper=flag()),
        lambda: g.add("NonZero", x),
        lambda: g.add("Compress", x, g.noise("bool", g.pick(3, 5)), **g.pick({}, {"axis": axis})),
        lambda: g.add("OneHot", indices(6, 4, 5), g.store(5), g.noise(dtype, 2), axis=axis),
        lambda: g.add("Gather", x, indices(shape[axis], *g.pick((), (2, 2))), axis=axis),
        lambda: g.add("GatherElements", x, indices(shape[axis], 2, 3, 4), axis=axis),
        lambda: g.add("GatherND", x, indices(3, 3, 2, g.pick(1, 2)), batch_dims=flag()),
        lambda: g.add(
            "ScatterElements", x, indices(3, 2, 1, 2), g.noise(dtype, 2, 1, 2), axis=axis, reduction=reduction
        ),
        lambda: g.add("Range", *(g.store(value, dtype) for value in (0.1, g.pick(99, 120), g.pick(1, 1.1, 1.3)))),
        lambda: g.add("ReverseSequence", x, g.store(rng.integers(0, 4, 5))),
        lambda: g.add("DepthToSpace", g.noise(dtype, 2, 8, 9, 8), blocksize=2, mode=g.pick("DCR", "CRD")),
        lambda: g.add("SpaceToDepth", g.noise(dtype, 2, 3, 6, 4), blocksize=2),
        lambda: g.add(g.pick(*WINDOWS), g.store(g.pick(1, 7, 400)), periodic=flag()),
        lambda: g.add(
            "Conv",
            *(g.noise(real, 2, 4, 6, 7), g.noise(real, 6, 2, 3, 2), g.pick("", g.noise(real, 6))),
            group=2,
            **{name: rng.integers(1, 3, 2).tolist() for name in ("strides", "dilations")},
            pads=rng.integers(0, 3, 4).tolist(),
        ),
        lambda: g.add("EyeLike", g.noise(dtype, 9, 8), k=g.pick(0, 2, -3)),
    ]
    g.pick(*recipes)()
    return g.model(g.pick(18, 20, 21))


def chain(rng: np.random.Generator) -> onnx.ModelProto:
    """Rounded results that reach a decision, often right at its border."""
    g, dtype = Graph(rng), rng.choice(FLOATS)
    value = g.store(np.arange(1, 131) * g.pick(1, 1, 1 / 8, 0.1, 10), dtype)
    for _ in range(rng.integers(1, 5)):
        number = g.store(g.pick(2, 8, 0.5, 10, np.log(2), np.log(10), np.log(16), np.pi), dtype)
        op = g.pick("Log", "Log", "Exp", "Sin", "Cos", "Sqrt", "Tanh", "Mul", "Div", "Div", "Add", "Sub", "Pow")
        value = g.add(op, value, *[number] * (op in ARITHMETIC))
    is_fed = g.pick(False, False, True)
    value = g.add("Mul", value, "ones") if is_fed else value
    g.pick(
        lambda: g.add(g.pick("Floor", "Ceil", "Round", "Sign", "Sin", "Neg"), value),
        lambda: g.add("Cast", value, to=code(g.pick("int64", "bool"))),
        lambda: g.add(g.pick(*COMPARISONS), value, g.store(g.pick(0, 1, 2), dtype)),
        lambda: g.add("ArgMax", value),
    )()
    return g.model(18, helper.make_tensor_value_info("ones", code(dtype), [1]))


def resize(rng: np.random.Generator) -> onnx.ModelProto:
    g = Graph(rng)
    shape, axes = g.pick(
        *[((1, 2, 5, 7), [2, 3])] * 4,
        ((2, 6, 4, 3), [1, 2]),
        ((4, 6), [0, 1]),
        ((2, 3, 9), [2]),
        ((1, 2, 3, 4, 3), [2, 3, 4]),
    )
    opset, mode = g.pick(9, 10, 11, 13, 18, 19, 19, 19), g.pick("nearest", "linear", "cubic")
    x, scales = g.store(rng.standard_normal(shape) * 9, g.pick(*["float32"] * 9, "int32")), np.ones(len(shape))
    scales[axes] = rng.choice([0.5, 0.6, 0.75, 1, 1.25, 1.5, 2, 3, 2.3], len(axes))
    if opset < 11:
        g.add("Resize" if opset == 10 else "Upsample", x, g.store(scales, "float32"), mode=mode)
        return g.model(opset)
    mappings = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": g.pick(*mappings, "half_pixel_symmetric" if opset > 18 else "half_pixel"),
        "nearest_mode": g.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        "cubic_coeff_a": g.pick(-0.75, -0.5),
        "exclude_outside": g.pick(0, 0, int(mode == "cubic")),
        "extrapolation_value": 7.0,
    }
    region = np.array([[0.0], [1.0]]).repeat(len(shape), 1)
    region[:, axes] += rng.uniform(-0.3, 0.3, (2, len(axes)))
    sizes, listed = np.ceil(scales * shape), slice(None)
    if opset >= 18:
        attributes["antialias"] = g.pick(0, int(mode != "nearest"))
    if opset >= 18 and g.pick(False, True):
        attributes |= {"axes": axes, "keep_aspect_ratio_policy": g.pick("stretch", "not_larger", "not_smaller")}
        listed = axes
    targets = g.pick((g.store(scales[listed], "float32"),), (g.store([], "float32"), g.store(sizes[listed], "int64")))
    g.add("Resize", x, g.store(region[:, listed].ravel(), "float32"), *targets, **attributes)
    return g.model(opset)
