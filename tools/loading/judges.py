"""What onnx.checker, ONNX Runtime and `check` make of a model."""

import json
import subprocess
from dataclasses import dataclass
from typing import Any

import onnx
import onnxruntime

from tools.truth.runtime import plain_options

Feeds = dict[str, Any]


@dataclass(frozen=True)
class Opinions:
    """The first two are why it is refused, and empty if it is not."""

    checker: str
    runtime: str
    runs: bool


def opinions(model: bytes, feeds: Feeds | None) -> Opinions:
    checker, runtime, runs = "", "", False
    try:
        onnx.checker.check_model(model, full_check=True)
    except Exception as error:  # Neither library's errors share a narrower base.
        checker = str(error)
    try:
        session = onnxruntime.InferenceSession(model, plain_options(), enable_fallback=0)
    except Exception as error:
        runtime = str(error)
    else:
        runs = feeds is not None and completes(session, feeds)
    return Opinions(checker, runtime, runs)


def completes(session: Any, feeds: Feeds) -> bool:
    try:
        session.run(None, {x.name: feeds[x.name] for x in session.get_inputs()})
    except Exception:
        return False
    return True


def check(binary: str, model: bytes) -> list[dict[str, Any]]:
    """The diagnostics. A crash is an error with the code `crash`."""
    done = subprocess.run([binary, "check", "-", "--format", "json"], input=model, capture_output=True)
    if done.returncode not in (0, 1, 2):
        return [{"severity": "error", "code": "crash", "message": done.stderr.decode(errors="replace")}]
    diagnostics: list[dict[str, Any]] = json.loads(done.stdout)["models"][0]["diagnostics"]
    return diagnostics
