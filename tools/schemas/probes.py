"""Facts that neither library lists, found by showing it a node."""

from typing import Any

import onnx
import onnxruntime
from onnx import helper

from tools.truth.runtime import plain_options

STRAY = "stray_attribute"


def node_of(schema: Any, outputs: int) -> onnx.NodeProto:
    """It has an attribute that no operator has, which is the next thing looked at after the counts."""
    inputs = [f"x{at}" for at in range(max(schema.min_input, min(schema.max_input, 1)))]
    node = helper.make_node(schema.name, inputs, [f"y{at}" for at in range(outputs)], domain=schema.domain)
    node.attribute.append(helper.make_attribute(STRAY, 1))
    return node


def checker_says(schema: Any, outputs: int | None = None) -> str:
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = onnx.IR_VERSION, {schema.domain: schema.since_version}
    try:
        onnx.checker.check_node(node_of(schema, outputs or max(schema.min_output, 1)), context)
    except onnx.checker.ValidationError as error:
        return str(error)
    return ""


def runtime_says(schema: Any) -> str:
    node = node_of(schema, max(schema.min_output, 1))
    inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in node.input]
    graph = helper.make_graph([node], "probe", inputs, [onnx.ValueInfoProto(name=name) for name in node.output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(schema.domain, schema.since_version)])
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), plain_options(), enable_fallback=0)
    except Exception as error:  # The runtime's errors share no narrower base.
        return str(error)
    return ""


def takes_any_attribute(schema: Any, is_standard: bool) -> bool:
    return not schema.deprecated and STRAY not in (checker_says if is_standard else runtime_says)(schema)


def refused_output_counts(schema: Any) -> list[int]:
    """Those between the least and the greatest count. BatchNormalization gives all its statistics or none."""
    counts = range(schema.min_output + 1, min(schema.max_output, len(schema.outputs)))
    return [count for count in counts if "not in allowed output sizes" in checker_says(schema, count)]
