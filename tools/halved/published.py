"""Converts whole models with their real weights, beside ONNX Runtime's converter."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from tools.bench import table
from tools.bench.peers import download
from tools.bench.process import Command, FailedError, measure, run_once
from tools.halved.traps import TOLERANCE, relative_error
from tools.simplified import results

PEER_SCRIPT = """import onnx, sys
from onnxruntime.transformers.float16 import convert_float_to_float16
onnx.save(convert_float_to_float16(onnx.load(sys.argv[1]), keep_io_types=True), sys.argv[2])"""
FEEDERS: dict[str, results.Feeder] = {"MiniLM": results.minilm, "Piper": results.piper, "Kokoro": results.kokoro}
SPEECH = ("Piper", "Kokoro")
LENGTH = 12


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


def spectrum(waveform: np.ndarray) -> np.ndarray:
    """The magnitudes of short windows. A slight change of pitch moves a waveform's samples, but not these."""
    windows = np.lib.stride_tricks.sliding_window_view(waveform.ravel(), 512)[::128]
    return np.abs(np.fft.rfft(windows * np.hanning(512)))


def compare_results(binary: Path, scratch: Path) -> bool:
    """Whether our results are within the tolerance: for speech, their spectra."""
    table.heading("In float16", "model", "program", "size", "relative error", "of the spectrum")
    agree, after = True, scratch / "after.onnx"
    for name, published in download().items():
        model = results.with_seeds(published, scratch / "before.onnx")
        inputs = FEEDERS[name](np.random.default_rng(LENGTH), LENGTH)
        old = results.run(model, inputs)[0]
        for program, command in commands(binary, model, after).items():
            try:
                run_once(command, (0,))
                new = results.run(with_rounding(after, scratch / "rounded.onnx"), inputs)[0]
                errors = [relative_error(old, new)]
                if name in SPEECH:
                    errors.append(relative_error(spectrum(old), spectrum(new)))
                size = after.stat().st_size / model.stat().st_size
                table.row(name, program, f"{size:.0%}", *(f"{error:.2g}" for error in errors))
            except Exception as failure:  # The runtime's errors share no narrower class.
                table.row(name, program, "", " ".join(str(failure).split())[:120])
                errors = [float("inf")]
            agree &= program != "onnx-shapes" or errors[-1] <= TOLERANCE
    return agree


def compare_speed(binary: Path, scratch: Path, runs: int) -> None:
    table.heading("Converting", "model", "program", "time", "processor time", "peak memory")
    for name, model in download().items():
        for program, command in commands(binary, model, scratch / "after.onnx").items():
            try:
                table.row(name, program, *measure([command], runs)[0].cells())
            except FailedError as error:
                table.row(name, program, " ".join(str(error).split())[-120:])
