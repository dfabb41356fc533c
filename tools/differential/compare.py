"""Holds one report against one successful run."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

import onnx

from tools.differential.tool import Report
from tools.truth.layout import RESHAPES, VIEWS, row_major, view_layouts
from tools.truth.runtime import Array, Arrays, dtype_name

FUNCTIONS = {"__builtins__": {}, "min": min, "max": max}


class Falsehood(NamedTuple):
    node: str | None
    kind: str
    detail: str


@lru_cache(maxsize=4096)
def compiled(expression: str) -> CodeType:
    return compile(expression, "<size>", "eval")


@dataclass
class Comparison:
    graph: onnx.GraphProto
    report: Report
    values: Arrays

    def __post_init__(self) -> None:
        self.said: dict[str, Any] = self.report["graph"]["tensors"]
        self.given = {
            symbol: self.values[origin["input"]].shape[origin["axis"]]
            for symbol, origin in self.report["symbols"].items()
            if origin.get("input") in self.values
        }
        self.sizes = dict(self.given)
        self.outputs = [(node, name) for node in self.graph.node for name in node.output if name in self.values]

    def first_falsehood(self) -> Falsehood | None:
        """Only the first, since later ones mostly follow from it."""
        for check in (self.errors, self.shapes, self.bounds, self.requirements, self.layouts):
            for falsehood in check():
                return falsehood
        return None

    def exact_tensors(self) -> int:
        """How many outputs have a dtype, and a formula in the input sizes for each axis."""
        return sum(self.is_exact(self.said.get(name, {})) for _, name in self.outputs)

    def is_exact(self, said: dict[str, Any]) -> bool:
        if said.get("dtype") is None or said.get("shape") is None:
            return False
        return all(
            isinstance(dim, int) or (dim and all(n in self.given or n in FUNCTIONS for n in compiled(dim).co_names))
            for dim in said["shape"]
        )

    def evaluate(self, expression: int | str | None) -> Any:
        """None where unknown, or where a symbol has no value yet."""
        if not isinstance(expression, str):
            return expression
        try:
            return eval(compiled(expression), FUNCTIONS, self.sizes)
        except NameError:
            return None
        except ZeroDivisionError:
            return "division by zero"

    def errors(self) -> Iterator[Falsehood]:
        for diagnostic in self.report["diagnostics"]:
            if diagnostic["severity"] == "error":
                yield Falsehood(diagnostic.get("node"), "error", f"{diagnostic['code']}: {diagnostic['message']}")

    def shapes(self) -> Iterator[Falsehood]:
        for node, name in self.outputs:
            said, seen = self.said.get(name, {}), self.values[name]
            if kind := self.mismatch(said, seen):
                detail = f"{name}: said {said.get('dtype')}{said.get('shape')}, saw {dtype_name(seen)}{[*seen.shape]}"
                yield Falsehood(node.name, kind, detail)

    def mismatch(self, said: dict[str, Any], seen: Array) -> str | None:
        if said.get("dtype") not in (None, dtype_name(seen)):
            return "dtype"
        if said.get("shape") is None:
            return None
        if len(said["shape"]) != seen.ndim:
            return "rank"
        # A data-dependent symbol takes its value where it first appears bare.
        for dim, size in zip(said["shape"], seen.shape, strict=True):
            if isinstance(dim, str) and dim.isidentifier():
                self.sizes.setdefault(dim, size)
            if self.evaluate(dim) not in (None, size):
                return "shape"
        return None

    def bounds(self) -> Iterator[Falsehood]:
        for symbol, size in self.sizes.items():
            origin = self.report["symbols"].get(symbol)
            if origin is None:
                yield Falsehood(None, "symbol", f"{symbol} is used but not listed")
                continue
            low, high = self.evaluate(origin.get("min")), self.evaluate(origin.get("max"))
            if str in (type(low), type(high)) or (low is not None and size < low) or (high is not None and size > high):
                yield Falsehood(origin.get("node"), "bound", f"{symbol} is {size}, said {origin}")

    def requirements(self) -> Iterator[Falsehood]:
        for requirement in self.report.get("requires", []):
            if self.evaluate(requirement["condition"]) not in (None, True):
                yield Falsehood(requirement.get("node"), "requirement", f"{requirement['condition']} is false")

    def layouts(self) -> Iterator[Falsehood]:
        views, excused = view_layouts(self.graph, self.values), set()
        for node, name in self.outputs:
            said, shape = self.said.get(name, {}), self.values[name].shape
            if node.op_type in VIEWS and (node.input[0] in excused or self.is_special(node, said, shape)):
                excused.add(name)
                continue
            if said.get("strides") is None or 0 in shape:
                continue
            seen = views.get(name) or row_major(shape)
            if not (
                len(said["strides"]) == len(shape)
                and all(
                    size == 1 or self.evaluate(stated) in (None, stride)
                    for size, stated, stride in zip(shape, said["strides"], seen.strides, strict=True)
                )
                and self.evaluate(said.get("offset")) in (None, seen.offset)
                and said.get("view_of") == seen.view_of
            ):
                stated = f"{said['strides']} + {said.get('offset')} in {said.get('view_of')}"
                yield Falsehood(node.name, "layout", f"{name}: said {stated}, NumPy has {seen}")

    def is_special(self, node: onnx.NodeProto, said: dict[str, Any], shape: tuple[int, ...]) -> bool:
        """Whether NumPy's layout at these sizes need not be the one for general sizes, which a report gives."""
        source = self.said.get(node.input[0], {})
        if source.get("shape") is None or source.get("strides") is None:
            return True
        if node.op_type in RESHAPES:
            # Lucky sizes can spare a copy that is needed in general.
            stated = [*source["shape"], *source["strides"], *(said.get("shape") or [])]
            copies_a_view = "view_of" in source and said.get("view_of") is None
            return copies_a_view and not all(isinstance(size, int) for size in stated)
        # A symbolic size that happens to be 1 is stretched only by luck.
        axes = zip(source["shape"][::-1], self.values[node.input[0]].shape[::-1], shape[::-1], strict=False)
        return node.op_type == "Expand" and any(dim != 1 and before != after for dim, before, after in axes)
