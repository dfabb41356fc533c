"""Times the calls that strain onnx-shapes most: many requirements, symbols, layers, coupled sizes and models."""

import json
import subprocess
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from onnx import GraphProto, helper, numpy_helper

from tools.bench import graphs, table
from tools.bench.decoder import decoder
from tools.bench.graphs import tensor
from tools.bench.process import Command, measure
from tools.bench.scaling import generated, write_graph

COUPLED = 100
MODELS = 10_000
HARD_PROOFS = 300
# Failed and undecided are answers too.
ANSWERS = (0, 1, 3)


def coupled(count: int, limit: int = 1_000_000) -> GraphProto:
    """Each size must be even, and their sum must fit a table."""
    graph = GraphProto(name="coupled", output=[tensor("y", [None])])
    graph.input.extend([*(tensor(f"x{at}", [f"n{at}"]) for at in range(count)), tensor("table", [limit])])
    graph.initializer.append(numpy_helper.from_array(np.array([-1, 2], np.int64), "pairs"))
    graph.initializer.append(numpy_helper.from_array(np.array([0], np.int64), "zero"))
    graph.node.extend(helper.make_node("Reshape", [f"x{at}", "pairs"], [f"paired{at}"]) for at in range(count))
    graph.node.extend(
        [
            helper.make_node("Concat", [f"x{at}" for at in range(count)], ["joined"], axis=0),
            helper.make_node("Shape", ["joined"], ["length"]),
            helper.make_node("Slice", ["table", "zero", "length"], ["positions"]),
            helper.make_node("Add", ["joined", "positions"], ["y"]),
        ]
    )
    return graph


def equal(count: int) -> GraphProto:
    """Inputs whose first axes have no names, and must be equal."""
    names = [f"x{at}" for at in range(count)]
    node = helper.make_node("Concat", names, ["y"], axis=1)
    return helper.make_graph([node], "equal", [tensor(name, [None, 1]) for name in names], [tensor("y", [None, count])])


def compare_calls(binary: Path, folder: Path, runs: int) -> None:
    def model(kind: Callable[[int], GraphProto], count: int) -> Path:
        return generated(folder / f"{kind.__name__}-{count}.onnx", lambda path: write_graph(kind, count, path))

    layers, alike = model(decoder, 800), model(equal, 1000)
    ranges = [f"--dim=n{at}=2..100000" for at in range(COUPLED)]
    calls: dict[str, Command] = {
        "`infer`, 100,000 nodes with a requirement at each": ["infer", model(graphs.requirements, 100_000)],
        "`infer`, 100,000 nodes with a symbol for every two": ["infer", model(graphs.symbols, 100_000)],
        "`simplify`, a chain of 100,000 foldable nodes": [
            *("simplify", model(graphs.foldable, 100_000)),
            *("-o", folder / "folded.onnx"),
        ],
        "`check`, a decoder of 800 layers": ["check", layers],
        "`diff`, that decoder with itself": ["diff", layers, layers],
        "`check`, a range on each of 100 coupled sizes": ["check", model(coupled, COUPLED), *ranges],
        "`contract`, 1,000 unnamed axes that must be equal": ["contract", alike],
        "`diff`, that model with itself": ["diff", alike, alike],
    }
    table.heading("Under strain", "call", "time", "processor time", "peak memory")
    for name, arguments in calls.items():
        table.row(name, *measure([[binary, *arguments]], runs, ANSWERS)[0].cells())


def write_models(path: Path) -> None:
    """No two have the same formulas."""
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(MODELS):
            archive.writestr(str(number), graphs.model_of(coupled(4, 1000 + number)).SerializeToString())


def compare_growth(python: Path, folder: Path) -> None:
    """`python` must be able to import onnx_shapes."""
    models = generated(folder / "many.zip", write_models)
    table.heading("One Python process", "call", "models", "after the first tenth", "at the end", "kept for each")
    for call, count in [("infer", MODELS), ("check", HARD_PROOFS)]:
        command: Sequence[str | Path] = [python, Path(__file__).with_name("resident.py"), models, call, str(count)]
        early, late = json.loads(subprocess.check_output(command))
        kept = (late - early) / (count - count // 10)
        table.row(f"`{call}`", f"{count:,}", f"{early / 1e6:.1f} MB", f"{late / 1e6:.1f} MB", f"{kept:,.0f} bytes")
