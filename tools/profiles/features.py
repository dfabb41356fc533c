"""What a profile's conditions can read of a node, as `src/analysis/target/property.rs` reads it."""

import math
import re
from typing import Any

import numpy as np
from onnx import helper

from tools.profiles.probe import CONTAINERS, DTYPE_CODES, OPTIONAL, VARIADIC, Operand, Probe, schemas

NAME = re.compile(r"\b(?:(?:input|output)\d+|attr)\.[\w.]+")
WORDS = {word: word for word in (*DTYPE_CODES, *CONTAINERS.values())}
# Only so many elements of a constant are followed.
MAX_ELEMENTS = 1024
# Integer attributes that count or measure something. Any other chooses among a few ways.
QUANTITIES = re.compile(
    r"axis|.*_axis|.*size|.*heads|.*_dim|num_.*|.*group|to|dtype|[KNk]|seed|.*_index|output_\w+|start|end|sampling_ratio"
)

REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSum", "LogSumExp", "SumSquare")
ON_LAST_AXIS = "attr.axis == -1 or attr.axis == input0.rank - 1"
SCALES_EACH = "input1.shape.last == input0.shape.last"
ON_ONE_AXIS = ["input1.elements <= 1", "attr.axes.count <= 1"]
# Conditions that a vendor may well have. One enters a profile only where it explains the probes.
HYPOTHESES = {
    "Softmax": [ON_LAST_AXIS],
    "LogSoftmax": [ON_LAST_AXIS],
    "LayerNormalization": [ON_LAST_AXIS, SCALES_EACH],
    "RMSNormalization": [ON_LAST_AXIS, SCALES_EACH],
    "InstanceNormalization": ["attr.epsilon != 0"],
    **{name: ["input4.min == input0.shape.0"] for name in ("LSTM", "GRU")},
    "TopK": [ON_LAST_AXIS],
    "Gather": ["input1.min >= 0"],
    "GatherElements": ["input1.min >= 0"],
    "ScatterElements": ["input1.min >= 0"],
    "GatherND": ["input1.shape.last == input0.rank"],
    **{f"Reduce{kind}": ["attr.keepdims == 1 or input1.elements <= 1", *ON_ONE_AXIS] for kind in REDUCTIONS},
    "DepthToSpace": ["attr.blocksize == 2"],
    "SpaceToDepth": ["attr.blocksize == 2"],
    "Slice": ["input4.min > 0"],
    "Pad": ["input1.min >= 0"],
    "Conv": ["attr.group == 1", "attr.group == input0.shape.1"],
    "ConvTranspose": ["attr.group == 1", "attr.group == input0.shape.1"],
    "Gemm": ["input2.elements == output0.shape.last and input2.shape.last == output0.shape.last"],
    "Resize": ["output0.shape.0 == input0.shape.0 and output0.shape.1 == input0.shape.1"],
    "QuantizeLinear": ["input1.elements == 1"],
    "DequantizeLinear": ["input1.elements == 1"],
    "QLinearConv": ["input4.elements == 1"],
    "Attention": [
        "input0.shape.1 == input1.shape.1",
        "attr.q_num_heads == attr.kv_num_heads",
        "input0.shape.last == input2.shape.last",
    ],
    "Cast": ["input0.dtype == output0.dtype"],
    "com.microsoft::MatMulNBits": [
        "attr.block_size == 16",
        "attr.block_size == 32",
        "attr.block_size == 64",
        "attr.block_size == 128",
    ],
}


def plain(value: Any) -> Any:
    """Fractions and lists of texts are compared as text."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float):
        return int(value) if value.is_integer() else np.format_float_positional(np.float32(value))
    if isinstance(value, list) and value and isinstance(value[0], bytes):
        return ",".join(map(plain, value))
    return value


def defaults(name: str) -> dict[str, Any]:
    return {key: plain(value) for key, value in schemas()[name][-1].defaults.items()}


def of_operand(operand: Operand | None, path: str) -> Any:
    if path == "given":
        return int(operand is not None)
    if operand is None or path == "dtype":
        return operand and operand.dtype
    if path in ("constant", "static", "fed"):
        is_fed = not operand.is_constant and not operand.is_built and not operand.is_computed
        return int({"constant": operand.is_constant, "static": not operand.open_axes, "fed": is_fed}[path])
    if path in ("min", "max"):
        is_read = operand.is_constant and operand.value.dtype.kind == "i" and 0 < operand.value.size <= MAX_ELEMENTS
        return int(getattr(operand.value, path)()) if is_read else None
    if (shape := operand.shape) is None:
        return None
    sizes = {f"shape.{axis}": size for axis, size in enumerate(shape)} | {"shape.last": shape[-1] if shape else None}
    return (sizes | {"rank": len(shape), "elements": math.prod(shape)}).get(path)


def read(probe: Probe, name: str) -> Any:
    """`None` where the node has no such thing. A condition that reads it does not apply then."""
    subject, _, path = name.partition(".")
    if subject == "attr":
        key, _, part = path.partition(".")
        given = next((plain(helper.get_attribute_value(x)) for x in probe.attributes if x.name == key), None)
        if part == "given":
            return int(given is not None)
        if part == "captures":
            outer = {name for node in given.node for name in node.input} if given else set()
            return len(outer & probe.feed().keys())
        value = defaults(probe.name).get(key) if given is None else given
        if not part:
            return value
        return {"min": min(value), "max": max(value), "count": len(value)}[part] if value else None
    if name == "output0.returned":
        return int(not probe.is_inner)
    side = probe.inputs if subject.startswith("input") else probe.outputs
    if not path:
        return probe.schema.since if subject == "opset" else len(side)
    at = int(subject.removeprefix("input").removeprefix("output"))
    return of_operand(side[at] if at < len(side) else None, path)


def holds(probe: Probe, condition: str) -> bool | None:
    values = {name: read(probe, name) for name in NAME.findall(condition)}
    if None in values.values():
        return None
    return bool(eval(NAME.sub(lambda x: repr(values[x[0]]), condition), dict(WORDS)))


def candidates(name: str, probes: list[Probe]) -> list[str]:
    """The names and the conditions that may tell the probes apart, the likeliest causes first."""
    dtypes, ranks, presence, constants, attributes = [], [], [], [], []
    for schema in schemas()[name]:
        seen = set()
        for side, slots in (("input", schema.inputs), ("output", schema.outputs)):
            for at, slot in enumerate(slots):
                if slot.variable not in seen and len(slot.dtypes) > 1:
                    dtypes.append(f"{side}{at}.dtype")
                seen.add(slot.variable)
                presence += {OPTIONAL: [f"{side}{at}.given"], VARIADIC: [f"{side}s"]}.get(slot.option, [])
                constants += [f"input{at}.constant"] * (side == "input")
                ranks += [f"input{at}.rank"] * (side == "input")
    given = {x.name: helper.get_attribute_value(x) for probe in probes for x in probe.attributes}
    usual = defaults(name)
    for key, value in sorted(given.items()):
        if (isinstance(plain(value), str) and not isinstance(value, float)) or (
            isinstance(value, int) and not QUANTITIES.fullmatch(key)
        ):
            attributes.append(f"attr.{key}")
        elif isinstance(value, int | float) and key in usual and key != "axis":
            attributes.append(f"attr.{key} == {usual[key]!r}")
        elif key == "body":
            attributes.append("attr.body.captures == 0")
        elif key in ("dilations", "strides"):
            attributes.append(f"attr.{key}.max == 1")
        elif key in ("pads", "output_padding"):
            attributes.append(f"attr.{key}.max == 0")
        presence += [f"attr.{key}.given"] * (key not in usual)
    sizes = ["input0.elements > 0", "output0.elements > 0", "input0.static", "output0.returned"]
    sizes += ["input0.fed"] * any(x and (x.is_built or x.is_computed) for probe in probes for x in probe.inputs)
    ordered = [*dtypes, *constants, *ranks[:1], "output0.rank", *HYPOTHESES.get(name, []), *attributes, *presence]
    return list(dict.fromkeys([*ordered, *sizes, "opset", *ranks]))


def is_condition(feature: str) -> bool:
    return " " in feature


def describe(probe: Probe, features: list[str]) -> tuple[Any, ...]:
    return tuple(holds(probe, x) if is_condition(x) else read(probe, x) for x in features)
