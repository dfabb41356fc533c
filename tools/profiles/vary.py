"""Makes new probes from one, changing one thing at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import helper

from tools.profiles.probe import DTYPE_CODES, Operand, Probe, Slot, schema_at
from tools.profiles.seeds import MAX_RANK

DTYPES = [
    *("float32", "float16", "float64", "bfloat16", "int64", "int32", "int16", "int8"),
    *("uint64", "uint32", "uint16", "uint8", "bool", "string"),
]


def stored_after_first(probe: Probe) -> Probe:
    """As exporters write most nodes: only the first input is computed."""
    for at, x in enumerate(probe.inputs):
        if at and x and x.is_tensor:
            probe = probe.with_input(at, is_constant=True)
    return probe


def constants(probe: Probe) -> Iterator[Probe]:
    """Each input stored if it was computed, and the other way round. A runtime folds a node of constants alone."""
    for at, x in enumerate(probe.inputs):
        if x and x.is_tensor:
            changed = probe.with_input(at, is_constant=not x.is_constant)
            if changed.feed():
                yield changed


def dynamic(probe: Probe, open_axes: int) -> Probe:
    """The inputs that are as large as the first have no fixed sizes on so many leading axes."""
    for at, x in enumerate(probe.inputs):
        if x and probe.inputs[0] and x.shape and x.shape == probe.inputs[0].shape and not x.is_constant:
            probe = probe.with_input(at, open_axes=open_axes)
    return probe


def converted(value: Any, dtype: str) -> Any:
    if dtype == "string":
        return (value if value.dtype.type.__module__ == "numpy" else np.ones(value.shape)).astype(str).astype(object)
    if value.dtype.kind in "OU":
        value = np.ones(value.shape)
    wanted = helper.tensor_dtype_to_np_dtype(DTYPE_CODES[dtype])
    if value.dtype.kind not in "biu" and wanted.kind in "iu":
        # A divisor or a step must not become 0.
        value = np.clip(np.abs(np.nan_to_num(value.astype(np.float64))), 1, 100)
    with np.errstate(all="ignore"):
        return value.astype(wanted)


def slots(probe: Probe) -> list[Slot]:
    """The slot of each input, and then of each output."""
    sides = ((probe.schema.inputs, probe.inputs), (probe.schema.outputs, probe.outputs))
    return [listed[min(at, len(listed) - 1)] for listed, given in sides for at in range(len(given))]


def with_dtype(probe: Probe, variable: str, dtype: str) -> Probe | None:
    def change(x: Operand | None, slot: Slot) -> Operand | None:
        if x is None or slot.variable != variable or not x.type.HasField("tensor_type"):
            return x
        ty = onnx.TypeProto()
        ty.CopyFrom(x.type)
        ty.tensor_type.elem_type = DTYPE_CODES[dtype]
        return replace(x, type=ty, value=None if x.value is None else converted(x.value, dtype))

    operands = [change(*pair) for pair in zip(probe.inputs + probe.outputs, slots(probe), strict=True)]
    count = len(probe.inputs)
    changed = replace(probe, inputs=tuple(operands[:count]), outputs=tuple(operands[count:]))
    return changed if changed.is_valid() else None


def dtype_choices(probe: Probe) -> list[tuple[str, str]]:
    given = [slot for x, slot in zip(probe.inputs, slots(probe), strict=False) if x and x.is_tensor]
    return list(dict.fromkeys((slot.variable, dtype) for slot in given for dtype in DTYPES if dtype in slot.dtypes))


def dtypes(probe: Probe) -> Iterator[Probe]:
    return filter(None, (with_dtype(probe, *choice) for choice in dtype_choices(probe)))


def ranks(probe: Probe) -> Iterator[Probe]:
    """Adds or drops leading axes of the inputs that have the rank of the first."""
    first = probe.inputs[0] if probe.inputs else None
    if not first or not first.is_tensor or first.value.size == 0:
        return
    for rank in range(MAX_RANK + 1):

        def change(
            x: Operand | None, more: int = rank - first.value.ndim, rank: int = first.value.ndim
        ) -> Operand | None:
            if not x or not x.is_tensor or x.value.ndim != rank or x.value.size == 0:
                return x
            value = np.broadcast_to(x.value, (2,) * more + x.value.shape) if more > 0 else x.value[(0,) * -more]
            return Operand.of(np.array(value, x.value.dtype), x.is_constant)

        changed = replace(probe, inputs=tuple(map(change, probe.inputs))).run()
        if changed and changed.is_valid():
            yield changed


def at_opset(probe: Probe, opset: int) -> Probe | None:
    """The same node at another opset, with the operands that are attributes there made so."""
    schema = schema_at(probe.name, opset)
    if schema is None or schema.is_deprecated:
        return None
    inputs, attributes = list(probe.inputs), list(probe.attributes)
    while len(inputs) > len(schema.inputs) and len(inputs) <= len(probe.schema.inputs):
        x, name = inputs.pop(), probe.schema.inputs[len(inputs)].name.lower()
        if x and (name not in schema.attributes or x.value is None or x.value.size == 0):
            return None
        if x:
            attributes.append(helper.make_attribute(name, x.value.item() if name == "k" else x.value.tolist()))
    changed = replace(probe, opset=opset, inputs=tuple(inputs), attributes=tuple(attributes))
    return changed if changed.is_valid() else None
