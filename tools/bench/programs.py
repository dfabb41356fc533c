"""Builds or installs the programs that are timed."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def build(*target: str) -> Path:
    """Builds one target of this crate with the `dist` profile, and gives its executable."""
    command = ["cargo", "build", "--profile=dist", "--locked", "--message-format=json-render-diagnostics", *target]
    output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    executables = (json.loads(line).get("executable") for line in output.splitlines())
    return Path(next(filter(None, executables)))


def onnx_shapes() -> Path:
    return build("--bin", "onnx-shapes")


def time_stages() -> Path:
    return build("--features", "bench", "--example", "time-stages")


def rten() -> Path:
    root = ROOT / "target" / "peers"
    subprocess.run(["cargo", "install", "rten-cli", "--version", "^0.27", "--root", root], check=True)
    return root / "bin" / "rten"
