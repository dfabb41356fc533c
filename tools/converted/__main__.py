"""Runs published models before and after `convert --opset`, or times it beside onnx's converter."""

import argparse
import sys
import tempfile
from pathlib import Path

from tools.converted import peers, results


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.converted", description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="the onnx-shapes to test")
    parser.add_argument("--opsets", type=int, nargs="+", default=[11, 13, 21], metavar="N")
    parser.add_argument("--only", nargs="+", metavar="MODEL", help="MiniLM, Piper or Kokoro")
    parser.add_argument("--runtime", type=Path, default=Path(sys.executable), metavar="PYTHON",
                        help="run the results in the ONNX Runtime that this Python has")  # fmt: skip
    parser.add_argument("--time", action="store_true", help="time it, and take its memory on a model of 4 GiB")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each command")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.time:
            peers.compare(options.binary, Path(scratch), options.runs)
            peers.large_model(options.binary, Path(scratch))
            return 0
        agree = results.compare_all(options.binary, options.only, options.opsets, options.runtime, Path(scratch))
        return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
