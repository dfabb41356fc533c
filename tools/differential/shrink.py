"""Makes a case smaller for as long as it gives the same kind of finding."""

from collections.abc import Iterator
from dataclasses import replace

import onnx
from onnx import helper

from tools.differential.case import Case, Sizes, all_nodes, assemble, feeds, size_names, with_nodes
from tools.differential.examine import Examine, Finding
from tools.truth.runtime import Arrays, RefusedError, Session

MAX_CONSTANT_ELEMENTS = 16


def shrink(examine: Examine, case: Case, finding: Finding) -> Iterator[tuple[Case, Finding]]:
    """Each smaller case in turn, so that the progress survives a crash of the runtime."""
    while True:
        for candidate in candidates(case, finding.sizes):
            *_, outcome = examine(candidate)
            found = outcome.finding
            if found and found.kind == finding.kind:
                case, finding = candidate, found
                yield case, finding
                break
        else:
            return


def candidates(case: Case, failing: Sizes) -> Iterator[Case]:
    if len(case.trials) > 1:
        yield from (replace(case, trials=[sizes]) for sizes in (failing, *case.trials))
    for model in smaller_models(case.model, case.trials[0]):
        names = size_names(model)
        yield Case(
            model,
            [{name: sizes[name] for name in names} for sizes in case.trials],
            case.fixed,
            {name: span for name, span in case.ranges.items() if name in names},
        )
    for name, size in case.trials[0].items():
        yield from (replace(case, trials=[case.trials[0] | {name: lower}]) for lower in range(1, size))


def smaller_models(model: onnx.ModelProto, sizes: Sizes) -> Iterator[onnx.ModelProto]:
    nodes = list(model.graph.node)
    for node in nodes:
        if len(kept := ancestry(nodes, node)) < len(nodes):
            yield with_nodes(model, kept)
    try:
        values = Session(model).run(feeds(model, sizes))
    except RefusedError:
        return
    for node in reversed(nodes) if len(nodes) > 1 else ():
        if all(name in values for name in node.output):
            yield from without(model, node, values, sizes)


def ancestry(nodes: list[onnx.NodeProto], last: onnx.NodeProto) -> list[onnx.NodeProto]:
    kept, wanted = [], set(last.output)
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            kept.append(node)
            wanted.update(name for inner in all_nodes([node]) for name in inner.input)
    return kept[::-1]


def without(model: onnx.ModelProto, node: onnx.NodeProto, values: Arrays, sizes: Sizes) -> Iterator[onnx.ModelProto]:
    """The model with the node's outputs turned into constants, fixed inputs or symbolic inputs."""
    graph, opset = model.graph, model.opset_import[0].version
    rest = [other for other in graph.node if other.name != node.name]
    outputs = {name: values[name] for name in node.output}
    if all(array.size <= MAX_CONSTANT_ELEMENTS for array in outputs.values()):
        constants = [onnx.numpy_helper.from_array(array, name) for name, array in outputs.items()]
        yield assemble(opset, rest, graph.input, [*graph.initializer, *constants])
        # As inputs, sizes and indices would get random values, and the finding would become another.
        if any(array.dtype.kind == "i" for array in outputs.values()):
            return
    for symbols in ({}, {size: name for name, size in sizes.items()}):
        inputs = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), [symbols.get(size, size) for size in array.shape]
            )
            for name, array in outputs.items()
        ]
        yield assemble(opset, rest, [*graph.input, *inputs], graph.initializer)
