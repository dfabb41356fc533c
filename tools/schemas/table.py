"""One line for each version of each operator. `src/ops/schema/table.rs` describes the columns."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import _pybind_state as runtime

from tools.schemas import kernels, probes

CONTAINERS = (
    r"(?:sparse_)?tensor\((\w+)\)",
    r"seq\(tensor\((\w+)\)\)",
    r"optional\(tensor\((\w+)\)\)",
    r"optional\(seq\(tensor\((\w+)\)\)\)",
    r"map\(int64, ?(?:tensor\()?(\w+)\)+",
    r"map\(string, ?(?:tensor\()?(\w+)\)+",
    r"seq\(map\(int64, ?(?:tensor\()?(\w+)\)+",
    r"seq\(map\(string, ?(?:tensor\()?(\w+)\)+",
)
OPTIONAL, VARIADIC = 1, 2
# The runtime's own operators that it can expand into others. Its list of schemas does not tell.
EXPANDED = {"LayerNormalization", "com.microsoft::Gelu", "com.microsoft::FastGelu", "com.microsoft::QuickGelu"}


@dataclass(frozen=True)
class Operand:
    name: str
    variable: str
    types: frozenset[str]
    mark: str

    @staticmethod
    def of(parameter: Any, is_standard: bool) -> "Operand":
        variable = parameter.type_str if is_standard else parameter.typeStr
        is_homogeneous = parameter.is_homogeneous if is_standard else parameter.isHomogeneous
        mark = {OPTIONAL: "?", VARIADIC: "+" if is_homogeneous else "*"}.get(int(parameter.option), "")
        return Operand(re.sub(r"\W", "", parameter.name), variable, frozenset(parameter.types), mark)


def qualified(domain: str, name: str) -> str:
    return f"{domain}::{name}" if domain else name


def masks(types: Iterable[str]) -> str:
    """For each container, a bit for each dtype."""
    bits = [0] * len(CONTAINERS)
    for text in types:
        ((at, dtype),) = [(at, m[1]) for at, form in enumerate(CONTAINERS) if (m := re.fullmatch(form, text))]
        bits[at] |= 1 << onnx.TensorProto.DataType.Value(dtype.upper())
    return "/".join(f"{mask:x}" if mask else "" for mask in bits).rstrip("/")


def kernel_entries(served: list[kernels.Kernel]) -> list[str]:
    def entry(types: frozenset[str] | None) -> str:
        return "*" if types is None else masks(x for x in types if any(re.fullmatch(form, x) for form in CONTAINERS))

    return sorted(",".join(map(entry, kernel)) for kernel in kernels.merged(served))


def expansion_entries(by_opset: dict[int, list[kernels.Kernel]]) -> Iterator[str]:
    for entries, group in itertools.groupby(by_opset, key=lambda opset: kernel_entries(by_opset[opset])):
        opsets = list(group)
        yield from (f"{entry}@{opsets[0]}-{opsets[-1]}" for entry in entries)


def standing(schema: Any) -> str:
    return "n" if schema is None else "d" if schema.deprecated else "y"


def default(value: onnx.AttributeProto) -> str:
    """`=1`, for a number or a word."""
    texts = {value.INT: str(value.i), value.FLOAT: str(np.float32(value.f)), value.STRING: value.s.decode()}
    text = texts.get(value.type, "")
    return f"={text}" if re.fullmatch(r"[\w.+-]+", text) else ""


def line(standard: Any, own: Any, definitions: list[Any], last_opset: int) -> list[str]:
    """`standard` is onnx's schema and `own` the runtime's. One of them may be `None`."""
    schema, is_standard = standard or own, standard is not None
    name = qualified(schema.domain, schema.name)
    sides = [[Operand.of(parameter, is_standard) for parameter in side] for side in (schema.inputs, schema.outputs)]
    variables = {operand.variable: operand.types for side in sides for operand in side}
    letters = dict(zip(variables, ascii_uppercase, strict=False))
    attributes = [
        f"{key}:{int(x.type)}{'!' * x.required}{default(x.default_value) if is_standard else ''}"
        for key, x in sorted(schema.attributes.items())
    ]
    is_expanded = name in EXPANDED or (is_standard and (schema.has_function or schema.has_context_dependent_function))
    gaps = probes.refused_output_counts(schema) if is_standard else []
    served = kernels.registered(definitions, schema.since_version, variables)
    probed = {
        opset: kernels.expanded(schema, opset, [x.variable for x in sides[0]], variables, served)
        for opset in range(schema.since_version, last_opset + 1)
        if own and is_expanded
    }
    takes_any_type = None in probed.values() or (own and name == "Constant")
    entries = [*kernel_entries(served), *expansion_entries({opset: x or [] for opset, x in probed.items()})]
    return [
        name,
        str(schema.since_version),
        (standing(standard) if is_standard or probes.checker_says(schema) else "-") + standing(own),
        ",".join(map(str, [schema.min_input, schema.min_output, *gaps])),
        *(",".join(f"{x.name}:{letters[x.variable]}{x.mark}" for x in side) for side in sides),
        ",".join(map(masks, variables.values())),
        ",".join(attributes + ["*"] * probes.takes_any_attribute(schema, is_standard)),
        "any" if takes_any_type else "|".join(entries) or "none",
    ]


def lines() -> Iterator[list[str]]:
    standard, own = (
        {(x.domain, x.name, x.since_version): x for x in schemas}
        for schemas in (onnx.defs.get_all_schemas_with_history(), runtime.get_all_operator_schema())
    )
    definitions = defaultdict(list)
    for kernel in runtime.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider":
            definitions[kernel.domain, kernel.op_name].append(kernel)
    # A model never has the operators that the runtime makes for itself while it loads one.
    keys = sorted(key for key in standard.keys() | own.keys() if ".internal." not in key[0])
    newest = {domain: max(x[2] for x in own if x[0] == domain) for domain, _, _ in own.keys() & keys}
    for key in keys:
        later = [since - 1 for *operator, since in keys if tuple(operator) == key[:2] and since > key[2]]
        yield line(standard.get(key), own.get(key), definitions[key[:2]], min([*later, newest.get(key[0], 0)]))
    for domain, opset in newest.items():
        yield [f"#opset {domain}", str(opset)]
    yield ["#ir", str(onnx.IR_VERSION)]
    for library in (onnx, onnxruntime):
        yield [f"#{library.__name__}", ".".join(library.__version__.split(".")[:2])]


def table() -> str:
    return "".join("\t".join(columns) + "\n" for columns in sorted(lines(), key=lambda columns: columns[0]))
