"""Checks `convert --dtype float16` on traps, random chains or published models, or times it beside a peer."""

import argparse
import sys
import tempfile
from pathlib import Path

from tools.halved import chains, published, traps


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.halved", description=__doc__)
    parser.add_argument("job", choices=["traps", "chains", "published", "speed"])
    parser.add_argument("--binary", type=Path, required=True, help="the onnx-shapes to test")
    parser.add_argument("--only", default="", help="only traps whose name contains this")
    parser.add_argument("--count", type=int, default=1000, help="random chains")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each command")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.job == "traps":
            return 0 if traps.check_all(options.binary, options.only, Path(scratch)) else 1
        if options.job == "chains":
            return 0 if chains.check_all(options.binary, options.count, Path(scratch)) else 1
        if options.job == "published":
            return 0 if published.compare_results(options.binary, Path(scratch)) else 1
        published.compare_speed(options.binary, Path(scratch), options.runs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
