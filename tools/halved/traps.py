"""Runs the graphs of `traps.toml` before and after, in ONNX Runtime and in NumPy's true float16 arithmetic."""

import json
import re
import subprocess
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from tools.truth.runtime import Arrays, plain_options

TOLERANCE = 0.02
# A list of integers or a number, between the parentheses of a call.
LITERAL = re.compile(r"(?<=[(,]) ?(\[[-\d, ]+\]|-?\d[\d.e-]*)(?=[,)])(?![^<>]*>\()(?![^[]*\])")


def special_weights(w: np.ndarray) -> Arrays:
    faint = np.where(np.arange(64) < 32, 1, 1e-7)
    weights: Arrays = {
        "positive": np.abs(w),
        "eye": np.eye(64),
        "shrinking": np.linalg.qr(w)[0] / 2,
        "counts": 65 + 2 * np.round(8 * np.abs(w)),
        "ones": np.ones(64),
        "faint": faint,
        "faint_columns": w * faint,
        "faint_rows": w * faint[:, None],
        "means": -1000 * w.sum(0),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def build(trap: dict[str, Any]) -> onnx.ModelProto:
    rng = np.random.default_rng(0)
    stored: Arrays = {name: rng.standard_normal((64, 64), np.float32) / 8 for name in "wv"}
    # The last row is all masked.
    stored["keep"] = np.arange(64) < np.array([[64], [40], [1], [0]])
    used = set(re.findall(r"\w+", trap["nodes"]))
    stored |= {name: array for name, array in special_weights(stored["w"]).items() if name in used}
    dtype, real = ("double", np.float64) if trap.get("float64") else ("float", np.float32)
    stored = {name: array.astype(real) if array.dtype.kind == "f" else array for name, array in stored.items()}

    def store(literal: re.Match[str]) -> str:
        name = f"k{len(stored)}"
        stored[name] = np.array(json.loads(literal[1]), np.int64 if literal[1][0] == "[" else real)
        return name

    nodes = LITERAL.sub(store, trap["nodes"]).replace(";", "\n")
    inputs = ", ".join(filter(None, [f"{dtype}{trap.get('shape', [4, 64])} x", trap.get("inputs")]))
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17, "local": 1]> trap ({inputs}) => ({dtype}[] y) '
        f"{{ h = MatMul(x, w) {nodes} }} {trap.get('functions', '')}"
    )
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in stored.items())
    return model


def feed(model: onnx.ModelProto, scale: float = 1, mean: float = 0) -> Arrays:
    rng, arrays = np.random.default_rng(1), {}
    for info in model.graph.input:
        array = rng.standard_normal([dim.dim_value for dim in info.type.tensor_type.shape.dim], np.float32)
        lowest = np.finfo(np.float32).min
        special = {"x": array * scale + mean, "large": array * 1e6, "flag": np.array(True)}
        special["times"] = 1.7e12 + np.round(1e4 * array.astype(np.float64))
        if info.name == "bias":
            special["bias"] = np.where(np.arange(64) < np.array([[64], [40], [1], [0]]), np.float32(0), lowest)
        dtype = onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
        with np.errstate(over="ignore"):
            arrays[info.name] = special.get(info.name, array).astype(dtype)
    return arrays


def relative_error(expected: np.ndarray, found: np.ndarray) -> float:
    if expected.shape != found.shape:
        return float("inf")
    wide = expected.astype(np.float64)
    return float(np.linalg.norm(found - wide) / max(float(np.linalg.norm(wide)), 1e-30))


def run_in_both(model: onnx.ModelProto, inputs: Arrays) -> list[np.ndarray]:
    session = onnxruntime.InferenceSession(model.SerializeToString(), plain_options())
    with np.errstate(all="ignore"):
        engines: list[Any] = [session, ReferenceEvaluator(model)]
        return [np.asarray(engine.run(None, inputs)[0]) for engine in engines]


def check(binary: Path, trap: dict[str, Any], scratch: Path) -> tuple[float, int, int]:
    """The worse of the two errors, the products that stay float32, and the Casts."""
    model, before, after = build(trap), scratch / "before.onnx", scratch / "after.onnx"
    onnx.save(model, before)
    flags = ["--dtype=float32" if trap.get("float64") else "--dtype=float16", *trap.get("flags", [])]
    command: list[str | Path] = [binary, "convert", before, "-o", after, "--format=json", *flags]
    change = json.loads(subprocess.check_output(command))["precision"]
    runs = [run_in_both(x, feed(x, trap.get("scale", 1), trap.get("mean", 0))) for x in (model, onnx.load(after))]
    pairs = zip(*runs, strict=True)
    error = float(np.max([relative_error(old, new) for old, new in pairs]))
    return error, sum(kept["products"] for kept in change["kept"]), change["casts"]


def check_all(binary: Path, only: str, scratch: Path) -> bool:
    traps = tomllib.loads(Path(__file__).with_name("traps.toml").read_text())
    chosen, passed = [name for name in traps if only in name], 0
    for name in chosen:
        error, wide, casts = check(binary, traps[name], scratch)
        verdict = "WRONG" if not error <= TOLERANCE else "NOT HALVED" if wide > traps[name].get("wide", 0) else "ok"
        print(f"{name:28} {verdict:10} error {error:.2g}, {wide} wide products, {casts} casts", flush=True)
        passed += verdict == "ok"
    print(f"{passed} of {len(chosen)}")
    return 0 < passed == len(chosen)
