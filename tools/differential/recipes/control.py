"""Recipes for If, Loop and Scan, with bodies that use names from outside."""

from dataclasses import replace

import onnx
from onnx import helper

from tools.differential.arithmetic import Axis, combine, compare, formula, scalar, small_size, value_of
from tools.differential.builder import BOOL, FLOAT, INT64, Builder, Tensor
from tools.differential.operands import cast, pick, signed, some_axis
from tools.differential.recipes.registry import grow, recipe


def scope(g: Builder, *parameters: Tensor) -> Builder:
    """A builder for a subgraph. Its inputs and initializers go to the main graph."""
    return replace(g, nested=True, nodes=[], pool=[*g.pool, *parameters])


def some_result(body: Builder, dtype: int) -> Tensor:
    for _ in range(body.between(0, 2)):
        grow(body)
    return cast(body, body.pool[-1], dtype)


def subgraph(body: Builder, inputs: list[Tensor], outputs: list[Tensor], *, ranked: bool = False) -> onnx.GraphProto:
    def declare(x: Tensor, shape: list[None] | None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(x.name, x.dtype, shape)

    # A subgraph may not return a name from outside as it is.
    results = [declare(body.like(x, "Identity", x), [None] * x.rank if ranked else None) for x in outputs]
    # The runtime wants a rank for Loop's counter and condition.
    parameters = [declare(x, None if x.dtype == FLOAT else []) for x in inputs]
    return helper.make_graph(body.nodes, f"body{next(body.counter)}", parameters, results)


@recipe(4, nestable=True)
def branch(g: Builder) -> Tensor:
    x = pick(g)
    if g.chance(0.7):
        condition = compare(g, formula(g, g.between(0, 1)), g.between(1, 6))
    else:
        condition = g.const(g.chance(0.5), BOOL) if g.chance(0.3) else g.input(BOOL, [])
    bodies = [scope(g, x), scope(g, x)]
    results = [some_result(body, x.dtype) for body in bodies]
    then, otherwise = (subgraph(body, [], [y]) for body, y in zip(bodies, results, strict=True))
    taken = results[0 if condition.value is None or value_of(condition) else 1]
    result = g.fresh(x.dtype, taken.shape, [True] * taken.rank)
    g.emit("If", [condition.name], [result.name], then_branch=then, else_branch=otherwise)
    return result


@recipe(3)
def loop(g: Builder) -> list[Tensor]:
    x, trips = pick(g, 1, dtype=FLOAT), small_size(g, 0.6, 6)
    if not (isinstance(trips, Axis) and any(trips.tensor.name == given.name for given in g.inputs)):
        # At other sizes a computed count can reach thousands.
        trips = combine(g, "Min", trips, 20)
    counter, going, carried = g.fresh(INT64, []), g.fresh(BOOL, []), g.fresh(FLOAT, x.shape, x.dynamic)
    body, shape, count, keep_going = scope(g, x), list(x.shape), value_of(trips), going
    if g.chance(0.3):
        last = g.between(0, 3)
        keep_going, count = body.op("Less", counter, body.const(last)), min(count, last + 1)
    if g.chance(0.4):
        axis = some_axis(g, x)
        updated = body.op("Concat", carried, x, axis=axis)
        shape[axis] *= count + 1
    else:
        updated = body.op("Add", carried, x)
        body.pool.append(updated)
    row = some_result(body, FLOAT)
    graph = subgraph(body, [counter, going, carried], [keep_going, updated, row])
    outputs = [g.fresh(FLOAT, shape, [True] * x.rank), g.fresh(FLOAT, [count, *row.shape], [True, *row.dynamic])]
    g.emit("Loop", [scalar(g, trips).name, g.const(True, BOOL).name, x.name], [y.name for y in outputs], body=graph)
    return outputs


@recipe(2)
def scan(g: Builder) -> list[Tensor]:
    x, start = pick(g, 1, dtype=FLOAT), pick(g, dtype=FLOAT)
    axis = g.between(0, x.rank - 1)
    item = g.fresh(FLOAT, x.shape[:axis] + x.shape[axis + 1 :], x.dynamic[:axis] + x.dynamic[axis + 1 :])
    state, body = g.fresh(FLOAT, start.shape, start.dynamic), scope(g, item)
    row = some_result(body, FLOAT)
    graph = subgraph(body, [state, item], [body.like(state, "Neg", state), row], ranked=True)
    at = g.between(0, row.rank)
    stacked = g.fresh(FLOAT, [*row.shape[:at], x.shape[axis], *row.shape[at:]], [True] * (row.rank + 1))
    outputs = [g.fresh(FLOAT, start.shape, start.dynamic), stacked]
    axes = {"scan_input_axes": [signed(g, x, axis)], "scan_output_axes": [signed(g, stacked, at)]}
    g.emit("Scan", [start.name, x.name], [y.name for y in outputs], body=graph, num_scan_inputs=1, **axes)
    return outputs
