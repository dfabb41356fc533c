"""Exports architectures through both PyTorch exporters and records their truth."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from tools.exports.architectures import ARCHITECTURES, Architecture
from tools.exports.record import record


def export_all(folder: Path, only: Sequence[str]) -> bool:
    """Whether every export worked. One that fails does not stop the rest."""
    if unknown := set(only) - ARCHITECTURES.keys():
        raise ValueError(f"no architecture {', '.join(sorted(unknown))}; choose from {', '.join(ARCHITECTURES)}")
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    complete = True
    for name in only or ARCHITECTURES:
        architecture = ARCHITECTURES[name]
        for exporter in ("script", "dynamo"):
            path = folder / f"{name}.{exporter}.onnx"
            try:
                export(architecture, path, dynamo=exporter == "dynamo")
                truth = record(
                    path,
                    f"{name} with random weights, PyTorch {torch.__version__}, {exporter} exporter",
                    [architecture.shapes(sizes) for sizes in architecture.sizes],
                    [architecture.shapes(sizes) for sizes in architecture.doubtful],
                )
            except Exception as error:  # Exporters fail in many ways.
                print(f"{path.stem}: failed: {type(error).__name__}: {str(error)[:500]}", file=sys.stderr)
                path.unlink(missing_ok=True)
                complete = False
            else:
                print(f"{path.stem}: {len(truth['runs'])} runs, {len(truth['rejects'])} rejects")
    return complete


def export(architecture: Architecture, path: Path, *, dynamo: bool) -> None:
    torch.manual_seed(0)
    shapes = architecture.shapes(architecture.sizes[0])
    example = tuple(torch.ones(shapes[name], dtype=dtype) for name, (dtype, _) in architecture.inputs.items())
    axes = {
        name: {axis: dim for axis, dim in enumerate(dims) if isinstance(dim, str)}
        for name, (_, dims) in architecture.inputs.items()
    }
    options: dict[str, Any] = (
        {"dynamic_shapes": (tuple(axes.values()),), "external_data": False, "verbose": False}
        if dynamo
        else {"dynamic_axes": axes, "opset_version": 17}
    )
    with torch.no_grad():
        torch.onnx.export(architecture.build().eval(), example, path, input_names=list(axes), dynamo=dynamo, **options)
