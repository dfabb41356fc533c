"""Valid models to start from: ONNX's operator tests and the fuzzer's graphs, in several wrappings."""

import random
import warnings
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from tools.differential.case import feeds as noise_feeds
from tools.differential.generate import generate
from tools.loading.calls import Feeds
from tools.loading.judges import opinions

MAX_BYTES = 20_000


@cache
def operator_tests() -> list[list[Any]]:
    """Grouped by their operators, so that one with hundreds of tests is not drawn more often."""
    groups: dict[frozenset[str], list[Any]] = {}
    with warnings.catch_warnings(action="ignore"):
        for case in sorted(collect_testcases(None), key=lambda case: case.name):
            if case.model and case.model.ByteSize() < MAX_BYTES and "_expanded" not in case.name:
                groups.setdefault(frozenset(node.op_type for node in case.model.graph.node), []).append(case)
    return list(groups.values())


def valid_model(rng: random.Random) -> tuple[onnx.ModelProto, Feeds]:
    while True:
        model, feeds = operator_test(rng) if rng.random() < 0.75 else random_graph(rng)
        if rng.random() < 0.5:
            store_inputs(rng, model.graph, feeds)
        if rng.random() < 0.5:
            declare_inner(model.graph)
        for at, node in enumerate(model.graph.node):
            node.name = f"node{at}"
        rng.choice([leave, leave, leave, into_branch, into_function])(rng, model, feeds)
        found = opinions(model.SerializeToString(), None)
        if not (found.checker or found.loading):
            return model, feeds


def operator_test(rng: random.Random) -> tuple[onnx.ModelProto, Feeds]:
    case = rng.choice(rng.choice(operator_tests()))
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    arrays = [np.asarray(x) if isinstance(x, np.generic) else x for x in case.data_sets[0][0]]
    return model, {x.name: array for x, array in zip(model.graph.input, arrays, strict=False)}


def random_graph(rng: random.Random) -> tuple[onnx.ModelProto, Feeds]:
    """One that runs: a graph that the fuzzer builds need not."""
    while True:
        case = generate(str(rng.random()))
        feeds = noise_feeds(case.model, case.trials[0])
        model = onnx.shape_inference.infer_shapes(case.model)
        if opinions(model.SerializeToString(), feeds).runs:
            return model, feeds


def store_inputs(rng: random.Random, graph: onnx.GraphProto, feeds: Feeds) -> None:
    for x in list(graph.input)[1:]:
        array = feeds.get(x.name)
        if x.type.HasField("tensor_type") and isinstance(array, np.ndarray) and array.nbytes < MAX_BYTES:
            graph.input.remove(x)
            tensor = numpy_helper.from_array(array, x.name)
            if rng.random() < 0.3:
                graph.node.insert(0, helper.make_node("Constant", [], [x.name], value=tensor))
            else:
                graph.initializer.append(tensor)


def declare_inner(graph: onnx.GraphProto) -> None:
    for output in graph.output:
        graph.value_info.append(output)
        graph.node.append(helper.make_node("Identity", [output.name], [f"{output.name}_copy"]))
        output.name += "_copy"


def leave(rng: random.Random, model: onnx.ModelProto, feeds: Feeds) -> None:
    pass


def into_branch(rng: random.Random, model: onnx.ModelProto, feeds: Feeds) -> None:
    """Both branches do what the model did. A constant or an input picks one."""
    graph = model.graph
    branch = helper.make_graph(graph.node, "branch", [], graph.output, graph.initializer, value_info=graph.value_info)
    for output in graph.output:
        output.name += "_chosen"
    for field in ("node", "initializer", "value_info"):
        graph.ClearField(field)
    outputs = [output.name for output in graph.output]
    graph.node.append(helper.make_node("If", ["choice"], outputs, "choose", then_branch=branch, else_branch=branch))
    feeds["choice"] = np.array(rng.random() < 0.5)
    if rng.random() < 0.7:
        graph.initializer.append(numpy_helper.from_array(feeds["choice"], "choice"))
    else:
        graph.input.append(helper.make_tensor_value_info("choice", onnx.TensorProto.BOOL, []))


def into_function(rng: random.Random, model: onnx.ModelProto, feeds: Feeds) -> None:
    graph = model.graph
    inputs = list(dict.fromkeys([x.name for x in graph.input] + [x.name for x in graph.initializer]))
    outputs = [output.name for output in graph.output]
    function = helper.make_function("local", "Body", inputs, outputs, graph.node, model.opset_import)
    model.functions.append(function)
    model.opset_import.add(domain="local", version=1)
    model.ir_version = max(model.ir_version, 8)
    for field in ("node", "value_info"):
        graph.ClearField(field)
    graph.node.append(helper.make_node("Body", inputs, outputs, "call", domain="local"))
