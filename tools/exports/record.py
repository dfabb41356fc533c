"""Records a model's tensors at given input shapes as a truth file."""

import gzip
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tools.truth.layout import row_major, view_layouts
from tools.truth.runtime import Arrays, RefusedError, Session, dtype_name, initializers

Shapes = Mapping[str, Sequence[int]]


def record(path: Path, source: str, sizes: Sequence[Shapes], doubtful: Sequence[Shapes] = ()) -> dict[str, Any]:
    """Writes NAME.truth.json.gz beside the model. A size in `doubtful` is kept only if the model fails on it."""
    model = onnx.load(path)
    session, weights = Session(model), initializers(model)
    runs, rejects, declared_ok = [], [], True
    for shapes in [*sizes, *doubtful]:
        feeds = make_feeds(model.graph, shapes)
        try:
            outputs = session.run(feeds)
        except RefusedError:
            rejects.append(shapes)
            continue
        if shapes in sizes:
            values = weights | feeds | outputs
            runs.append({"inputs": shapes, "tensors": describe(model.graph, outputs, values)})
            declared_ok &= declarations_hold(model.graph, values)
    if not runs:
        raise RefusedError("the model runs at none of the given sizes")
    truth = {"source": source, "runs": runs, "rejects": rejects, "declared_ok": declared_ok}
    path.with_suffix(".truth.json.gz").write_bytes(gzip.compress(json.dumps(truth).encode(), mtime=0))
    return truth


def make_feeds(graph: onnx.GraphProto, shapes: Shapes) -> Arrays:
    """Random floats, and ones for the rest: a valid token, mask and length alike."""
    random = np.random.default_rng(0)
    weights = {tensor.name for tensor in graph.initializer}
    required = {value.name for value in graph.input} - weights
    if set(shapes) - weights != required:
        raise ValueError(f"give a shape for each of the inputs {sorted(required)}, and for no other name")
    feeds = {}
    for value in graph.input:
        if value.name in shapes:
            dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            shape = tuple(shapes[value.name])
            feeds[value.name] = (random.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)).astype(dtype)
    return feeds


def describe(graph: onnx.GraphProto, outputs: Arrays, values: Arrays) -> dict[str, Any]:
    views = view_layouts(graph, values)
    tensors = {}
    for name, array in outputs.items():
        layout = views.get(name) or row_major(array.shape)
        tensors[name] = {
            "dtype": dtype_name(array),
            "shape": array.shape,
            "strides": layout.strides,
            "offset": layout.offset,
        }
    return tensors


def declarations_hold(graph: onnx.GraphProto, values: Arrays) -> bool:
    """Whether the run agrees with the declared outputs. A name that no input has matches any size."""
    named = {
        dim.dim_param: size
        for value in graph.input
        for dim, size in zip(value.type.tensor_type.shape.dim, values[value.name].shape, strict=False)
        if dim.dim_param
    }
    for value in graph.output:
        if value.name not in values or not value.type.tensor_type.HasField("shape"):
            continue
        dims, shape = value.type.tensor_type.shape.dim, values[value.name].shape
        if len(dims) != len(shape):
            return False
        for dim, size in zip(dims, shape, strict=True):
            fixed = dim.HasField("dim_value") and dim.dim_value >= 0
            if size != (dim.dim_value if fixed else named.get(dim.dim_param, size)):
                return False
    return True
