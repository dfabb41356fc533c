"""Grows a graph node by node, tracking each tensor's shape at one assignment of the sizes."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from tools.differential.signatures import is_runnable, signature
from tools.truth.runtime import Array

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
MAX_ELEMENTS, MAX_RANK = 3000, 6
# Stands in for a size that depends on data.
GUESS = 2


class UnfitError(Exception):
    """The recipe does not fit the tensors or the opset at hand."""


def need(condition: object) -> None:
    if not condition:
        raise UnfitError


@dataclass(frozen=True, slots=True, eq=False)
class Tensor:
    name: str
    dtype: int
    shape: tuple[int, ...]
    dynamic: tuple[bool, ...]
    value: Array | None = None
    constant: bool = False

    @property
    def rank(self) -> int:
        return len(self.shape)


@dataclass
class Builder:
    random: random.Random
    opset: int
    sizes: dict[str, int]
    counter: Iterator[int]
    nested: bool = False
    pool: list[Tensor] = field(default_factory=list)
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    inputs: list[onnx.ValueInfoProto] = field(default_factory=list)
    initializers: list[TensorProto] = field(default_factory=list)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: int, high: int) -> int:
        need(low <= high)
        return self.random.randint(low, high)

    def one_of(self, *options: Any) -> Any:
        return self.random.choice(options)

    def fresh(self, dtype: int, shape: Sequence[int], dynamic: Sequence[bool] | None = None) -> Tensor:
        need(len(shape) <= MAX_RANK and min(shape, default=0) >= 0 and math.prod(shape) <= MAX_ELEMENTS)
        return Tensor(f"t{next(self.counter)}", dtype, tuple(shape), tuple(dynamic or [False] * len(shape)))

    def input(self, dtype: int, dims: Sequence[int | str]) -> Tensor:
        shape = [self.sizes[dim] if isinstance(dim, str) else dim for dim in dims]
        tensor = self.fresh(dtype, shape, [isinstance(dim, str) for dim in dims])
        self.inputs.append(helper.make_tensor_value_info(tensor.name, dtype, dims))
        return tensor

    def const(self, value: Any, dtype: int = INT64) -> Tensor:
        array = np.asarray(value, helper.tensor_dtype_to_np_dtype(dtype))
        tensor = replace(self.fresh(dtype, array.shape), value=array, constant=True)
        if self.chance(0.05):
            self.emit("Constant", [], [tensor.name], value=as_proto(tensor))
        else:
            self.initializers.append(as_proto(tensor))
        return tensor

    def emit(self, op: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: Any) -> onnx.NodeProto:
        need(signature(op, self.opset))
        node = onnx.NodeProto(op_type=op, input=inputs, output=outputs, name=f"{op}_{outputs[0]}")
        node.attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        self.nodes.append(node)
        return node

    def like(self, model: Tensor, op: str, *inputs: Tensor | None, **named: Any) -> Tensor:
        """Adds a node whose output has the dtype and shape of `model`."""
        output = self.fresh(model.dtype, model.shape, model.dynamic)
        self.place(op, inputs, [output.name], named)
        return output

    def op(self, op: str, *inputs: Tensor | None, **named: Any) -> Tensor:
        return self.ops(op, 1, *inputs, **named)[0]

    def ops(self, op: str, count: int, *inputs: Tensor | None, **named: Any) -> list[Tensor]:
        """Adds a node with `count` outputs, whose shapes onnx works out."""
        names = [f"t{next(self.counter)}" for _ in range(count)]
        node, operands = self.place(op, inputs, names, named)
        actual = self.infer(node, operands, masked=False)
        varies = any(any(x.dynamic) or (x.value is not None and not x.constant) for x in operands)
        masked = self.infer(node, operands, masked=True) if varies else actual
        outputs = []
        for name in names:
            need(name in actual and actual[name].tensor_type.HasField("shape"))
            found = actual[name].tensor_type
            shape = [dim.dim_value if dim.HasField("dim_value") else GUESS for dim in found.shape.dim]
            dynamic = [not dim.HasField("dim_value") for dim in masked.get(name, actual[name]).tensor_type.shape.dim]
            tensor = self.fresh(found.elem_type, shape, dynamic if len(dynamic) == len(shape) else [True] * len(shape))
            outputs.append(replace(tensor, name=name))
        return outputs

    def place(
        self, op: str, inputs: Sequence[Tensor | None], outputs: Sequence[str], named: dict[str, Any]
    ) -> tuple[onnx.NodeProto, list[Tensor]]:
        """A named value becomes an attribute or an input, whichever this opset has; if neither, it is dropped."""
        found = signature(op, self.opset)
        if found is None:
            raise UnfitError
        slots, attributes = list(inputs), {}
        for key, value in named.items():
            if value is not None and key in found.attributes:
                need(not isinstance(value, Tensor) and value != [])
                attributes[key] = value
            elif value is not None and key in found.inputs:
                index = found.inputs.index(key)
                slots += [None] * (index + 1 - len(slots))
                slots[index] = value if isinstance(value, Tensor) else self.const(value)
        while slots and slots[-1] is None:
            slots.pop()
        need(is_runnable(op, self.opset, tuple(x.dtype if x else None for x in slots)))
        return self.emit(op, [x.name if x else "" for x in slots], outputs, **attributes), [x for x in slots if x]

    def infer(self, node: onnx.NodeProto, operands: list[Tensor], *, masked: bool) -> dict[str, onnx.TypeProto]:
        """With `masked`, hides all that varies between runs, so that what is left is static."""
        found = signature(node.op_type, self.opset)
        assert found
        types = {x.name: type_proto(x.dtype, x.shape, x.dynamic if masked else ()) for x in operands}
        data = {x.name: as_proto(x) for x in operands if x.value is not None and (x.constant or not masked)}
        try:
            return onnx.shape_inference.infer_node_outputs(found.schema, node, types, data)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise UnfitError from error


def as_proto(tensor: Tensor) -> TensorProto:
    assert tensor.value is not None
    return TensorProto(name=tensor.name, data_type=tensor.dtype, dims=tensor.shape, raw_data=tensor.value.tobytes())


@lru_cache(maxsize=4096)
def type_proto(dtype: int, shape: tuple[int, ...], hidden: tuple[bool, ...]) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(dtype, [None if hidden and hidden[i] else n for i, n in enumerate(shape)])
