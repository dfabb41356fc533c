"""Times whole processes that read a model, convert it and write it."""

import sys
from pathlib import Path

import onnx
from onnx import GraphProto, TensorProto, helper

from tools.bench import table
from tools.bench.graphs import model_of, tensor
from tools.bench.peers import download
from tools.bench.process import FailedError, measure
from tools.simplified.peers import row

OPSET = 21
ONNX_SCRIPT = f"""
import sys, onnx.version_converter
onnx.save(onnx.version_converter.convert_version(onnx.load(sys.argv[1]), {OPSET}), sys.argv[2])
"""
LAYERS, WIDTH = 16, 8192


def compare(binary: Path, scratch: Path, runs: int) -> None:
    table.heading(f"To opset {OPSET}", "model", "program", "time", "processor time", "peak memory", "time against ours")
    out, peer = scratch / "out.onnx", f"onnx {onnx.__version__}"
    for name, model in download().items():
        ours = measure([[binary, "convert", model, "-o", out, f"--opset={OPSET}"]], runs)[0]
        row(name, "onnx-shapes", ours, ours)
        try:
            row(name, peer, measure([[sys.executable, "-c", ONNX_SCRIPT, model, out]], runs)[0], ours)
        except FailedError as error:
            table.row(name, peer, " ".join(str(error).split())[-120:])


def large_model(binary: Path, scratch: Path) -> None:
    """Products and Gelus over 4 GiB of external weights, which differ in their first bytes."""
    graph, length = GraphProto(name="large", input=[tensor("x0", ["batch", WIDTH])]), 4 * WIDTH * WIDTH
    with (scratch / "large.data").open("wb") as data:
        data.truncate(LAYERS * length)
        for at in range(LAYERS):
            data.seek(at * length)
            data.write(bytes([at + 1]))
            weight = graph.initializer.add(name=f"w{at}", dims=[WIDTH, WIDTH], data_type=TensorProto.FLOAT)
            weight.data_location = TensorProto.EXTERNAL
            for key, value in (("location", "large.data"), ("offset", at * length), ("length", length)):
                weight.external_data.add(key=key, value=str(value))
            graph.node.append(helper.make_node("MatMul", [f"x{at}", weight.name], [f"h{at}"]))
            graph.node.append(helper.make_node("Gelu", [f"h{at}"], [f"x{at + 1}"]))
    graph.output.append(tensor(f"x{LAYERS}", ["batch", WIDTH]))
    model = model_of(graph)
    model.opset_import[0].version = 20
    onnx.save(model, scratch / "large.onnx")
    flags = ["--opset=13", "--weights=external"]
    figures = measure([[binary, "convert", scratch / "large.onnx", "-o", scratch / "moved.onnx", *flags]], 1)[0]
    table.heading("4 GiB of weights", "flags", "time", "processor time", "peak memory")
    table.row(" ".join(flags), *figures.cells())
