"""Times whole processes that read a model, simplify it and write it."""

from pathlib import Path

from tools.bench import table
from tools.bench.peers import download
from tools.bench.process import Command, FailedError, Figures, measure


def compare(binary: Path, python: Path, scratch: Path, runs: int) -> None:
    table.heading("Simplifying", "model", "program", "time", "processor time", "peak memory", "time against ours")
    out = scratch / "out.onnx"
    for name, model in download().items():
        ours = measure([[binary, "simplify", model, "-o", out]], runs)[0]
        row(name, "onnx-shapes", ours, ours)
        for peer in ("onnxsim", "onnxslim"):
            command: Command = [python, "-m", peer, model, out]
            try:
                row(name, peer, measure([command], runs)[0], ours)
            except FailedError as error:
                table.row(name, peer, " ".join(str(error).split())[-120:])


def row(model: str, program: str, figures: Figures, ours: Figures) -> None:
    table.row(model, program, *figures.cells(), f"{figures.seconds / ours.seconds:.1f}x")
