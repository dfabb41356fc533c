"""Seeds whose operands or attributes are more than tensors and numbers: subgraphs, sequences and trees."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper

from tools.profiles.operands import const, data, seed
from tools.profiles.probe import Operand, Probe

# As ONNX's text syntax and NumPy call them.
DTYPES = {"float": "float32", "double": "float64"} | {
    name: name for name in ("float16", "int64", "int32", "int8", "uint8", "uint32", "bool")
}


def control_flow() -> Iterator[Probe]:
    for word, dtype in DTYPES.items():
        yield from subgraphs(word, data(2, dtype=dtype))
    for rank in (0, *range(2, 6)):
        yield from subgraphs("float", data(*[2] * rank))


def subgraphs(word: str, x: Operand) -> Iterator[Probe]:
    """`word` is the dtype of `x`. A subgraph reads the node's inputs from around it as `x0` and so on."""
    graph, ty = onnx.parser.parse_graph, f"{word}{x.shape or ''}"
    branch = graph(f"branch () => ({ty} b) {{ b = Identity(k) }}")
    branch.initializer.append(numpy_helper.from_array(x.value, "k"))
    for shape in ([], [1]):
        yield seed("If", data(*shape, dtype=bool), then_branch=branch, else_branch=branch)
    for read, trips in itertools.product(("s", "x2"), (3, [3])):
        nodes = f"on = Identity(c) t = Identity({read}) u = Identity(s)"
        body = graph(f"body (int64 i, bool c, {ty} s) => (bool on, {ty} t, {ty} u) {{ {nodes} }}")
        yield seed("Loop", Operand.of(trips), const(True, bool), x, body=body, outputs=2)
        del body.output[2], body.node[2]
        yield seed("Loop", Operand.of(trips), const(True, bool), x, body=body)
    for read in ("s", "x0"):
        body = graph(f"body ({ty} s, {ty} row) => ({ty} t, {ty} u) {{ t = Identity(row) u = Identity({read}) }}")
        yield seed("Scan", x, Operand.of([x.value] * 3), body=body, num_scan_inputs=1, outputs=2)


def sequences(x: Operand) -> Iterator[Probe]:
    """Each as exporters write it, between other nodes, and with the caller at the other end of the sequence."""
    first = const(0)
    of_tensors = helper.make_sequence_type_proto(helper.make_tensor_type_proto(x.type.tensor_type.elem_type, None))
    fed = Operand(of_tensors, [x.value, x.value])
    for items in (replace(fed, value=x.value, is_built=True), fed):
        yield seed("SequenceAt", items, first)
        yield seed("SequenceLength", items)
        yield from (seed("ConcatFromSequence", items, axis=0, new_axis=flag) for flag in (0, 1))
        for is_inner in (True, False):
            for probe in (
                seed("SequenceInsert", items, x),
                seed("SequenceInsert", items, x, first),
                seed("SequenceErase", items, first),
                seed("SequenceConstruct", x, x),
                seed("SplitToSequence", x, axis=-1, keepdims=0),
                seed("SplitToSequence", x, const(2), axis=-1),
                seed("SplitToSequence", x, const([1, 3]), axis=-1),
            ):
                yield replace(probe, outputs=(Operand(of_tensors),), is_inner=is_inner)


def trees() -> Iterator[Probe]:
    stump: dict[str, Any] = {
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_featureids": [0, 0, 0],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_values": [0.5, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
    }
    leaves: dict[str, Any] = {"treeids": [0, 0], "nodeids": [1, 2], "ids": [0, 1], "weights": [1.0, 1.0]}
    classes, targets = ({f"{prefix}_{key}": x for key, x in leaves.items()} for prefix in ("class", "target"))
    labels: dict[str, Any] = {"classlabels_int64s": [0, 1]}
    x = data(2, 2)
    yield seed("ai.onnx.ml::TreeEnsembleClassifier", x, outputs=2, **stump, **classes, **labels)
    yield seed("ai.onnx.ml::TreeEnsembleRegressor", x, n_targets=2, **stump, **targets)
    scores = helper.make_map_type_proto(onnx.TensorProto.INT64, Operand.of(np.float32(0)).type)
    zipped = seed("ai.onnx.ml::ZipMap", x, **labels)
    yield replace(zipped, outputs=(Operand(helper.make_sequence_type_proto(scores)),))
