"""What onnx.checker, ONNX Runtime and `check` make of a model."""

import json
import subprocess
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.helper import np_dtype_to_tensor_dtype

from tools.truth.runtime import plain_options

Feeds = dict[str, Any]


@dataclass(frozen=True)
class Opinions:
    """The first two are why it is refused, and empty if it is not."""

    checker: str
    runtime: str
    runs: bool


def opinions(model: bytes, feeds: Feeds | None) -> Opinions:
    checker, runtime, runs = "", "", False
    try:
        onnx.checker.check_model(model, full_check=True)
    except Exception as error:  # Neither library's errors share a narrower base.
        checker = str(error)
    try:
        session = onnxruntime.InferenceSession(model, plain_options(), enable_fallback=0)
    except Exception as error:
        runtime = str(error)
    else:
        runs = feeds is not None and completes(session, onnx.ModelProto.FromString(model), feeds)
    return Opinions(checker, runtime, runs)


def completes(session: Any, model: onnx.ModelProto, feeds: Feeds) -> bool:
    """Whether it runs, and its outputs are what the file declares."""
    try:
        results = session.run(
            [y.name for y in model.graph.output], {x.name: feeds[x.name] for x in session.get_inputs()}
        )
    except Exception:
        return False
    ports = [(x, feeds[x.name]) for x in model.graph.input if x.name in feeds]
    sizes: dict[str, int] = {}
    for port, array in [*ports, *zip(model.graph.output, results, strict=True)]:
        declared = port.type.tensor_type
        if isinstance(array, np.ndarray) and declared.HasField("shape"):
            if len(declared.shape.dim) != array.ndim or declared.elem_type != np_dtype_to_tensor_dtype(array.dtype):
                return False
            for dim, size in zip(declared.shape.dim, array.shape, strict=True):
                stated = sizes.setdefault(dim.dim_param, size) if dim.dim_param else dim.dim_value
                if dim.WhichOneof("value") and stated != size:
                    return False
    return True


def check(binary: str, model: bytes) -> list[dict[str, Any]]:
    """The diagnostics. A crash is an error with the code `crash`."""
    done = subprocess.run([binary, "check", "-", "--format", "json"], input=model, capture_output=True)
    if done.returncode not in (0, 1, 2):
        return [{"severity": "error", "code": "crash", "message": done.stderr.decode(errors="replace")}]
    diagnostics: list[dict[str, Any]] = json.loads(done.stdout)["models"][0]["diagnostics"]
    return diagnostics
