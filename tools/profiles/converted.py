"""Has a vendor run what `convert --target` writes for real models. Exits with 1 if it fails, or if results differ.

Results are compared before and after in the newest ONNX Runtime, so that the vendor's own rounding has no say.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx

from tools.differential.converting import agree
from tools.differential.rewriting import load
from tools.profiles.score import real_models, vendor_of
from tools.profiles.vendor import Feed, Vendor


def outcome(binary: str, target: str, vendor: Vendor, model: bytes, feed: Feed) -> tuple[str, str]:
    try:
        expected = load(model).run(None, feed)
    except Exception:  # The runtime's errors share no narrower base.
        return "skipped", "the original does not run"
    done = subprocess.run([binary, "convert", "-", "-o-", "--target", target], input=model, capture_output=True)
    if done.returncode:
        errors = (line for line in done.stderr.decode().splitlines() if line.startswith(("error", "thread")))
        return "declined" if done.returncode in (1, 3) else "wrong", next(errors, "")
    if error := vendor.ask(onnx.load_from_string(done.stdout), feed).get("error"):
        return "wrong", error[-200:]
    return ("done", "") if agree(expected, load(done.stdout).run(None, feed)) else ("wrong", "other results")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.profiles.converted", description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("target", help="openvino, or a release such as onnxruntime:1.17")
    parser.add_argument("folder", type=Path, help="real models")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "onnx-shapes-profiles"))
    options = parser.parse_args()
    vendor, _ = vendor_of(options.target, options.cache)
    tally: Counter[str] = Counter()
    for name, model, feed in real_models(options.folder):
        result, detail = outcome(options.binary, options.target, vendor, model.SerializeToString(), feed)
        tally[result] += 1
        print(name, result, detail, flush=True)
    print(", ".join(f"{result} {count}" for result, count in sorted(tally.items())))
    return int(tally["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
