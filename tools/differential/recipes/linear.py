"""Recipes for matrix products and transforms."""

from onnx import TensorProto

from tools.differential.arithmetic import axis_size, axis_sizes, scalar, small_size
from tools.differential.builder import FLOAT, Builder, Tensor, need
from tools.differential.operands import cast, filled, flag, pick
from tools.differential.recipes.registry import recipe


@recipe(6)
def matmul(g: Builder) -> Tensor:
    op = g.one_of("MatMul", "MatMul", "MatMul", "MatMulInteger", "QLinearMatMul")
    x = pick(g, 1, dtype=FLOAT if op == "MatMul" else TensorProto.UINT8)
    fitting = [y for y in g.pool if y.rank and y.shape[-min(2, y.rank)] == x.shape[-1]]
    if fitting and g.chance(0.5):
        y = cast(g, g.random.choice(fitting), x.dtype)
    else:
        batch = [g.one_of(1, size) for size in axis_sizes(x)[g.between(0, x.rank) : -2]]
        inner = axis_size(x, -1)
        y = filled(g, [inner] if g.chance(0.2) else [*batch, inner, small_size(g, 0.2)], x.dtype)
    if op != "QLinearMatMul":
        return g.op(op, x, y)
    scale, zero = g.const(0.5, FLOAT), g.const(0, x.dtype)
    return g.op(op, x, scale, zero, y, scale, zero, scale, zero)


@recipe(2)
def gemm(g: Builder) -> Tensor:
    x, flip_x, flip_y = pick(g, 2, 2, FLOAT), g.between(0, 1), g.between(0, 1)
    rows, inner, columns = axis_size(x, flip_x), axis_size(x, 1 - flip_x), small_size(g, 0.2)
    y = filled(g, [columns, inner] if flip_y else [inner, columns])
    bias = filled(g, g.one_of([], [columns], [rows, 1], [1, columns])) if g.opset < 11 or g.chance(0.6) else None
    return g.op("Gemm", x, y, bias, transA=flip_x, transB=flip_y)


@recipe(3)
def einsum(g: Builder) -> Tensor:
    x = pick(g, 1, 4, FLOAT)
    hidden = g.between(0, x.rank - 1) if g.chance(0.3) else 0
    dots = "..." * bool(hidden)
    sizes = dict(zip(g.random.sample("abijk", x.rank - hidden), axis_sizes(x)[hidden:], strict=True))
    terms, operands = [dots + "".join(sizes)], [x]
    if g.chance(0.7):
        sizes["c"] = g.between(1, 3)
        letters = g.random.sample(list(sizes), g.between(1, min(3, len(sizes))))
        terms.append("".join(letters))
        operands.append(filled(g, [sizes[letter] for letter in letters]))
    used = sorted(set("".join(terms)) - {"."})
    output = "->" + dots + "".join(g.random.sample(used, g.between(0, len(used)))) if g.chance(0.7) else ""
    return g.op("Einsum", *operands, equation=",".join(terms) + output)


@recipe()
def determinant(g: Builder) -> Tensor:
    x = pick(g, 2, dtype=FLOAT)
    if x.shape[-1] != x.shape[-2]:
        x = g.op("MatMul", x, g.op("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2]))
    return g.op("Det", x)


@recipe(2)
def fourier(g: Builder) -> Tensor:
    need(g.opset >= 17)
    x = g.op("Unsqueeze", pick(g, 2, 2, FLOAT), axes=[2])
    if g.chance(0.5):
        length = scalar(g, small_size(g)) if g.chance(0.4) else None
        return g.op("DFT", x, length, axis=1, onesided=flag(g))
    length, hop = g.const(g.between(1, x.shape[1])), g.const(g.between(1, 3))
    return g.op("STFT", x, hop, None, length, onesided=g.between(0, 1))
