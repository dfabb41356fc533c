"""Runs whole models, with their real weights and their noise fixed. The results must agree to the bit."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from tools.bench import table
from tools.bench.peers import download
from tools.differential.case import all_nodes
from tools.truth.runtime import Arrays, plain_options

Feeder = Callable[[np.random.Generator, int], Arrays]
LENGTHS = (5, 12)


def minilm(rng: np.random.Generator, length: int) -> Arrays:
    ids = rng.integers(1, 1000, (2, length))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def piper(rng: np.random.Generator, length: int) -> Arrays:
    scales = np.array([0.667, 1, 0.8], np.float32)
    return {"input": rng.integers(1, 100, (1, length)), "input_lengths": np.array([length]), "scales": scales}


def kokoro(rng: np.random.Generator, length: int) -> Arrays:
    style = rng.standard_normal((1, 256), np.float32) / 10
    return {"input_ids": rng.integers(1, 100, (1, length)), "style": style, "speed": np.ones(1, np.float32)}


def silero(rng: np.random.Generator, length: int) -> Arrays:
    samples, rate = (576, 16000) if length == LENGTHS[0] else (288, 8000)
    state = rng.standard_normal((2, length, 128), np.float32)
    return {"input": rng.standard_normal((length, samples), np.float32), "state": state, "sr": np.array(rate)}


def with_seeds(source: Path, target: Path) -> Path:
    model = onnx.load(source)
    for number, node in enumerate(all_nodes(model.graph.node)):
        if node.op_type.startswith("Random") and all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", float(number)))
    onnx.save(model, target)
    return target


def run(model: Path, inputs: Arrays) -> list[np.ndarray]:
    """A new session starts each random node at its seed."""
    results: list[np.ndarray] = onnxruntime.InferenceSession(model, plain_options()).run(None, inputs)
    return results


def compare(binary: Path, name: str, model: Path, feeder: Feeder) -> bool:
    feeds = [feeder(np.random.default_rng(length), length) for length in LENGTHS]
    expected = [run(model, inputs) for inputs in feeds]
    fixed = [f"--shape={key}={'x'.join(map(str, value.shape))}" for key, value in feeds[0].items() if value.shape]
    agree, out = True, model.with_name("after.onnx")
    for sizes, flags, count in (("dynamic", [], len(feeds)), ("fixed", fixed, 1)):
        nodes = json.loads(subprocess.check_output([binary, "simplify", model, "-o", out, "--format=json", *flags]))[
            "nodes"
        ]
        pairs = [pair for at in range(count) for pair in zip(expected[at], run(out, feeds[at]), strict=True)]
        is_same = all(np.array_equal(old, new, equal_nan=True) for old, new in pairs)
        table.row(name, sizes, str(nodes["before"]), str(nodes["after"]), "equal" if is_same else "DIFFERENT")
        agree &= is_same
    return agree


def compare_all(binary: Path, silero_model: Path | None, scratch: Path) -> bool:
    feeders: dict[str, Feeder] = {"MiniLM": minilm, "Piper": piper, "Kokoro": kokoro, "Silero VAD": silero}
    models = download() | ({"Silero VAD": silero_model} if silero_model else {})
    table.heading("Before and after", "model", "input sizes", "nodes before", "nodes after", "results")
    agree = True
    for name, model in models.items():
        agree &= compare(binary, name, with_seeds(model, scratch / "before.onnx"), feeders[name])
    return agree
