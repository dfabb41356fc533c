"""Random graphs with a batch `a`, positions `b` and a mask, built from the parts that sequence models have."""

import itertools
import random
from collections.abc import Callable

import onnx
from onnx import TensorProto, helper

from tools.differential.builder import FLOAT, Builder
from tools.differential.case import assemble
from tools.differential.generate import OPSETS
from tools.differential.recipes import grow
from tools.independence import attention, layers, moves
from tools.independence.builder import BATCH, MASK, TOKENS, WIDTH, Graph, blank
from tools.independence.moves import pool


def step(g: Graph, h: str) -> str:
    return g.rng.choice(STEPS)(g, h)


def residual(g: Graph, h: str) -> str:
    return g("Add", h, layers.linear(g, step(g, h)))


def branch(g: Graph, h: str) -> str:
    decider = g.pick(g.name(1.0), g("ReduceSum", g.weight(1), keepdims=0), g("ReduceSum", h, keepdims=0))
    decider = g.pick(decider, decider, g("Cast", g("Sub", g.size(g.pick(0, 1)), 2), to=TensorProto.FLOAT))
    then, otherwise = (g.subgraph({}, lambda: [step(g, h)]) for _ in range(2))
    return g("If", g("Greater", decider, 0.0), then_branch=then, else_branch=otherwise)


def loop(g: Graph, h: str) -> str:
    trip, going, carried, item = (g.fresh() for _ in range(4))
    if g.pick(True, False):
        inputs = {trip: TensorProto.INT64, going: TensorProto.BOOL, carried: TensorProto.FLOAT}
        body = g.subgraph(inputs, lambda: [going, g("Tanh", step(g, carried))])
        return g("Loop", g.pick(2, 2, g.size(0)), True, h, body=body)
    axis, direction = g.pick(0, 1, 1), [g.pick(0, 0, 1)]
    body = g.subgraph(dict.fromkeys([carried, item], TensorProto.FLOAT), lambda: [g("Add", carried, item)] * 2)
    zeros = g("ConstantOfShape", g.sizes(g.size(1 - axis), WIDTH))
    axes = {"scan_input_axes": [axis], "scan_output_axes": [axis]}
    directions = {"scan_input_directions": direction, "scan_output_directions": direction}
    return g.results(2, "Scan", zeros, h, body=body, num_scan_inputs=1, **axes, **directions)[1]


STEPS: tuple[Callable[[Graph, str], str], ...] = (
    *(blank, layers.unary, layers.binary, layers.linear, attention.attend) * 2,
    *(layers.normalize, layers.window, layers.resample, layers.recur, residual, branch, loop),
    *(attention.attend_by_heads, attention.attend_with_past, attention.attend_standard),
    *(attention.attend_grouped, attention.attend_fused),
    *(moves.with_pooled, moves.move, moves.towers, moves.assign),
)


def masked(rng: random.Random) -> onnx.ModelProto:
    g = Graph(rng)
    for _ in range(rng.randint(1, 4)):
        g.earlier.append(step(g, g.earlier[-1]))
    result = g.earlier[-1] if rng.random() < 0.6 else pool(g, g.earlier[-1])
    inputs = [
        helper.make_tensor_value_info("x", TensorProto.FLOAT, [BATCH, TOKENS, WIDTH]),
        helper.make_tensor_value_info(MASK, TensorProto.INT64, [BATCH, TOKENS]),
    ]
    output = helper.make_tensor_value_info(result, TensorProto.FLOAT, [None] * 3)
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(g.nodes, "masked", inputs, [output], g.weights)
    return helper.make_model(graph, opset_imports=opsets, ir_version=11)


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
    return masked(rng) if rng.random() < 0.7 else general(rng)
