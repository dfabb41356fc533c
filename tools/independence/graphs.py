"""Random graphs with a batch `a`, positions `b` and a mask, built from the parts that sequence models have."""

import itertools
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tools.differential.builder import FLOAT, Builder
from tools.differential.case import assemble
from tools.differential.generate import OPSETS
from tools.differential.recipes import grow

BATCH, TOKENS, MASK = "a", "b", "mask"
WIDTH = 4
END = 2**62
LOWS = (-1e4, -1e9, -3e38, -np.inf, -1.0)
REDUCTIONS = ("Sum", "Sum", "Mean", "Max", "Min", "L2", "LogSumExp", "Prod")


class Graph:
    """Each step takes a tensor of the shape [a, b, WIDTH] and gives another."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.earlier = ["x"]

    def name(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(array.astype("f") if array.dtype.kind == "f" else array, name))
        return name

    def results(self, count: int, op: str, *operands: Any, **attributes: Any) -> list[str]:
        names = [f"t{len(self.nodes)}_{at}" for at in range(count)]
        self.nodes.append(helper.make_node(op, [self.name(x) for x in operands], names, **attributes))
        return names

    def __call__(self, op: str, *operands: Any, **attributes: Any) -> str:
        return self.results(1, op, *operands, **attributes)[0]

    def pick(self, *choices: Any) -> Any:
        return self.rng.choice(choices)

    def weight(self, *shape: int) -> Any:
        return np.random.default_rng(self.rng.getrandbits(32)).standard_normal(shape) / 2

    def size(self, axis: int) -> str:
        return self("Gather", self("Shape", "x"), axis)

    def count(self, axis: int, *new_axes: int) -> str:
        return self("Unsqueeze", self("Range", 0, self.size(axis), 1), list(new_axes))

    def lengths(self) -> str:
        return self("ReduceSum", MASK, [1], keepdims=0)

    def mask(self, axis: int, dtype: int = TensorProto.BOOL) -> str:
        """The mask with a new axis, made in one of the ways that exports have."""
        way = self.rng.randrange(12)
        mask = MASK
        if way == 0:
            mask = self("Less", self.count(1, 0), self("Unsqueeze", self.lengths(), [1]))
        elif way == 1:
            flat = self("Add", self("Mul", self.count(0, 1), self.size(1)), self.count(1, 0))
            mask = self("Gather", self("Reshape", MASK, [-1]), flat)
        elif way == 2:
            counts = [self("Expand", self.count(at, 1 - at), self("Shape", MASK)) for at in (0, 1)]
            mask = self("GatherND", MASK, self("Concat", *(self("Unsqueeze", x, [2]) for x in counts), axis=2))
        elif way == 3:
            mask = self(self.pick("Equal", "Greater", "GreaterOrEqual"), MASK, self.pick(0, 1))
        return self("Unsqueeze", self("Cast", mask, to=dtype), [axis])

    def swap(self, h: str) -> str:
        return self("Transpose", h, perm=[0, 2, 1])


def blank(g: Graph, h: str) -> str:
    if g.pick(True, False):
        return g("Mul", h, g.mask(2, TensorProto.FLOAT))
    return g("Where", g.mask(2), h, g.pick(0.0, 0.0, 0.0, 1.0, -1e4))


def maybe_blank(g: Graph, h: str) -> str:
    return blank(g, h) if g.pick(True, True, False) else h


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
    return g("LayerNormalization", h, g.weight(WIDTH))


def hide(g: Graph, scores: str) -> str:
    way, low = g.rng.randrange(9), g.pick(*LOWS)
    if way == 0:
        triangle = g("Trilu", g("Expand", low, g("Shape", scores)), g.pick(1, 1, 0, 2), upper=g.pick(1, 1, 0))
        return g("Add", scores, triangle)
    if way < 3:
        keep = g(g.pick("LessOrEqual", "LessOrEqual", "Less", "GreaterOrEqual"), g.count(1, 0), g.count(1, 1))
    elif way == 3:
        keep = g("And", g.mask(1), g.mask(2))
    else:
        keep = g.mask(g.pick(1, 1, 1, 1, 2))
    way = g.rng.randrange(3)
    if way == 0:
        return g("Where", keep, scores, low)
    if way == 1:
        return g("Add", scores, g("Where", keep, 0.0, low))
    return g("Add", scores, g("Mul", g("Sub", 1.0, g("Cast", keep, to=TensorProto.FLOAT)), low))


def attend(g: Graph, h: str) -> str:
    bounded = g("Tanh", h)
    scores = g("MatMul", bounded, g.swap(bounded))
    for _ in range(g.pick(0, 1, 1, 1, 2)):
        scores = hide(g, scores)
    weights = g("Softmax", scores, axis=g.pick(-1, -1, -1, -1, 1))
    if g.pick(True, False):
        weights = g("Where", g("IsNaN", weights), 0.0, weights)
    if g.pick(True, False):
        return g("Einsum", weights, h, equation=g.pick("bqk,bkd->bqd", "bkq,bkd->bqd"))
    return g("MatMul", weights, h)


def attend_fused(g: Graph, h: str) -> str:
    mask = g.pick("", MASK, MASK, g.lengths())
    mask = mask and g("Cast", mask, to=TensorProto.INT32)
    options = {"domain": "com.microsoft", "num_heads": 2, "unidirectional": g.pick(0, 0, 1)}
    if g.pick(True, False):
        return g("Attention", g("Tanh", h), g.weight(WIDTH, 3 * WIDTH), g.weight(3 * WIDTH), mask, **options)
    return g("MultiHeadAttention", g("Tanh", h), g("Tanh", h), h, "", mask, **options)


def window(g: Graph, h: str) -> str:
    channels, pads = g.swap(maybe_blank(g, h)), g.pick([1, 1], [2, 0], [0, 2])
    way = g.rng.randrange(5)
    if way == 0:
        return g.swap(g("MaxPool", channels, kernel_shape=[3], pads=pads))
    if way == 1:
        return g.swap(g("AveragePool", channels, kernel_shape=[3], pads=pads, count_include_pad=g.pick(0, 1)))
    if way == 2:
        padded = g("Pad", channels, [0, 0, pads[0], 0, 0, pads[1]], mode=g.pick("constant", "constant", "edge"))
        return g.swap(g("Conv", padded, g.weight(WIDTH, WIDTH, 3)))
    if way == 3:
        longer = g("Conv", channels, g.weight(WIDTH, WIDTH, 3), pads=[2, 2])
        return g.swap(g("Slice", longer, *g.pick(([0], [-2]), ([1], [-1]), ([2], [END])), [2]))
    return g.swap(g("Conv", channels, g.weight(WIDTH, WIDTH, 3), g.pick("", g.weight(WIDTH)), pads=pads))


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


def pool(g: Graph, h: str) -> str:
    """A tensor that has lost an axis, and broadcasts against the others."""
    way, axis = g.rng.randrange(8), g.pick(1, 1, 1, 0)
    if way == 0:
        return g("Gather", h, [g.pick(0, 0, -1, 1)], axis=axis)
    if way == 1:
        return g("Slice", h, *g.pick(([0], [1]), ([-1], [END])), [axis])
    if way == 2:
        return g("Div", g("ReduceSum", maybe_blank(g, h), [1]), g("ReduceSum", g.mask(2, TensorProto.FLOAT), [1]))
    if way == 3:
        last = g("Unsqueeze", g("Sub", g.lengths(), 1), [1])
        places = g("Concat", g.count(0, 1), last, axis=1)
        return g("Unsqueeze", g("GatherND", h, places), [1])
    return g("Reduce" + g.pick(*REDUCTIONS), maybe_blank(g, h), g.pick([axis], [axis], [0, 1], [1, 2], [2]))


def with_pooled(g: Graph, h: str) -> str:
    return g(g.pick("Add", "Sub", "Mul"), h, pool(g, h))


def move(g: Graph, h: str) -> str:
    way, axis = g.rng.randrange(7), g.pick(0, 1, 1)
    if way == 0:
        return g("Slice", h, [-1], [-END], [axis], [-1])
    if way == 1:
        return g("CumSum", maybe_blank(g, h), axis, reverse=g.pick(0, 1), exclusive=g.pick(0, 1))
    if way == 2:
        first, rest = g("Slice", h, [0], [1], [axis]), g("Slice", h, *g.pick(([1], [END]), ([0], [-1])), [axis])
        return g("Concat", *g.pick((first, rest), (rest, first)), axis=axis)
    if way == 3:
        return g(g.pick("Add", "Mul"), h, g("Cast", g.pick(g.size(axis), g.count(axis, 1 - axis, 2)), to=1))
    if way == 4:
        doubled = g("Concat", h, g.pick(*g.earlier), axis=axis)
        return g("Add", *g.results(2, "Split", g("Tanh", doubled), axis=axis, num_outputs=2))
    regrouped = g("Reshape", h, g.pick([-1, 2], [2, -1], [0, -1], [0, 2, -1], [-1, 2, 2]))
    return g("Reshape", g(g.pick("Softmax", "Tanh"), regrouped), g("Shape", h))


STEPS: tuple[Callable[[Graph, str], str], ...] = (
    *(blank, unary, unary, binary, binary, linear, linear, normalize),
    *(attend, attend, attend_fused, window, recur, with_pooled, move),
)


def masked(rng: random.Random) -> onnx.ModelProto:
    g = Graph(rng)
    for _ in range(rng.randint(1, 5)):
        g.earlier.append(rng.choice(STEPS)(g, g.earlier[-1]))
    result = g.earlier[-1] if rng.random() < 0.6 else pool(g, g.earlier[-1])
    inputs = [
        helper.make_tensor_value_info("x", TensorProto.FLOAT, [BATCH, TOKENS, WIDTH]),
        helper.make_tensor_value_info(MASK, TensorProto.INT64, [BATCH, TOKENS]),
    ]
    output = helper.make_tensor_value_info(result, TensorProto.FLOAT, [None] * 3)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(g.nodes, "masked", inputs, [output], g.weights)
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def general(rng: random.Random) -> onnx.ModelProto:
    """A short graph of the differential fuzzer's operators, whose last node gives the outputs. It ignores its mask."""
    g = Builder(rng, rng.choice(OPSETS), {BATCH: 3, TOKENS: 5, "c": 4}, itertools.count())
    dims: list[int | str] = [BATCH, TOKENS, *(g.one_of("c", 1, 2, 4) for _ in range(rng.randint(0, 2)))]
    if g.chance(0.5):
        rng.shuffle(dims)
    g.pool.append(g.input(FLOAT, dims))
    wanted = rng.randint(1, 6)
    while len(g.nodes) < wanted:
        grow(g)
    model = assemble(g.opset, g.nodes, g.inputs, g.initializers)
    model.graph.input.append(helper.make_tensor_value_info(MASK, TensorProto.INT64, [BATCH, TOKENS]))
    del model.graph.output[:]
    for name in filter(None, g.nodes[-1].output):
        model.graph.output.add(name=name)
    return model


def generate(seed: str) -> onnx.ModelProto:
    rng = random.Random(seed)
    return masked(rng) if rng.random() < 0.6 else general(rng)
