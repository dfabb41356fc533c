"""Layers of networks, each from a tensor of the shape [a, b, WIDTH] to another."""

from onnx import TensorProto

from tools.independence.builder import END, WIDTH, Graph, maybe_blank


def unary(g: Graph, h: str) -> str:
    return g(g.pick("Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Erf", "Cos", "Softplus", "Sqrt", "Log", "Softmax"), h)


def binary(g: Graph, h: str) -> str:
    other = g.pick(g.pick(*g.earlier), g.weight(WIDTH), 0.0, 1.0, 2.0)
    return g(g.pick("Add", "Add", "Sub", "Mul", "Mul", "Div", "Max", "Min"), h, other)


def linear(g: Graph, h: str) -> str:
    if g.pick(True, False):
        return g("MatMul", h, g.weight(WIDTH, WIDTH))
    rows = g("Gemm", g("Reshape", h, [-1, WIDTH]), g.weight(WIDTH, WIDTH), g.pick("", g.weight(WIDTH)))
    return g("Reshape", rows, g("Shape", h))


def normalize(g: Graph, h: str) -> str:
    way = g.rng.randrange(5)
    if way == 0:
        return g.swap(g("InstanceNormalization", g.swap(h), g.weight(WIDTH), g.weight(WIDTH)))
    if way == 1:
        return g(g.pick("Softmax", "LogSoftmax", "LpNormalization"), maybe_blank(g, h), axis=g.pick(0, 1, 2))
    if way == 2:
        return g("DequantizeLinear", *g.results(3, "DynamicQuantizeLinear", maybe_blank(g, h)))
    return g("LayerNormalization", maybe_blank(g, h), g.weight(WIDTH), g.pick("", g.weight(WIDTH)))


def window(g: Graph, h: str) -> str:
    channels, pads = g.swap(maybe_blank(g, h)), g.pick([1, 1], [2, 0], [0, 2])
    way = g.rng.randrange(5)
    if way == 0:
        return g.swap(g("MaxPool", channels, kernel_shape=[3], pads=pads))
    if way == 1:
        return g.swap(g("AveragePool", channels, kernel_shape=[3], pads=pads, count_include_pad=g.pick(0, 1)))
    if way == 2:
        padded = g(
            "Pad", channels, [0, 0, pads[0], 0, 0, pads[1]], mode=g.pick("constant", "constant", "edge", "reflect")
        )
        return g.swap(g("Conv", padded, g.weight(WIDTH, WIDTH, 3)))
    if way == 3:
        longer = g("Conv", channels, g.weight(WIDTH, WIDTH, 3), pads=[2, 2])
        return g.swap(g("Slice", longer, *g.pick(([0], [-2]), ([1], [-1]), ([2], [END])), [2]))
    return g.swap(g("Conv", channels, g.weight(WIDTH, WIDTH, 3), g.pick("", g.weight(WIDTH)), pads=pads))


def resample(g: Graph, h: str) -> str:
    """Halves the length and doubles it again."""
    channels = g.swap(maybe_blank(g, h))
    short = g("Slice", channels, [0], [END], [2], [2])
    if g.pick(True, False):
        short = g("Conv", channels, g.weight(WIDTH, WIDTH, 3), strides=[2], pads=g.pick([1, 1], [2, 0]))
    if g.pick(True, False):
        short = g("Mul", short, g("Slice", g.mask(1, TensorProto.FLOAT), [0], [END], [2], [2]))
    kernel, pads = g.pick((2, [0, 0]), (4, [1, 1]), (4, [0, 2]), (4, [0, 0]), (3, [1, 0]))
    long = g("ConvTranspose", short, g.weight(WIDTH, WIDTH, kernel), strides=[2], pads=pads)
    return g.swap(g("Slice", long, [0], g.sizes(g.size(1)), [2]))


def recur(g: Graph, h: str) -> str:
    lengths = g("Cast", g.lengths(), to=TensorProto.INT32) if g.pick(True, False) else ""
    steps = g("Transpose", h, perm=[1, 0, 2]) if lengths or g.pick(True, True, False) else h
    weights = [g.weight(1, 3 * WIDTH, WIDTH) for _ in range(2)]
    direction = g.pick("forward", "reverse")
    each, last = g.results(2, "GRU", steps, *weights, "", lengths, hidden_size=WIDTH, direction=direction)
    if steps == h:
        return g("Squeeze", each, [1])
    if g.pick(True, False, False):
        return g("Add", h, g("Transpose", last, perm=[1, 0, 2]))
    return g("Transpose", g("Squeeze", each, [1]), perm=[1, 0, 2])
