"""Runs published models before and after `simplify`, or times it beside onnxsim and onnxslim."""

import argparse
import sys
import tempfile
from pathlib import Path

from tools.simplified import peers, results


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.simplified", description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="the onnx-shapes to test")
    parser.add_argument("--silero", type=Path, help="silero_vad.onnx, from the package silero-vad")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="time the peers that this Python has installed")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each command")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.peers:
            peers.compare(options.binary, options.peers, Path(scratch), options.runs)
            return 0
        return 0 if results.compare_all(options.binary, options.silero, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
