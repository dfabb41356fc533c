"""A probe is a model of one node."""

import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.capi import _pybind_state as runtime

from tools.truth.runtime import plain_options

DTYPE_NAMES = {code: name.lower() for name, code in onnx.TensorProto.DataType.items()} | {1: "float32", 11: "float64"}
DTYPE_CODES = {name: code for code, name in DTYPE_NAMES.items()}
CONTAINERS = {"seq": "sequence", "optional": "optional", "map": "map"}
OPTIONAL, VARIADIC = 1, 2
# The opset of the default domain in a probe of another domain.
PLAIN_OPSET = 17
# ONNX Runtime promises nothing below this opset.
OLDEST_OPSET = 7


def dtype_of(text: str) -> str:
    """A profile's word for a schema's `tensor(float)` or `seq(tensor(int64))`."""
    outer, *inner = re.findall(r"\w+", text)
    return CONTAINERS.get(outer) or DTYPE_NAMES[onnx.TensorProto.DataType.Value(inner[0].upper())]


@dataclass(frozen=True)
class Slot:
    """An input or output of a schema."""

    name: str
    variable: str
    dtypes: frozenset[str]
    option: int


@dataclass(frozen=True)
class Schema:
    since: int
    inputs: list[Slot]
    outputs: list[Slot]
    attributes: frozenset[str]
    defaults: dict[str, Any]
    # A runtime without a kernel can put other operators in its place.
    has_body: bool
    is_deprecated: bool


def qualified(domain: str, op: str) -> str:
    return op if domain in ("", "ai.onnx") else f"{domain}::{op}"


def domain_of(name: str) -> str:
    return name.rpartition("::")[0]


@cache
def schemas() -> dict[str, list[Schema]]:
    """The versions of each operator of the standard and of ONNX Runtime, oldest first."""
    found: dict[str, dict[int, Schema]] = {}
    listed: list[Any] = [*runtime.get_all_operator_schema(), *onnx.defs.get_all_schemas_with_history()]
    for x in listed:
        is_standard = isinstance(x, onnx.defs.OpSchema)
        inputs, outputs = (
            [
                Slot(
                    y.name,
                    getattr(y, "type_str" if is_standard else "typeStr"),
                    frozenset(map(dtype_of, y.types)),
                    int(y.option),
                )
                for y in side
            ]
            for side in (x.inputs, x.outputs)
        )
        given = {name: y.default_value for name, y in x.attributes.items()} if is_standard else {}
        defaults = {name: helper.get_attribute_value(value) for name, value in given.items() if value.type}
        has_body = is_standard and (x.has_function or x.has_context_dependent_function)
        schema = Schema(x.since_version, inputs, outputs, frozenset(x.attributes), defaults, has_body, x.deprecated)
        if ".internal." not in x.domain:
            found.setdefault(qualified(x.domain, x.name), {})[x.since_version] = schema
    return {name: [versions[since] for since in sorted(versions)] for name, versions in sorted(found.items())}


def schema_at(name: str, opset: int) -> Schema | None:
    return next((x for x in reversed(schemas().get(name, [])) if x.since <= opset), None)


@dataclass(frozen=True)
class Operand:
    """`value` is `None` for an output, and for an input that cannot be fed."""

    type: onnx.TypeProto
    value: Any = None
    is_constant: bool = False
    # How many of its leading axes have no fixed size.
    open_axes: int = 0
    # Whether it is a sequence that the model builds, from the tensor in `value`.
    is_built: bool = False
    # Whether another node comes between the caller and it.
    is_computed: bool = False

    @staticmethod
    def of(value: Any, is_constant: bool = False) -> "Operand":
        array = np.asarray(value)
        ty = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        return Operand(ty, array, is_constant)

    @property
    def is_tensor(self) -> bool:
        """Whether it is an input whose elements are at hand."""
        return self.value is not None and self.type.HasField("tensor_type")

    @property
    def dtype(self) -> str:
        kind = self.type.WhichOneof("value") or ""
        return DTYPE_NAMES[self.type.tensor_type.elem_type] if kind == "tensor_type" else kind.removesuffix("_type")

    @property
    def shape(self) -> list[int] | None:
        tensor = self.type.tensor_type
        return [dim.dim_value for dim in tensor.shape.dim] if tensor.HasField("shape") else None

    def declared(self, name: str, open_axes: int | None) -> onnx.ValueInfoProto:
        """`None` leaves all axes open."""
        info = helper.make_value_info(name, Operand.of(self.value).type if self.is_built else self.type)
        for axis, dim in enumerate(info.type.tensor_type.shape.dim[:open_axes]):
            dim.dim_param = f"{name}_{axis}"
        return info


@dataclass(frozen=True)
class Probe:
    name: str
    opset: int
    inputs: tuple[Operand | None, ...]
    outputs: tuple[Operand | None, ...]
    attributes: tuple[onnx.AttributeProto, ...]
    # Whether other nodes come between its first output and the caller.
    is_inner: bool = False

    @property
    def schema(self) -> Schema:
        schema = schema_at(self.name, self.opset)
        assert schema, self.name
        return schema

    def with_input(self, at: int, **changes: Any) -> "Probe":
        inputs = [replace(x, **changes) if x and place == at else x for place, x in enumerate(self.inputs)]
        return replace(self, inputs=tuple(inputs))

    def feed(self) -> dict[str, Any]:
        return {f"x{at}": x.value for at, x in enumerate(self.inputs) if x and not x.is_constant}

    def model(self) -> onnx.ModelProto:
        domain, _, op = self.name.rpartition("::")
        reads = [f"x{at}" if x else "" for at, x in enumerate(self.inputs)]
        writes = [f"y{at}" if y else "" for at, y in enumerate(self.outputs)]
        node = helper.make_node(op, reads, writes, domain=domain)
        node.attribute.extend(self.attributes)
        given = [(name, x) for name, x in zip(reads, self.inputs, strict=True) if x]
        graph = helper.make_graph(
            [node],
            "probe",
            [x.declared(name, x.open_axes) for name, x in given if not x.is_constant],
            # A declared size would tell the vendor what it could not know in a real model.
            [y.declared(name, None) for name, y in zip(writes, self.outputs, strict=True) if y],
            [numpy_helper.from_array(x.value, name) for name, x in given if x.is_constant],
        )
        for at, x in enumerate(self.inputs):
            if x and x.is_built:
                graph.node[-1].input[at] = f"built{at}"
                graph.node.insert(0, helper.make_node("SequenceConstruct", [reads[at]] * 2, [f"built{at}"]))
            elif x and x.is_computed:
                graph.node[-1].input[at] = f"computed{at}"
                graph.node.insert(0, helper.make_node("Add", [reads[at]] * 2, [f"computed{at}"]))
        if self.is_inner:
            hide_first_output(graph)
        imports = [helper.make_opsetid(*x) for x in {"": PLAIN_OPSET, domain: self.opset}.items()]
        ir_version = max(4, helper.find_min_ir_version_for(imports, ignore_unknown=True))
        return helper.make_model(graph, opset_imports=imports, ir_version=ir_version)

    @cached_property
    def stored(self) -> onnx.ModelProto:
        """Its model, made once. It must not be changed."""
        return self.model()

    def run(self) -> "Probe | None":
        """The probe with the outputs that the newest ONNX Runtime gives, if that runs it."""
        if self.outputs[0] and self.outputs[0].dtype == "sequence":
            return self
        blanks = tuple(y and Operand(onnx.TypeProto()) for y in self.outputs)
        untyped = replace(self, outputs=blanks, is_inner=False).model()
        for output in untyped.graph.output:
            output.ClearField("type")
        try:
            session = onnxruntime.InferenceSession(untyped.SerializeToString(), plain_options(), enable_fallback=0)
            results = iter(session.run(None, self.feed()))
            return replace(self, outputs=tuple(y and Operand(Operand.of(next(results)).type) for y in self.outputs))
        except Exception:  # The runtime's errors share no narrower base.
            return None

    def is_valid(self) -> bool:
        try:
            onnx.checker.check_model(self.model(), full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            return False
        return True


def hide_first_output(graph: onnx.GraphProto) -> None:
    output, read = graph.output[0], "y0"
    if output.type.HasField("sequence_type"):
        graph.initializer.append(numpy_helper.from_array(np.array(0, np.int64), "first"))
        graph.node.append(helper.make_node("SequenceAt", [read, "first"], [read := "item"]))
    graph.node.append(helper.make_node("Cast", [read], ["cast"], to=onnx.TensorProto.FLOAT))
    graph.node.append(helper.make_node("Relu", ["cast"], ["z"]))
    output.name, output.type.tensor_type.elem_type = "z", onnx.TensorProto.FLOAT
