"""Calls of a changed model: the original's data, fitted to what the inputs now declare."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Feeds = dict[str, Any]


def fitted(model: onnx.ModelProto, feeds: Feeds) -> Feeds:
    return {x.name: fit(feeds[x.name], x.type) for x in model.graph.input if x.name in feeds}


def fit(value: Any, declared: onnx.TypeProto) -> Any:
    if isinstance(value, onnx.TensorProto):
        value = numpy_helper.to_array(value)
    tensor = declared.tensor_type
    if not isinstance(value, np.ndarray) or not tensor.elem_type:
        return value
    if tensor.HasField("shape"):
        old = [*value.shape, *[1] * len(tensor.shape.dim)]
        shape = [x.dim_value if x.HasField("dim_value") else old[at] for at, x in enumerate(tensor.shape.dim)]
        value = np.resize(value, shape)
    if tensor.elem_type == onnx.TensorProto.STRING:
        return value if value.dtype == object else np.full(value.shape, "1", object)
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    try:
        with np.errstate(all="ignore"):
            return value.astype(dtype)
    except (TypeError, ValueError):
        return np.ones(value.shape, dtype)


def with_other_data(feeds: Feeds) -> Iterator[Feeds]:
    """The call itself, then the same with all ones and with all zeros, which suit as divisors and as indices."""
    yield feeds
    for fill in (np.ones_like, np.zeros_like):
        yield {name: fill(x) if isinstance(x, np.ndarray) and x.dtype != object else x for name, x in feeds.items()}


def with_call_stored(model: onnx.ModelProto, feeds: Feeds) -> onnx.ModelProto:
    """A copy whose tensor inputs are initializers. Every run of it is this call."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.ir_version = max(copy.ir_version, 4)
    for x in list(copy.graph.input):
        if x.type.HasField("tensor_type") and isinstance(feeds.get(x.name), np.ndarray):
            copy.graph.input.remove(x)
            copy.graph.initializer.append(numpy_helper.from_array(feeds[x.name], x.name))
    return copy
