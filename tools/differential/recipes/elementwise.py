"""Recipes for elementwise operators, with and without broadcasting."""

from dataclasses import replace

from onnx import TensorProto

from tools.differential.arithmetic import axis_size, axis_sizes
from tools.differential.builder import BOOL, FLOAT, INT64, Builder, Tensor
from tools.differential.operands import cast, filled, flag, partner, pick, some_axis
from tools.differential.recipes.registry import recipe

UNARY = (
    "Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Celu", "Cos", "Cosh", "Elu", "Erf", "Exp",
    "Floor", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Log", "Mish", "Neg", "Reciprocal", "Relu", "Round",
    "Selu", "Shrink", "Sigmoid", "Sign", "Sin", "Sinh", "Softplus", "Softsign", "Sqrt", "Tan", "Tanh",
    "ThresholdedRelu",
)  # fmt: skip
DTYPES = (FLOAT, FLOAT, INT64, BOOL, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.INT32, TensorProto.UINT8)


@recipe(8, nestable=True)
def unary(g: Builder) -> Tensor:
    x = pick(g, dtype=FLOAT)
    return g.like(x, g.one_of(*UNARY), x)


@recipe(2)
def other_unary(g: Builder) -> Tensor:
    op, dtype = g.one_of(("Not", BOOL), ("BitwiseNot", INT64), ("IsNaN", FLOAT), ("IsInf", FLOAT))
    return g.op(op, pick(g, dtype=dtype))


@recipe(8, nestable=True)
def binary(g: Builder) -> Tensor:
    x = pick(g)
    operands = [x, partner(g, x)]
    g.random.shuffle(operands)
    return g.op(g.one_of("Add", "Sub", "Mul", "Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"), *operands)


@recipe(4)
def typed_binary(g: Builder) -> Tensor:
    # Division is of floats, since an integer's zero fails on data and not on a shape.
    dtype, ops = g.one_of(
        (FLOAT, ("Div", "Pow", "Mod")),
        (BOOL, ("And", "Or", "Xor")),
        (TensorProto.UINT8, ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitShift")),
    )
    x = pick(g, dtype=dtype)
    return g.op(g.one_of(*ops), x, partner(g, x), fmod=1, direction="LEFT")


@recipe(2)
def variadic(g: Builder) -> Tensor:
    x = pick(g, dtype=FLOAT)
    return g.op(g.one_of("Sum", "Mean", "Min", "Max"), x, *(partner(g, x) for _ in range(g.between(0, 2))))


@recipe(2)
def where(g: Builder) -> Tensor:
    x = pick(g)
    return g.op("Where", cast(g, partner(g, x), BOOL), x, partner(g, x))


@recipe(2)
def convert(g: Builder) -> Tensor:
    x, dtype = pick(g), g.one_of(*DTYPES)
    if g.chance(0.3):
        return g.like(replace(x, dtype=dtype), "CastLike", x, g.const(0, dtype))
    return g.op("Cast", x, to=dtype)


@recipe(3)
def with_parameters(g: Builder) -> Tensor | list[Tensor]:
    x = pick(g, 1, dtype=FLOAT)
    match g.one_of("Clip", "PRelu", "Dropout", "CumSum", "Trilu"):
        case "Clip":
            return g.op("Clip", x, max=g.const(6, FLOAT) if g.opset >= 11 else 6.0)
        case "PRelu":
            return g.op("PRelu", x, filled(g, axis_sizes(x)[g.between(x.rank - 1, x.rank) :]))
        case "Dropout":
            return g.ops("Dropout", g.between(1, 2) if g.opset >= 12 else 1, x)
        case "CumSum":
            return g.op("CumSum", x, axis=some_axis(g, x), reverse=flag(g))
        case _:
            return g.op("Trilu", x, k=g.one_of(None, -1, 2), upper=flag(g))


@recipe(2)
def quantize(g: Builder) -> list[Tensor]:
    x = pick(g, 1, dtype=FLOAT)
    if g.chance(0.3):
        return g.ops("DynamicQuantizeLinear", 3, x)
    axis = some_axis(g, x)
    sizes = [axis_size(x, axis)] if g.opset >= 13 and g.chance(0.5) else []
    scale, zero = filled(g, sizes), filled(g, sizes, g.one_of(TensorProto.UINT8, TensorProto.INT8), 0)
    quantized = g.op("QuantizeLinear", x, scale, zero, axis=axis)
    return [quantized, g.op("DequantizeLinear", quantized, scale, zero, axis=axis)]
