"""Runs a model in ONNX Runtime, unoptimised, and returns every node's outputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

FATAL_ONLY = 4
onnxruntime.set_default_logger_severity(FATAL_ONLY)


class RefusedError(Exception):
    """The runtime would not load or run the model."""


class Session:
    """One single-threaded session, to run at many sizes."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.names = [name for node in model.graph.node for name in node.output if name]
        exposed = onnx.ModelProto()
        exposed.CopyFrom(model)
        # Declared shapes may be stale, and the runtime would plan memory by them.
        exposed.graph.ClearField("value_info")
        exposed.graph.ClearField("output")
        for name in self.names:
            exposed.graph.output.add(name=name)
        try:
            self.session = onnxruntime.InferenceSession(
                exposed.SerializeToString(), plain_options(), providers=["CPUExecutionProvider"], enable_fallback=0
            )
        except Exception as error:  # The runtime's errors share no narrower base.
            raise RefusedError(str(error)) from error

    def run(self, feeds: Mapping[str, Array]) -> Arrays:
        """The tensors among the nodes' outputs, in graph order. Sequences and maps are left out."""
        return {name: value for name, value in self.run_all(feeds).items() if isinstance(value, np.ndarray)}

    def run_all(self, feeds: Mapping[str, Array]) -> dict[str, Any]:
        try:
            return dict(zip(self.names, self.session.run(self.names, feeds), strict=True))
        except Exception as error:
            raise RefusedError(str(error)) from error


def plain_options() -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = options.enable_mem_reuse = options.enable_cpu_mem_arena = False
    # A packed weight is summed in another order than a computed one.
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.log_severity_level = FATAL_ONLY
    return options


def initializers(model: onnx.ModelProto) -> Arrays:
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


def dtype_name(array: Array) -> str:
    """The dtype as onnx-shapes spells it."""
    return DTYPE_NAMES.get(array.dtype) or str(array.dtype)


# Looking a name up is many times faster than asking NumPy for it.
DTYPE_NAMES: dict[Any, str] = {np.dtype(code): np.dtype(code).name for code in "?bBhHiIlLefd"} | {
    np.dtype(object): "string"
}
