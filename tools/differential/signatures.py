"""What an operator takes at an opset, and which element types the runtime has kernels for."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import onnx
from onnxruntime.capi import _pybind_state as runtime_state

OPEN_END = 2**31 - 1


@dataclass(frozen=True)
class Signature:
    schema: onnx.defs.OpSchema
    attributes: frozenset[str]
    inputs: tuple[str, ...]


@cache
def signature(op: str, opset: int) -> Signature | None:
    if not onnx.defs.has(op, opset):
        return None
    schema = onnx.defs.get_schema(op, opset)
    if schema.deprecated:
        return None
    return Signature(schema, frozenset(schema.attributes), tuple(formal.name for formal in schema.inputs))


@cache
def kernels() -> dict[str, list[Any]]:
    by_op: dict[str, list[Any]] = {}
    for kernel in runtime_state.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
            by_op.setdefault(kernel.op_name, []).append(kernel)
    return by_op


def covers(versions: tuple[int, int], version: int) -> bool:
    """A kernel with an open range serves only the version that it starts at."""
    first, last = versions
    return version == first or first < version <= last < OPEN_END


@cache
def is_runnable(op: str, opset: int, dtypes: tuple[int | None, ...]) -> bool:
    """Whether the specification allows these input types, and the runtime implements them."""
    found = signature(op, opset)
    if found is None:
        return False
    schema = found.schema
    bound: dict[str, str] = {}
    for index, dtype in enumerate(dtypes):
        if dtype is not None:
            formal = schema.inputs[min(index, len(schema.inputs) - 1)]
            name = f"tensor({onnx.TensorProto.DataType.Name(dtype).lower()})"
            if name not in formal.types or bound.setdefault(formal.type_str, name) != name:
                return False
    # An operator without kernels runs as its function body.
    return op not in kernels() or any(
        covers(kernel.version_range, schema.since_version)
        and all(name in kernel.type_constraints.get(variable, [name]) for variable, name in bound.items())
        for kernel in kernels()[op]
    )
