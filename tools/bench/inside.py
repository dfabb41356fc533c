"""Times `diff` on models that grow, and on gigabytes of weights."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from onnx import GraphProto, TensorProto, helper

from tools.bench import graphs, table
from tools.bench.process import Command, measure
from tools.bench.scaling import NODE_COUNTS, generated

LAYERS = 64
SIDE = 4096
LAYER_BYTES = 4 * SIDE * SIDE
# The places of the nodes that the new model replaces, from the number of nodes. Those of a chain's Relus end in 3 or 8.
CHANGES: dict[str, Callable[[int], range]] = {
    "one node": lambda count: range(count // 2 + 3, count, count),
    "every tenth node": lambda count: range(3, count, 10),
}


def write_chain(count: int, replaced: range, path: Path) -> None:
    """With a change, all nodes and inner tensors are renamed too."""
    graph = graphs.chain(count)
    for at in replaced:
        graph.node[at].op_type = "Tanh"
    kept = {x.name for x in (*graph.input, *graph.output, *graph.initializer)}
    for node in graph.node if replaced else []:
        node.name += "'"
        for names in (node.input, node.output):
            names[:] = [name if name in kept else f"{name}'" for name in names]
    path.write_bytes(graphs.model_of(graph).SerializeToString())


def write_layers(element: bytes, path: Path) -> None:
    """Each layer has zeros, but for `element` at its end. The data file is sparse, so it takes little room."""
    graph = GraphProto(name="layers", input=[graphs.tensor("x0", ["batch", SIDE])])
    graph.output.append(graphs.tensor(f"x{LAYERS}", [None] * 2))
    with path.with_suffix(".data").open("wb") as data:
        for at in range(LAYERS):
            graph.node.append(helper.make_node("MatMul", [f"x{at}", f"w{at}"], [f"x{at + 1}"]))
            weight = graph.initializer.add(name=f"w{at}", dims=[SIDE, SIDE], data_type=TensorProto.FLOAT)
            weight.data_location = TensorProto.EXTERNAL
            place = {"location": Path(data.name).name, "offset": at * LAYER_BYTES, "length": LAYER_BYTES}
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            data.seek((at + 1) * LAYER_BYTES - len(element))
            data.write(element)
    path.write_bytes(graphs.model_of(graph).SerializeToString())


def compare_models(binary: Path, folder: Path, runs: int) -> None:
    calls: dict[str, Command] = {}
    for name, places in CHANGES.items():
        for count in NODE_COUNTS:
            old = generated(folder / f"old-{count}.onnx", partial(write_chain, count, range(0)))
            new = generated(folder / f"{name}-{count}.onnx", partial(write_chain, count, places(count)))
            calls[f"{count:,} nodes, {name} replaced"] = [binary, "diff", old, new, "--identical"]
    old = generated(folder / "zeros.onnx", partial(write_layers, bytes(4)))
    new = generated(folder / "ones.onnx", partial(write_layers, b"\0\0\x80\x3f"))
    calls[f"{LAYERS * LAYER_BYTES >> 30} GiB of weights in each"] = [binary, "diff", old, new, "--identical"]
    table.heading("Inside", "`diff --identical`", "time", "processor time", "peak memory")
    for name, figures in zip(calls, measure(list(calls.values()), runs, exits=(1,)), strict=True):
        table.row(name, *figures.cells())
