"""Writes a finding as a model and a text to read."""

from pathlib import Path

import onnx

from tools.differential.case import Case
from tools.differential.examine import Finding


def save(folder: Path, seed: str, case: Case, finding: Finding) -> Path:
    """The path of the text. The model lies beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{finding.kind}-{seed.replace(':', '-')}.onnx"
    onnx.save(case.model, path)
    heading = [
        f"# {finding.kind}: {' '.join(finding.detail.split())}",
        f"# at {finding.sizes}",
        f"# onnx-shapes {finding.command.replace('MODEL', path.name)}",
    ]
    text = path.with_suffix(".txt")
    text.write_text("\n".join([*heading, onnx.printer.to_text(readable(case.model)), ""]))
    return text


def readable(model: onnx.ModelProto) -> onnx.ModelProto:
    """The printer shows the values of typed fields, but not of raw bytes."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    constants = [node.attribute[0].t for node in copy.graph.node if node.op_type == "Constant"]
    for tensor in [*copy.graph.initializer, *constants]:
        values = onnx.numpy_helper.to_array(tensor).flatten()
        tensor.CopyFrom(onnx.helper.make_tensor(tensor.name, tensor.data_type, tensor.dims, values))
    return copy
