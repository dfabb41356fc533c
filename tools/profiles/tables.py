"""The profiles of the providers that cannot run here, from the kernel tables that ONNX Runtime publishes."""

import re
from collections.abc import Callable
from dataclasses import replace

from tools.profiles import kernels, toml
from tools.profiles.kernels import OPEN_END, Kernel
from tools.profiles.probe import domain_of, dtype_of, qualified, schema_at, schemas
from tools.profiles.releases import DOMAINS

HEADER = """
# Written by `python -m tools.profiles {name}`.
format = 1
name = "{name}"
title = "{title}"
source = "table"
loader = "onnxruntime"
fallback = true
folds = "sizes"

[sources]
table = {{ read = "{source}" }}
"""

# The table for WebGPU has no dtypes. These are from the registrations in `core/providers/js/operators` of 1.24.
FLOATS = frozenset({"float32", "float16"})
NUMBERS = FLOATS | {"int32", "uint32"}
WEBGPU_DTYPES = [
    (NUMBERS, "Add Sub Mul Div Pow Equal Greater GreaterOrEqual Less LessOrEqual DepthToSpace GatherND ScatterND"),
    (NUMBERS, "Reshape Shape Slice Squeeze Unsqueeze Tile Transpose Gather GridSample"),
    (NUMBERS | {"bool"}, "Cast Where"),
    (FLOATS | {"int32"}, "Abs Neg Concat"),
    (NUMBERS - {"float16"}, "CumSum GatherElements"),
    (frozenset({"float32", "int32"}), "Range"),
    (frozenset({"float32"}), "ArgMax ArgMin Einsum Split"),
    (frozenset({"bool"}), "Not If"),
]
# The dtypes of these are not settled beyond the floats.
WEBGPU_OPEN = {"Expand", "DequantizeLinear", "com.microsoft::GatherBlockQuantized"}
# From the table's remarks.
WEBGPU_REQUIRES = {"Conv": ("input0.rank <= 4",)}
WEBGPU_TESTED = {
    "Resize": ("attr.coordinate_transformation_mode != 'align_corners' or output0.elements >= input0.elements",),
    "com.microsoft::Attention": ("input3.given == 0", "input4.given == 0"),
    "com.microsoft::MultiHeadAttention": ("input4.given == 0", "input6.given == 0"),
}


def opsets(text: str) -> tuple[int, int]:
    """Reads `13+`, `13`, `6-12` and `[6, 12]`."""
    numbers = [int(x) for x in re.findall(r"\d+", text)]
    return numbers[0], OPEN_END if "+" in text else numbers[-1]


def operators(registry: dict[str, list[Kernel]]) -> toml.Operators:
    """An operator without a kernel is left to the CPU, unless the runtime can expand it into others."""
    newest = max(x.since for versions in schemas().values() for x in versions)
    known = max(kernel.first for listed in registry.values() for kernel in listed)
    found: toml.Operators = {"Constant": [toml.Entry()]}
    for name in (x for x in schemas() if domain_of(x) in DOMAINS and x not in found):
        by_opset: dict[int, toml.Entry | None] = dict.fromkeys(range(1, newest + 1))
        for opset in by_opset:
            if (schema := schema_at(name, opset)) and not schema.is_deprecated:
                serving = [kernel for kernel in registry.get(name, []) if kernel.serves(schema.since)]
                # The table cannot tell of a version that is newer than itself.
                is_open = schema.has_body or (schema.since > known and name in registry)
                by_opset[opset] = kernels.entry(schema, serving) or (toml.UNDECIDED if is_open else None)
        if set(by_opset.values()) != {None, toml.UNDECIDED} and set(by_opset.values()) != {toml.UNDECIDED}:
            found[name] = toml.by_opsets(by_opset)
    return found


def cuda(table: str, release: str) -> None:
    section = table.split("## Operators implemented by CUDAExecutionProvider")[1].split("\n## ")[0]
    registry: dict[str, list[Kernel]] = {}
    domain = name = ""
    for cells in (line.split("|")[1:] for line in section.splitlines() if line.startswith("|")):
        if heading := re.match(r"\*\*Operator Domain:\*\* \*(.*)\*", cells[0]):
            domain = heading[1]
        elif len(cells) > 3 and re.match(r"\[?\d", cells[2]):
            name = qualified(domain, cells[0]) if cells[0] else name
            constraints = re.findall(r"\*\*(\w+)\*\* = ([^<]*)", cells[3])
            dtypes = {key: frozenset(map(dtype_of, re.split(r"(?<=\)), ", x))) for key, x in constraints}
            registry.setdefault(name, []).append(Kernel(*opsets(cells[2]), dtypes))
    source = f"docs/OperatorKernels.md of ONNX Runtime {release}"
    toml.write(
        "cuda", HEADER.format(name="cuda", title="ONNX Runtime's CUDA provider", source=source), operators(registry)
    )


def webgpu(table: str, release: str) -> None:
    registry: dict[str, list[Kernel]] = {}
    for op, listed in re.findall(r"^\| (\w+) \| ([^|]*\)) \|", table, re.MULTILINE):
        dtypes = next((dtypes for dtypes, names in WEBGPU_DTYPES if op in names.split()), FLOATS)
        for domain, ranges in re.findall(r"([\w.]+)\(([^)]*)\)", listed):
            name = qualified(domain, op)
            variables = {"T": dtypes} | (
                {"T1": dtypes, "T2": dtypes}
                if op == "Cast"
                else {"T1": dtypes}
                if op in ("Resize", "GridSample", "MatMulNBits")
                else {}
            )
            registry[name] = [Kernel(*opsets(x), {} if name in WEBGPU_OPEN else variables) for x in ranges.split(",")]
    found = operators(registry)
    for name, entries in found.items():
        tested = WEBGPU_TESTED.get(name, ()) + ("input0.dtype in (float32, float16)",) * (name in WEBGPU_OPEN)
        more = WEBGPU_REQUIRES.get(name, ())
        found[name] = [replace(x, requires=x.requires + more, tested=x.tested + tested) for x in entries]
    source = f"docs/webgpu-operators.md of onnxruntime-web {release}, and the kernels' dtypes in the source of 1.24"
    toml.write("webgpu", HEADER.format(name="webgpu", title="ONNX Runtime Web on WebGPU", source=source), found)


WRITERS: dict[str, Callable[[str, str], None]] = {"cuda": cuda, "webgpu": webgpu}
