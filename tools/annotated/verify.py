"""Annotates one model, as it is and with fixed inputs, and finds what the copies get wrong."""

import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from tools.truth.runtime import FATAL_ONLY, Arrays, Session


@dataclass
class Verifier:
    binary: Path
    counts: Counter[str] = field(default_factory=Counter)

    def faults(self, model: onnx.ModelProto, runs: Sequence[Arrays]) -> Iterator[str]:
        """`runs` are inputs on which the model works. The fixed copy has the shapes of the first."""
        shapes = [f"--shape={name}={list(array.shape)}" for name, array in runs[0].items() if array.ndim > 0]
        for kind, flags, own_runs in [("dynamic", [], runs), ("fixed", shapes, runs[:1])]:
            yield from (f"{kind}: {fault}" for fault in self.copy_faults(model, flags, own_runs))

    def copy_faults(self, model: onnx.ModelProto, flags: list[str], runs: Sequence[Arrays]) -> Iterator[str]:
        original = model.SerializeToString()
        first = self.annotate(original, flags)
        if first.returncode != 0:
            yield f"exit {first.returncode}: {first.stderr.decode()}"
            return
        if self.annotate(first.stdout, flags).stdout != first.stdout:
            yield "annotating again changes the file"
        copy = onnx.load_from_string(first.stdout)
        self.counts["copies"] += 1
        if not (complaint := checker_complaint(copy)):
            self.counts["pass the checker"] += 1
        elif not checker_complaint(model):
            yield f"the checker refuses it: {complaint}"
        exposed, before = Session(model), runtime(original)
        try:
            after = runtime(first.stdout)
            results = [after.run(None, feeds) for feeds in runs]
        except Exception as error:  # The runtime's errors share no narrower base.
            yield f"the runtime refuses it: {error}"
            return
        for feeds, result in zip(runs, results, strict=True):
            yield from self.type_faults(copy.graph, feeds | exposed.run(feeds))
            if not is_same(before.run(None, feeds), result):
                yield "its outputs differ"

    def annotate(self, model: bytes, flags: list[str]) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([self.binary, "annotate", "-", "-o", "-", *flags], input=model, capture_output=True)

    def type_faults(self, graph: onnx.GraphProto, values: Arrays) -> Iterator[str]:
        """A number must be the size, and a name must stand for one size throughout the run."""
        stored = {entry.name: entry.type.tensor_type for entry in [*graph.input, *graph.value_info, *graph.output]}
        named: dict[str, int] = {}
        for name, array in values.items():
            ty = stored.get(name)
            if ty is None or not ty.HasField("shape"):
                self.counts["tensors without a shape"] += 1
                continue
            self.counts["tensors compared"] += 1
            sizes = [
                named.setdefault(dim.dim_param, size) if dim.dim_param else dim.dim_value if dim.ListFields() else size
                for dim, size in zip(ty.shape.dim, array.shape, strict=False)
            ]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(ty.elem_type)
            if (dtype, len(ty.shape.dim), tuple(sizes)) != (array.dtype, array.ndim, array.shape):
                dims = [dim.dim_param or dim.dim_value for dim in ty.shape.dim]
                yield f"{name} is stored as {dtype}{dims}, but is {array.dtype}{list(array.shape)}"


def checker_complaint(model: onnx.ModelProto) -> str:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)
    return ""


def runtime(model: bytes) -> Any:
    """It reuses buffers by the stored shapes. It does not fuse nodes, which would round differently with them."""
    onnxruntime.set_seed(0)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=0)


def is_same(a: Any, b: Any) -> bool:
    if isinstance(a, list):
        return len(a) == len(b) and all(map(is_same, a, b))
    return bool(np.array_equal(a, b, equal_nan=a.dtype.kind == "f") if isinstance(a, np.ndarray) else a == b)
