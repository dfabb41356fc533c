"""Installs a vendor's package apart from all else, and asks it about models through `worker.py`."""

import base64
import hashlib
import io
import json
import os
import re
import select
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx

PACKAGES = {"onnxruntime": "onnxruntime", "qnn": "onnxruntime-qnn", "openvino": "openvino"}
# The wheels of ONNX Runtime before this one were built against NumPy 1.
FIRST_WITH_NUMPY_2 = (1, 19)
PATIENCE_SECONDS = 600
MIN_TOGETHER = 3
# What `worker.py` answers when the NPU takes no node at all.
NOTHING_COMPILED = "all is left to the CPU"

Feed = dict[str, Any] | None


def installed(cache: Path, requirement: str) -> str:
    folder = cache / "packages" / requirement
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
        subprocess.run([*pip, "--target", str(folder), requirement], check=True)
    return str(folder)


def can_be_sent(feed: Feed) -> bool:
    """Whether it has only the dtypes that NumPy has by itself. A model with others is only loaded."""
    arrays = (feed or {}).values()
    is_plain = (
        isinstance(x, np.ndarray) and x.dtype.kind in "biuf" and x.dtype.type.__module__ == "numpy" for x in arrays
    )
    return feed is not None and all(is_plain)


class Vendor:
    """Answers are kept in the cache folder, so a second run asks only about new models."""

    def __init__(self, kind: str, version: str, cache: Path) -> None:
        self.kind, self.paths = kind, [installed(cache, f"{PACKAGES[kind]}=={version}")]
        if kind == "onnxruntime" and tuple(map(int, version.split("."))) < FIRST_WITH_NUMPY_2:
            self.paths.append(installed(cache, "numpy==1.26.4"))
        self.log = cache / f"{kind}-{version}.jsonl"
        self.answers = dict(map(json.loads, self.log.read_text().splitlines())) if self.log.exists() else {}
        self.description = self.start()

    def start(self) -> Any:
        self.process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), self.kind],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(self.paths), "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        if (description := self.receive()) is None:
            raise RuntimeError(f"the package in {self.paths[0]} does not start")
        return description

    def receive(self) -> Any:
        assert self.process.stdout
        is_ready = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]
        return json.loads((is_ready and self.process.stdout.readline()) or "null")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def send(self, model: onnx.ModelProto, feed: Feed) -> dict[str, Any]:
        request = {"model": base64.b64encode(model.SerializeToString()).decode(), "feed": None}
        if feed is not None and can_be_sent(feed):
            np.savez(arrays := io.BytesIO(), **feed)
            request["feed"] = base64.b64encode(arrays.getvalue()).decode()
        print(json.dumps(request), file=self.process.stdin, flush=True)
        if (answer := self.receive()) is None:
            self.close()
            self.start()
            return {"error": "crashed"}
        return dict(answer)

    def record(self, model: onnx.ModelProto, answer: dict[str, Any]) -> None:
        answer.pop("left", None)
        self.answers[key := key_of(model)] = answer
        with self.log.open("a") as log:
            print(json.dumps([key, answer]), file=log)

    def ask(self, model: onnx.ModelProto, feed: Feed) -> dict[str, Any]:
        """The answer has `error` unless the vendor takes all of the model."""
        if (key := key_of(model)) not in self.answers:
            self.record(model, self.send(model, feed))
        return dict(self.answers[key])

    def clear_together(self, models: list[onnx.ModelProto]) -> None:
        """Records the models that compile side by side in one graph. A compilation has a high fixed cost."""
        groups: dict[str, list[onnx.ModelProto]] = {}
        for model in models:
            if key_of(model) not in self.answers:
                groups.setdefault(str(model.opset_import), []).append(model)
        pending = list(groups.values())
        while pending:
            if len(group := pending.pop()) < MIN_TOGETHER:
                continue
            answer = self.send(side_by_side(group), None)
            complaints = answer.get("left") or ([answer["error"]] if "error" in answer else [])
            named = [set(map(int, re.findall(r"probe(\d+)_", text))) for text in complaints]
            rest = [model for at, model in enumerate(group) if not any(at in places for places in named)]
            if not complaints or ("pieces" in answer and all(named)):
                for model in rest:
                    self.record(model, {})
            elif len(rest) < len(group):
                pending.append(rest)
            elif answer["error"] != NOTHING_COMPILED:
                pending += [group[: len(group) // 2], group[len(group) // 2 :]]


def key_of(model: onnx.ModelProto) -> str:
    return hashlib.sha256(model.SerializeToString()).hexdigest()[:24]


def side_by_side(models: list[onnx.ModelProto]) -> onnx.ModelProto:
    graph = onnx.GraphProto()
    for at, model in enumerate(models):
        part = onnx.compose.add_prefix_graph(model.graph, f"probe{at}_")
        for place, node in enumerate(part.node):
            node.name = f"probe{at}_node{place}"
        graph.MergeFrom(part)
    return onnx.helper.make_model(graph, opset_imports=models[0].opset_import, ir_version=models[0].ir_version)
