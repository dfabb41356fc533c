"""What onnx.checker, ONNX Runtime and `check` make of a model."""

import json
import subprocess
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.helper import np_dtype_to_tensor_dtype

from tools.loading.calls import Feeds, with_other_data
from tools.truth.runtime import plain_options


@dataclass(frozen=True)
class Opinions:
    """Why onnx.checker refuses the model, why ONNX Runtime does not load it, and why it does not run. Empty if so."""

    checker: str
    loading: str
    running: str = ""
    # Python cannot feed or fetch every dtype.
    is_callable: bool = True
    is_as_declared: bool = True

    @property
    def runs(self) -> bool:
        return self.is_callable and not (self.loading or self.running)


def opinions(model: bytes, feeds: Feeds | None) -> Opinions:
    """Without `feeds` the model is only loaded."""
    checker = ""
    try:
        onnx.checker.check_model(model, full_check=True)
    except Exception as error:  # Neither library's errors share a narrower base.
        checker = str(error)
    try:
        session = onnxruntime.InferenceSession(model, plain_options(), enable_fallback=0)
    except Exception as error:
        return Opinions(checker, str(error))
    if feeds is None:
        return Opinions(checker, "", is_callable=False)
    graph, failures = onnx.ModelProto.FromString(model).graph, []
    for call in with_other_data(feeds):
        try:
            results = session.run([y.name for y in graph.output], {x.name: call[x.name] for x in session.get_inputs()})
        except Exception as error:
            failures.append(str(error))
        else:
            return Opinions(checker, "", is_as_declared=is_as_declared(graph, call, results))
    if "Non-zero status code returned while running" in failures[0]:
        return Opinions(checker, "", failures[0])
    return Opinions(checker, "", is_callable=False)


def is_as_declared(graph: onnx.GraphProto, feeds: Feeds, results: list[Any]) -> bool:
    ports = [(x, feeds[x.name]) for x in graph.input if x.name in feeds]
    sizes: dict[str, int] = {}
    for port, array in [*ports, *zip(graph.output, results, strict=True)]:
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
