"""One small graph with 1 GiB of weights in the file, or with none."""

from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, TensorProto, helper

from tools.bench.graphs import model_of, tensor

LAYERS = 64
SHAPE = (2048, 2048)
STORAGES = ("none", "raw_data", "float_data")


def write(storage: str, path: Path) -> None:
    """With `none`, the weights are inputs."""
    graph = GraphProto(name="weights", input=[tensor("x0", ["batch", SHAPE[0]])])
    graph.node.extend(helper.make_node("MatMul", [f"x{at}", f"w{at}"], [f"x{at + 1}"]) for at in range(LAYERS))
    graph.output.append(tensor(f"x{LAYERS}", [None] * 2))
    model = model_of(graph)
    values = np.random.default_rng(0).random(SHAPE, np.float32)
    weight = TensorProto(dims=SHAPE, data_type=TensorProto.FLOAT)
    if storage == "raw_data":
        weight.raw_data = values.tobytes()
    elif storage == "float_data":
        weight.float_data.extend(values.ravel().tolist())
    for at in range(LAYERS):
        weight.name = f"w{at}"
        if storage == "none":
            model.graph.input.append(tensor(weight.name, SHAPE))
        else:
            model.graph.initializer.append(weight)
    onnx.save(model, path)
