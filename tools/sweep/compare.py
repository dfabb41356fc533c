"""Asks the runtime and the tool about each size: by `requires`, by fixed sizes, and by a proof of the range."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tools.exports.record import make_feeds
from tools.truth.runtime import RefusedError, Session

Sizes = dict[str, int]


@dataclass
class Result:
    runs: int = 0
    fails: int = 0
    disagreements: list[str] = field(default_factory=list)


def load(path: Path) -> onnx.ModelProto:
    """The model, with random weights in the place of those whose file is absent."""
    model, random = onnx.load(path, load_external_data=False), np.random.default_rng(0)
    constants = [attribute.t for node in model.graph.node for attribute in node.attribute if attribute.HasField("t")]
    for tensor in [*model.graph.initializer, *constants]:
        location = {entry.key: entry.value for entry in tensor.external_data}.get("location")
        if location and not (path.parent / location).exists():
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
            values = (random.random(tuple(tensor.dims)) / 10).astype(dtype)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    onnx.load_external_data_for_model(model, str(path.parent))
    return model


def evaluate(formula: int | str, sizes: Sizes) -> Any:
    """Reports are written in Python's syntax."""
    return eval(str(formula), {"__builtins__": {}, "min": min, "max": max}, sizes)


class Subject:
    def __init__(self, binary: str, path: Path) -> None:
        self.binary, self.path, self.model = binary, path, load(path)
        self.session = Session(self.model)
        self.report = self.call("infer")

    def call(self, command: str, *flags: str) -> Any:
        done = subprocess.run([self.binary, command, self.path, "--ignore-declared", *flags], capture_output=True)
        if done.returncode == 2:
            raise SystemExit(done.stderr.decode())
        return json.loads(done.stdout)

    def check(self, dims: dict[str, Any]) -> Any:
        return self.call("check", "--format=json", *(f"--dim={name}={dim}" for name, dim in dims.items()))["models"][0]

    def runs(self, sizes: Sizes) -> bool:
        graph = self.report["graph"]
        shapes = {name: [evaluate(dim, sizes) for dim in graph["tensors"][name]["shape"]] for name in graph["inputs"]}
        try:
            self.session.run(make_feeds(self.model.graph, shapes))
        except RefusedError:
            return False
        return True

    def sweep(self, name: str, span: range, others: Sizes) -> Result:
        base = {symbol: 1 for symbol, about in self.report["symbols"].items() if "input" in about} | others
        result, first_failure = Result(), None
        for size in span:
            sizes = base | {name: size}
            said = {
                "requires": all(evaluate(entry["condition"], sizes) for entry in self.report["requires"]),
                "check": self.check(sizes)["verdict"] == "ok",
            }
            if runs := self.runs(sizes):
                result.runs += 1
            else:
                result.fails += 1
                first_failure = first_failure or {name: size}
            if wrong := [source for source, accepts in said.items() if accepts != runs]:
                result.disagreements.append(f"{name}={size} {'runs' if runs else 'fails'}, against {wrong}")
        proof = self.check(base | {name: f"{span[0]}..{span[-1]}"})
        outcome = proof["verdict"], proof.get("refuses", {}).get("sizes")
        if outcome != ("failed" if first_failure else "ok", first_failure):
            result.disagreements.append(f"the range gives {outcome}, but the first failure is {first_failure}")
        return result
