"""Runs whole models with their real weights. Their noise is replaced, since each runtime draws its own."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

from tools.bench import table
from tools.bench.peers import download
from tools.simplified.results import kokoro, minilm, piper
from tools.truth.runtime import Array, Arrays

LENGTH = 9
TOLERANCE = 1e-3
# It must run in the oldest Python and runtime that are tried.
RUN = """
import sys, numpy, onnxruntime
model, inputs, outputs = sys.argv[1:]
numpy.savez(outputs, *onnxruntime.InferenceSession(model).run(None, dict(numpy.load(inputs))))
"""


def without_noise(source: Path, target: Path) -> Path:
    model = onnx.load(source)
    for node in model.graph.node:
        if node.op_type in ("RandomNormalLike", "RandomUniformLike"):
            node.op_type = "Sin"
            del node.attribute[:]
    onnx.save(model, target)
    return target


def run(python: Path, model: Path, inputs: Arrays) -> list[Array]:
    given, taken = model.with_name("inputs.npz"), model.with_name("outputs.npz")
    np.savez(given, allow_pickle=False, **inputs)
    subprocess.run([python, "-c", RUN, model, given, taken], check=True, capture_output=True)
    return list(np.load(taken).values())


def distance(old: Array, new: Array) -> float:
    """The norm of the difference, as a share of the original's."""
    return float(np.linalg.norm(new - old) / np.linalg.norm(old)) if old.shape == new.shape else np.inf


def compare_all(binary: Path, only: list[str] | None, opsets: list[int], python: Path, scratch: Path) -> bool:
    feeders = {"MiniLM": minilm, "Piper": piper, "Kokoro": kokoro}
    table.heading("Before and after", "model", "opset", "nodes before", "nodes after", "relative difference")
    agree, out = True, scratch / "after.onnx"
    for name, published in download().items():
        if only and name not in only:
            continue
        model = without_noise(published, scratch / "before.onnx")
        inputs = feeders[name](np.random.default_rng(0), LENGTH)
        expected = run(Path(sys.executable), model, inputs)
        for opset in opsets:
            command: list[str | Path] = [binary, "convert", model, "-o", out, f"--opset={opset}", "--format=json"]
            try:
                nodes = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["nodes"]
                worst = max(map(distance, expected, run(python, out, inputs)))
            except subprocess.CalledProcessError as error:
                table.row(name, str(opset), error.stderr.decode().strip().splitlines()[-1][:250])
                agree = False
                continue
            table.row(name, str(opset), str(nodes["before"]), str(nodes["after"]), f"{worst:.1e}")
            agree &= worst <= TOLERANCE
    return agree
