"""Changes one attribute or one weight of each model and renames all inside it. `diff` must name just that change."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tools.loading.mutations import nested

# The kind and the name that `diff` must report, and the old node if it is an attribute.
Expected = tuple[str, str, str | None]


def with_weights(path: Path) -> onnx.ModelProto:
    """The model with ones in the place of its external weights, and a name for each node."""
    model = onnx.load(path, load_external_data=False)
    for at, node in enumerate(node for graph in nested(model.graph) for node in graph.node):
        node.name = f"node{at}"
    for graph in nested(model.graph):
        for tensor in [*graph.initializer, *(x.t for node in graph.node for x in node.attribute)]:
            if tensor.data_location == tensor.EXTERNAL:
                ones = np.ones(tensor.dims, helper.tensor_dtype_to_np_dtype(tensor.data_type))
                tensor.CopyFrom(numpy_helper.from_array(ones, tensor.name))
    return model


def reads(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for graph in (inner for x in node.attribute if x.HasField("g") for inner in nested(x.g)):
        yield from (name for inner in graph.node for name in inner.input)


def live_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    needed, live = {x.name for x in graph.output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(reads(node))
            live.append(node)
    return live


def change_attribute(rng: random.Random, graph: onnx.GraphProto) -> Expected:
    nodes = [node for node in live_nodes(graph) if node.op_type != "Constant"]
    node, x = rng.choice([(node, x) for node in nodes for x in node.attribute if x.type in (x.INT, x.FLOAT)])
    if x.type == x.INT:
        x.i += 1
    else:
        x.f = 0.75 if x.f != 0.75 else 0.5
    return "attribute", x.name, node.name


def change_weight(rng: random.Random, graph: onnx.GraphProto) -> Expected:
    read = {name for node in live_nodes(graph) for name in node.input}
    stored = [(x.name, x) for x in graph.initializer]
    stored += [(node.output[0], x.t) for node in graph.node if node.op_type == "Constant" for x in node.attribute]
    name, tensor = rng.choice([(k, x) for k, x in stored if k in read and x.data_type == x.FLOAT and all(x.dims)])
    values = numpy_helper.to_array(tensor).copy()
    at = rng.randrange(values.size)
    values.flat[at] = 3 if values.flat[at] != 3 else 4
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return "weight", name, None


def rename(rng: random.Random, model: onnx.ModelProto) -> None:
    """Also shuffles the nodes and the initializers."""
    names = {x.name: x.name for x in (*model.graph.input, *model.graph.output)} | {"": ""}

    def new(name: str) -> str:
        return names.setdefault(name, f"t{len(names)}_{rng.randrange(1000)}")

    for graph in list(nested(model.graph)):
        for entry in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
            entry.name = new(entry.name)
        for node in graph.node:
            node.name = new(f"the node {node.name}")
            node.input[:], node.output[:] = map(new, list(node.input)), map(new, list(node.output))
    for entries in (model.graph.node, model.graph.initializer):
        entries.sort(key=lambda _: rng.random())


def trial(binary: str, old: Path, change: Callable[[random.Random, Any], Expected] | None, seed: str) -> str:
    rng, model = random.Random(seed), onnx.load(old)
    try:
        expected = [change(rng, model.graph)] if change else []
    except IndexError:
        return "has nothing of the kind"
    rename(rng, model)
    onnx.save(model, new := old.with_name("new.onnx"))
    done = subprocess.run([binary, "diff", old, new, "--format", "json"], capture_output=True, text=True)
    inside = json.loads(done.stdout)["inside"]
    found = [
        (x["kind"], x.get("name"), x["old_nodes"][0]["name"] if x["kind"] == "attribute" else None)
        for x in inside["changes"]
    ]
    if found == expected and not inside["not_compared"]:
        return "exact"
    print(f"{seed}: expected {expected}, found {found[:3]}, not compared {inside['not_compared'][:3]}", flush=True)
    return "wrong"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.changed", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("models", nargs="+", type=Path)
    options = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for path in options.models:
            onnx.save(with_weights(path), old := Path(scratch, "old.onnx"))
            for kind, change in (("names alone", None), ("attribute", change_attribute), ("weight", change_weight)):
                counts[kind, trial(options.binary, old, change, f"{options.seed}:{path.stem}")] += 1
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{count:>7} {kind}: {outcome}")
    return 1 if any(outcome == "wrong" for _, outcome in counts) else 0


if __name__ == "__main__":
    sys.exit(main())
