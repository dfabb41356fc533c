"""One graph, before and after. No bit may differ, unless the summary says so."""

import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from tools.differential.case import all_nodes
from tools.folded import graphs, layers, operators
from tools.truth.agreement import agree
from tools.truth.runtime import Arrays, plain_options

KINDS: dict[str, Callable[[np.random.Generator], onnx.ModelProto]] = {
    "operators": operators.one_node,
    "chains": operators.chain,
    "resizes": operators.resize,
    "graphs": graphs.of_constants,
    "layers": layers.layer,
}


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    finding: str | None = None


def session(model: bytes) -> Any:
    try:
        return onnxruntime.InferenceSession(model, plain_options(), ["CPUExecutionProvider"], enable_fallback=0)
    except Exception:
        return None


def run(loaded: Any, inputs: Arrays) -> list[Any] | None:
    try:
        return list(loaded.run(None, inputs))
    except Exception:
        return None


def trial(binary: Path, kind: str, seed: int, folder: Path | None) -> Outcome:
    rng, outcome = np.random.default_rng(seed), Outcome()
    model = KINDS[kind](rng)
    with np.errstate(all="ignore"):
        outcome.finding = examine(binary, model, ["--fuse"] * (kind == "layers"), rng, outcome.counts)
    if outcome.finding and folder:
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(model, folder / f"{kind}-{seed}.onnx")
    return outcome


def examine(
    binary: Path, model: onnx.ModelProto, flags: list[str], rng: np.random.Generator, counts: Counter[str]
) -> str | None:
    source, names = model.SerializeToString(), [node.op_type for node in all_nodes(model.graph.node)]
    before = session(source)
    if before is None:
        counts["graphs that the runtime does not load"] += 1
        return None
    inputs = layers.feed(model, rng)
    expected = run(before, inputs)
    command = [str(binary), "simplify", "-", "-o-", *flags]
    done = subprocess.run(command, input=source, capture_output=True, check=False)
    if done.returncode in (1, 3) and (expected is None or done.returncode == 1):
        counts["graphs refused as invalid"] += 1
        return None
    if done.returncode:
        return f"{names} exits with {done.returncode}: {done.stderr.decode()[-300:]}"
    results = run(session(done.stdout), inputs)
    if expected is None:
        counts["runs that fail"] += 1
        return None if results is None or b"accept more" in done.stderr else f"{names} no longer fails"
    if results is None:
        return f"{names} now fails"
    left = [x.op_type for x in onnx.load_from_string(done.stdout).graph.node if x.op_type != "Constant"]
    counts.update({"graphs compared": 1, "nodes before": len(names), "nodes after": len(left)})
    counts.update(f"left {name}" for name in left[:1])
    counts["graphs equal to the bit"] += agree(expected, results, 0)
    tolerance = 1e-4 if b"last bits" in done.stderr else 0
    for output, old, new in zip(model.graph.output, expected, results, strict=True):
        if not agree(old, new, tolerance):
            return " ".join(f"{names[:8]}: {output.name} was {old!r:.300} and is {new!r:.300}".split())
    again = subprocess.run(command, input=done.stdout, capture_output=True, check=False)
    return None if again.stdout == done.stdout else f"{names} changes when it is simplified again"
