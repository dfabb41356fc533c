"""Valid graphs of about a given number of nodes, each of which strains another part of the tool."""

from collections.abc import Callable, Sequence

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

NESTING_DEPTH = 8


def model_of(graph: GraphProto) -> ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def tensor(name: str, shape: Sequence[int | str | None], dtype: int = TensorProto.FLOAT) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, dtype, shape)


def chain(count: int) -> GraphProto:
    """Each node reads the one before."""
    steps: list[tuple[str, list[str]]] = [
        ("MatMul", ["weight"]),
        ("Add", ["bias"]),
        ("Transpose", []),
        ("Relu", []),
        ("Transpose", []),
    ]
    nodes = []
    for at in range(count):
        op, operands = steps[at % len(steps)]
        nodes.append(helper.make_node(op, [f"x{at}", *operands], [f"x{at + 1}"], f"node{at}"))
    weights = [
        numpy_helper.from_array(np.ones((64, 64), np.float32), "weight"),
        numpy_helper.from_array(np.ones(64, np.float32), "bias"),
    ]
    inputs, outputs = [tensor("x0", ["batch", "tokens", 64])], [tensor(f"x{count}", [None] * 3)]
    return helper.make_graph(nodes, "chain", inputs, outputs, weights)


def foldable(count: int, length: int = 64) -> GraphProto:
    """Each node adds a constant to the constant before, and the last one adds the sum to the input."""
    nodes = [helper.make_node("Add", [f"c{at}", "c0"], [f"c{at + 1}"], f"node{at}") for at in range(count - 1)]
    nodes.append(helper.make_node("Add", ["x", f"c{count - 1}"], ["y"], "last"))
    first = numpy_helper.from_array(np.arange(length, dtype=np.int64), "c0")
    x, y = (tensor(name, ["batch", length], TensorProto.INT64) for name in "xy")
    return helper.make_graph(nodes, "foldable", [x], [y], [first])


def wide(count: int) -> GraphProto:
    """All nodes read one input, and one node joins their outputs."""
    names = [f"y{at}" for at in range(count - 1)]
    nodes = [helper.make_node("Relu", ["x"], [name]) for name in names]
    nodes.append(helper.make_node("Concat", names, ["joined"], axis=1))
    return helper.make_graph(nodes, "wide", [tensor("x", ["batch", "tokens"])], [tensor("joined", [None] * 2)])


def many_inputs(count: int) -> GraphProto:
    """One Concat joins this many inputs, each of which has a batch of one."""
    names = [f"x{at}" for at in range(count)]
    node = helper.make_node("Concat", names, ["joined"], axis=1)
    return helper.make_graph([node], "many", [tensor(name, [1, 4]) for name in names], [tensor("joined", [None] * 2)])


def symbols(count: int) -> GraphProto:
    """Every four nodes bring an input size, a size that the data decides, and an output."""
    graph = GraphProto(name="symbols")
    for at in range(count // 4):
        graph.input.append(tensor(f"x{at}", [f"rows{at}", 8]))
        graph.node.extend(
            [
                helper.make_node("Concat", [f"x{max(at - 1, 0)}", f"x{at}"], [f"pair{at}"], axis=0),
                helper.make_node("Relu", [f"pair{at}"], [f"positive{at}"]),
                helper.make_node("NonZero", [f"positive{at}"], [f"found{at}"]),
                helper.make_node("Transpose", [f"found{at}"], [f"y{at}"]),
            ]
        )
        graph.output.append(tensor(f"y{at}", [None, 2], TensorProto.INT64))
    return graph


def requirements(count: int) -> GraphProto:
    """Each node needs something new: two sizes to be equal, one to be even, or a shared one to be larger still."""
    graph = GraphProto(name="requirements", input=[tensor("table", ["entries"]), tensor("x0", ["rows0", "columns0"])])
    for at in range(1, count // 3 + 1):
        graph.input.append(tensor(f"x{at}", [f"rows{at}", f"columns{at}"]))
        graph.initializer.append(numpy_helper.from_array(np.array(at, np.int64), f"index{at}"))
        graph.node.extend(
            [
                helper.make_node("MatMul", [f"x{at - 1}", f"x{at}"], [f"product{at}"]),
                helper.make_node("Split", [f"product{at}"], [f"top{at}", f"bottom{at}"], axis=0),
                helper.make_node("Gather", ["table", f"index{at}"], [f"entry{at}"]),
            ]
        )
        graph.output.extend([tensor(f"top{at}", [None] * 2), tensor(f"entry{at}", [])])
    return graph


def nested(count: int) -> GraphProto:
    """A chain of towers of If and Loop nodes, whose innermost graphs read the main graph's values."""
    inputs = [
        tensor("x0", ["batch", 64]),
        tensor("flag", [], TensorProto.BOOL),
        tensor("trips", [], TensorProto.INT64),
    ]
    towers = count // (2 * NESTING_DEPTH + 1)
    nodes = [tower(f"x{at}", f"x{at + 1}", NESTING_DEPTH) for at in range(towers)]
    return helper.make_graph(nodes, "nested", inputs, [tensor(f"x{towers}", [None] * 2)])


def tower(source: str, result: str, depth: int) -> NodeProto:
    """Two nodes for each level, and one at the bottom. Every fourth level is a Loop."""
    if depth == 0:
        return helper.make_node("Relu", [source], [result])
    first, second = f"{result}a", f"{result}b"
    inner, outputs = tower(source, first, depth - 1), [tensor(first, [None] * 2)]
    if depth % 4 != 0:
        other = helper.make_node("Neg", [source], [second])
        then_branch = helper.make_graph([inner], "then", [], outputs)
        else_branch = helper.make_graph([other], "else", [], [tensor(second, [None] * 2)])
        return helper.make_node("If", ["flag"], [result], then_branch=then_branch, else_branch=else_branch)
    going = tensor(f"{result}_going", [], TensorProto.BOOL)
    inputs = [tensor(f"{result}_trip", [], TensorProto.INT64), going, tensor(f"{result}_sum", [None] * 2)]
    add = helper.make_node("Add", [first, f"{result}_sum"], [second])
    body = helper.make_graph([inner, add], "body", inputs, [going, tensor(second, [None] * 2)])
    return helper.make_node("Loop", ["trips", "", source], [result], body=body)


KINDS: list[Callable[[int], GraphProto]] = [chain, wide, many_inputs, symbols, requirements, nested]
