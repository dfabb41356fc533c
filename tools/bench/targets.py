"""Times `check` with each target against a plain one."""

from pathlib import Path

from tools.bench import table
from tools.bench.decoder import decoder
from tools.bench.process import measure, milliseconds
from tools.bench.scaling import generated, write_graph
from tools.bench.strain import ANSWERS

# The oldest release has the longest chain of profiles to look through.
TARGETS = ("onnxruntime:1.15", "qnn", "openvino", "webgpu", "cuda", "tensorrt", "coreml", "onnx")
MAX_SHARE = 0.2
LAYERS = 32


def compare(binary: Path, published: dict[str, Path], folder: Path, runs: int) -> bool:
    """Whether each target adds less than `MAX_SHARE` to the processor time."""
    layers = generated(folder / f"decoder-{LAYERS}.onnx", lambda path: write_graph(decoder, LAYERS, path))
    calls: dict[str, list[str | Path]] = {name: [path] for name, path in published.items()}
    calls[f"a decoder of {LAYERS} layers"] = [layers]
    calls["the same with ranges"] = [layers, "--dim=batch=1..8", "--dim=tokens=1..4096", "--dim=past=0..4096"]
    table.heading("What a target adds to `check`", "model", "plain", *TARGETS)
    worst = 0.0
    for name, arguments in calls.items():
        check = [binary, "check", *arguments]
        plain, *others = measure([check, *([*check, "--target", target] for target in TARGETS)], runs, ANSWERS)
        shares = [figures.cpu_seconds / plain.cpu_seconds - 1 for figures in others]
        table.row(name, milliseconds(plain.cpu_seconds), *(f"{share:+.0%}" for share in shares))
        worst = max(worst, *shares)
    return worst < MAX_SHARE
