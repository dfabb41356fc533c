"""The dtypes at which ONNX Runtime loads each version of an operator on the CPU."""

import itertools
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import onnx
import onnxruntime
from onnx import helper
from onnx.backend.test.case.node import collect_testcases

from tools.truth.runtime import plain_options

# For each type variable, the types that one kernel takes. `None` is any.
Kernel = tuple[frozenset[str] | None, ...]

OPEN_END = 2**31 - 1
MAX_TEMPLATES = 6
MAX_COMBINATIONS = 200


def registered(definitions: list[Any], since: int, variables: Iterable[str]) -> list[Kernel]:
    def serves(first: int, last: int) -> bool:
        return first == since or first < since <= last < OPEN_END

    constraints = [x.type_constraints for x in definitions if serves(*x.version_range)]
    return [tuple(frozenset(x[name]) if name in x else None for name in variables) for x in constraints]


def merged(kernels: list[Kernel]) -> list[Kernel]:
    """Joins the kernels that differ in one variable alone."""
    for at in range(len(kernels[0]) if kernels else 0):
        groups: dict[Kernel, list[Any]] = defaultdict(list)
        for kernel in kernels:
            groups[kernel[:at] + kernel[at + 1 :]].append(kernel[at])
        kernels = [
            (*rest[:at], None if None in types else frozenset().union(*types), *rest[at:])
            for rest, types in groups.items()
        ]
    return kernels


@cache
def tested_graphs() -> dict[str, list[onnx.GraphProto]]:
    """For each operator, some of ONNX's tests of it that differ in their operands or attributes."""
    graphs: dict[str, dict[Any, onnx.GraphProto]] = defaultdict(dict)
    with warnings.catch_warnings(action="ignore"):
        for case in sorted(collect_testcases(None), key=lambda case: case.name):
            if case.model and len(case.model.graph.node) == 1 and "_expanded" not in case.name:
                (node,) = case.model.graph.node
                form = (len(node.input), *((x.name, x.s) for x in node.attribute))
                graphs[node.op_type].setdefault(form, case.model.graph)
    return {op: [x[form] for form in sorted(x, key=len)][:MAX_TEMPLATES] for op, x in graphs.items()}


def templates(schema: Any) -> Iterator[onnx.GraphProto]:
    yield from tested_graphs().get(schema.name, []) if not schema.domain else []
    names = [f"x{at}" for at in range(schema.min_input)]
    inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]
    yield helper.make_graph([helper.make_node(schema.name, names, ["y"], domain=schema.domain)], "probe", inputs, [])


def expanded(
    schema: Any, opset: int, input_variables: list[str], variables: dict[str, frozenset[str]], known: list[Kernel]
) -> list[Kernel] | None:
    """The types beyond the `known` ones at which the operator loads, since its function's body has kernels.

    The body is read at the model's opset, so the answer depends on that. It is `None` if no probe tells.
    """
    loaded: list[Kernel] = []
    lacks_kernel = False
    for graph in templates(schema):
        variable_of = dict(zip(graph.node[0].input, input_variables, strict=False))
        choices = [sorted(types) if name in variable_of.values() else [""] for name, types in variables.items()]
        if math.prod(map(len, choices)) > MAX_COMBINATIONS:
            return None
        for types in itertools.product(*choices):
            kernel = tuple(frozenset([text]) if text else None for text in types)
            if any(covers(other, kernel) for other in (*known, *loaded)):
                continue
            chosen = dict(zip(variables, types, strict=True))
            dtypes = {name: re.fullmatch(r"tensor\((\w+)\)", chosen[x]) for name, x in variable_of.items() if name}
            if None in dtypes.values():
                return None
            refusal = refusal_of(schema, opset, graph, {name: match[1] for name, match in dtypes.items() if match})
            lacks_kernel |= "NOT_IMPLEMENTED" in refusal
            if not refusal:
                loaded.append(kernel)
    return loaded if known or loaded or lacks_kernel else None


def covers(kernel: Kernel, other: Kernel) -> bool:
    return all(own is None or (types is not None and types <= own) for own, types in zip(kernel, other, strict=True))


def refusal_of(schema: Any, opset: int, template: onnx.GraphProto, dtypes: dict[str, str]) -> str:
    outputs = [onnx.ValueInfoProto(name=name) for name in template.node[0].output if name]
    graph = helper.make_graph(template.node, "probe", template.input, outputs)
    for x in graph.input:
        x.type.tensor_type.elem_type = onnx.TensorProto.DataType.Value(dtypes.get(x.name, "float").upper())
    imports = {"": 17, schema.domain: opset}
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(*x) for x in imports.items()])
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), plain_options(), enable_fallback=0)
    except Exception as error:  # The runtime's errors share no narrower base.
        return str(error)
    return ""
