"""The differential fuzzer's graphs, with every input stored."""

import numpy as np
import onnx
from onnx import numpy_helper

from tools.differential.case import all_nodes, feeds
from tools.differential.departures import departs_inside
from tools.differential.generate import generate
from tools.differential.rewriting import RANDOM


def of_constants(rng: np.random.Generator) -> onnx.ModelProto:
    while True:
        case = generate(f"folded-{rng.integers(1 << 32)}")
        model, inputs = case.model, feeds(case.model, case.trials[0])
        is_random = any(node.op_type.startswith(RANDOM) for node in all_nodes(model.graph.node))
        if not is_random and not departs_inside(model, inputs):
            break
    del model.graph.input[:]
    for name, array in inputs.items():
        values = rng.standard_normal(array.shape).astype(array.dtype) if array.dtype.kind == "f" else array
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model
