"""Puts random chains of light operators between two products, and looks for a loss that was not needed."""

import json
import random
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from tools.halved.traps import TOLERANCE, build, feed, relative_error

UNARY = [
    "Relu",
    "Abs",
    "Neg",
    "Tanh",
    "Sigmoid",
    "Exp",
    "Log",
    "Sqrt",
    "Reciprocal",
    "Sin",
    "Erf",
    "Softmax",
    "Softplus",
]
BINARY = ["Add", "Sub", "Mul", "Mul", "Div", "Max", "Min"]
REDUCTIONS = ["ReduceMean", "ReduceMax", "ReduceL2"]
CONSTANTS = [1e-9, 1e-6, 1e-4, 0.01, 0.1, 0.5, 1, -1, 2, 7, -12, 30, -30, 300, -3000, 1e5]


def chain(rng: random.Random) -> str:
    names, nodes = ["h"], []
    for at in range(rng.randint(2, 6)):
        last, other, kind = names[-1], rng.choice(names), rng.random()
        if kind < 0.35:
            call = f"{rng.choice(UNARY)}({last})"
        elif kind < 0.7:
            call = f"{rng.choice(BINARY)}({last}, {rng.choice(CONSTANTS)})"
        elif kind < 0.9:
            call = f"{rng.choice(BINARY)}({last}, {other})"
        else:
            nodes.append(f"r{at} = {rng.choice(REDUCTIONS)}<axes=[-1]>({other})")
            call = f"{rng.choice(BINARY)}({last}, r{at})"
        names.append(f"t{at}")
        nodes.append(f"t{at} = {call}")
    return "; ".join([*nodes, f"y = MatMul({names[-1]}, v)"])


def run(model: onnx.ModelProto) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.asarray(ReferenceEvaluator(model).run(None, feed(model))[0])  # type: ignore[index]


def check_all(binary: Path, count: int, scratch: Path) -> bool:
    """A chain that magnifies the first product's own rounding past a quarter of the tolerance is skipped."""
    tried, wrong, wide = 0, 0, 0
    before, after = scratch / "before.onnx", scratch / "after.onnx"
    for seed in range(count):
        nodes = chain(random.Random(seed))
        model = build({"nodes": nodes})
        rounding = "a = Cast<to=10>(x); b = Cast<to=10>(w); c = MatMul(a, b); g = Cast<to=1>(c); "
        expected = run(model)
        floor = run(build({"nodes": rounding + nodes.replace("(h", "(g").replace(" h)", " g)")}))
        if not np.isfinite(expected).all() or not relative_error(expected, floor) < TOLERANCE / 4:
            continue
        onnx.save(model, before)
        command: list[str | Path] = [binary, "convert", before, "-o", after, "--dtype=float16", "--format=json"]
        wide += json.loads(subprocess.check_output(command))["precision"]["products"] < 2
        tried += 1
        if not (error := relative_error(expected, run(onnx.load(after)))) <= TOLERANCE:
            wrong += 1
            print(f"seed {seed}, error {error:.2g}: {nodes}", flush=True)
    print(f"{wrong} wrong of {tried}; a product stays float32 in {wide}")
    return tried > 0 and wrong == 0
