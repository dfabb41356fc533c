"""Compares onnx-shapes with rten and onnx on three published models."""

import json
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download

from tools.bench import table
from tools.bench.process import Command, measure, milliseconds

PUBLISHED = {
    "MiniLM": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "Piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "Kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
}
ONNX_SCRIPT = "import onnx, sys; onnx.shape_inference.infer_shapes(onnx.load(sys.argv[1]), data_prop=True)"
# Smaller initializers stay, since shapes are computed from them.
LEAST_WEIGHT_ELEMENTS = 1024


def download() -> dict[str, Path]:
    return {name: Path(hf_hub_download(*place)) for name, place in PUBLISHED.items()}


def compare_processes(models: dict[str, Path], binary: Path, rten: Path, runs: int) -> None:
    table.heading("Whole processes", "model", "program", "time", "processor time", "peak memory", "time against ours")
    for name, model in models.items():
        commands: dict[str, Command] = {
            "onnx-shapes": [binary, "infer", model],
            "rten": [rten, "-n", "0", "-q", "--infer-shapes", "on", model],
        }
        results = measure(list(commands.values()), runs)
        # It takes seconds, and so varies little.
        results += measure([[sys.executable, "-c", ONNX_SCRIPT, model]], 1)
        for program, figures in zip([*commands, f"onnx {onnx.__version__}"], results, strict=True):
            table.row(name, program, *figures.cells(), f"{figures.seconds / results[0].seconds:.1f}x")


def compare_inference(models: dict[str, Path], time_stages: Path, runs: int) -> None:
    table.heading("Inference alone", "model", "our decoding", "our inference", "our JSON", "onnx's call, no weights")
    for name, model in models.items():
        ours = [json.loads(subprocess.check_output([time_stages, model])) for _ in range(runs)]
        stages = [statistics.median(run[stage] for run in ours) for stage in ("decode", "infer", "print")]
        table.row(name, *map(milliseconds, [*stages, onnx_call_seconds(model, runs)]))


def onnx_call_seconds(path: Path, runs: int) -> float:
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if math.prod(tensor.dims) >= LEAST_WEIGHT_ELEMENTS:
            tensor.ClearField("raw_data")
            tensor.ClearField("float_data")

    def call() -> float:
        start = time.perf_counter()
        onnx.shape_inference.infer_shapes(model, data_prop=True)
        return time.perf_counter() - start

    # The first call also loads the operators' schemas.
    call()
    return statistics.median(call() for _ in range(runs))
