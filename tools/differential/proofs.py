"""Looks for a size, inside a range that `check` proved, at which the model fails on a shape."""

import itertools
import random
import re

import onnx

from tools.differential.case import Ranges, Sizes, feeds, with_nodes
from tools.differential.compare import Falsehood
from tools.differential.departures import departs
from tools.truth.runtime import RefusedError, Session, initializers

INNER_POINTS = 6
# Failures of the machine or of a kernel's coverage, on shapes that the specification allows.
NOT_A_SHAPE = re.compile(r"alloc|NOT_IMPLEMENTED|only supports|not supported", re.IGNORECASE)
# The runtime sizes a Scan's stacks before the first trip, by the body's declaration and its own shape inference.
WRONG_DECLARATION = re.compile(r"Scan node.*(shape from first output|Size\(\) must be >= 0)", re.DOTALL)
# Many kernels refuse empty tensors that are valid. These are the ones whose refusal can be believed.
EXACT_WHEN_EMPTY = frozenset(
    {"Add", "Sub", "Mul", "Div", "Where", "Concat", "Expand", "Gather", "Reshape", "Split", "Squeeze", "TopK"}
)


def points(ranges: Ranges) -> list[Sizes]:
    """Every corner of the ranges, and some sizes inside."""
    rng = random.Random(0)
    inner = [tuple(rng.randint(*span) for span in ranges.values()) for _ in range(INNER_POINTS)]
    return [dict(zip(ranges, point, strict=True)) for point in sorted({*itertools.product(*ranges.values()), *inner})]


def shape_failure(model: onnx.ModelProto, session: Session, sizes: Sizes) -> Falsehood | None:
    try:
        session.run(feeds(model, sizes))
    except RefusedError as error:
        message = str(error)
    else:
        return None
    nodes = list(model.graph.node)
    index = next((index for index, node in enumerate(nodes) if f"Name:'{node.name}'" in message), None)
    if index is None or NOT_A_SHAPE.search(message) or WRONG_DECLARATION.search(message):
        return None
    values = initializers(model) | feeds(model, sizes)
    if index:
        before = with_nodes(model, nodes[:index])
        try:
            values |= Session(before).run(feeds(before, sizes))
        except RefusedError:
            # The runtime has an order of its own, and an earlier node fails too.
            return shape_failure(before, Session(before), sizes)
    node = nodes[index]
    shapes = [values[name].shape for name in node.input if name in values]
    if departs(model, values) or (any(0 in shape for shape in shapes) and node.op_type not in EXACT_WHEN_EMPTY):
        return None
    return Falsehood(node.name, "proof", f"proved, but fails on {shapes}: {message[-300:].strip()}")
