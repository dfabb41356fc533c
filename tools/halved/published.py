"""Converts whole models with their real weights, beside ONNX Runtime's converter."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from tools.bench import table
from tools.bench.peers import download
from tools.bench.process import Command, FailedError, measure, run_once
from tools.halved.traps import relative_error
from tools.simplified import results
from tools.truth.runtime import Arrays

PEER_SCRIPT = """import onnx, sys
from onnxruntime.transformers.float16 import convert_float_to_float16
onnx.save(convert_float_to_float16(onnx.load(sys.argv[1]), keep_io_types=True), sys.argv[2])"""
FEEDERS: dict[str, results.Feeder] = {"MiniLM": results.minilm, "Piper": results.piper, "Kokoro": results.kokoro}


def commands(binary: Path, source: Path, target: Path) -> dict[str, Command]:
    return {
        "onnx-shapes": [binary, "convert", source, "-o", target, "--dtype=float16"],
        "ONNX Runtime's converter": [sys.executable, "-c", PEER_SCRIPT, source, target],
    }


def with_rounding(source: Path, target: Path) -> Path:
    """ONNX Runtime computes chains of float16 nodes in float32 on the CPU. This rounds after each of them.

    Each result goes through a Reshape to its own shape, which has a kernel in float16.
    """
    model = onnx.load(source)
    typed = onnx.shape_inference.infer_shapes(model).graph.value_info
    narrow = {info.name for info in typed if info.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16}
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        for at, name in enumerate(node.output):
            if name in narrow and node.op_type != "Constant":
                node.output[at] = f"{name}/exact"
                nodes.append(helper.make_node("Shape", [f"{name}/exact"], [f"{name}/shape"]))
                nodes.append(helper.make_node("Reshape", [f"{name}/exact", f"{name}/shape"], [name]))
    copies = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]
    del model.graph.node[:]
    model.graph.node.extend(copies)
    onnx.save(model, target)
    return target


def worst_error(model: Path, feeds: list[Arrays], expected: list[np.ndarray]) -> float:
    errors = [relative_error(old, results.run(model, inputs)[0]) for inputs, old in zip(feeds, expected, strict=True)]
    return float(np.max(errors))


def compare_results(binary: Path, scratch: Path) -> bool:
    table.heading("In float16", "model", "program", "size", "relative error")
    agree, after = True, scratch / "after.onnx"
    for name, published in download().items():
        model = results.with_seeds(published, scratch / "before.onnx")
        feeds = [FEEDERS[name](np.random.default_rng(length), length) for length in results.LENGTHS]
        expected = [results.run(model, inputs)[0] for inputs in feeds]
        for program, command in commands(binary, model, after).items():
            try:
                run_once(command, (0,))
                size = after.stat().st_size / model.stat().st_size
                error = worst_error(with_rounding(after, scratch / "rounded.onnx"), feeds, expected)
                table.row(name, program, f"{size:.0%}", f"{error:.2g}")
            except Exception as failure:  # The runtime's errors share no narrower class.
                table.row(name, program, "", " ".join(str(failure).split())[:120])
                error = float("inf")
            agree &= program != "onnx-shapes" or error <= 0.02
    return agree


def compare_speed(binary: Path, scratch: Path, runs: int) -> None:
    table.heading("Converting", "model", "program", "time", "processor time", "peak memory")
    for name, model in download().items():
        for program, command in commands(binary, model, scratch / "after.onnx").items():
            try:
                table.row(name, program, *measure([command], runs)[0].cells())
            except FailedError as error:
                table.row(name, program, " ".join(str(error).split())[-120:])
