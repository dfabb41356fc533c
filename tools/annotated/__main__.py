"""Checks `annotate` on models that have their weights."""

import argparse
import gzip
import json
import sys
from itertools import islice
from pathlib import Path

import onnx

from tools.annotated.verify import Verifier
from tools.exports.record import make_feeds

MAX_FAULTS = 3


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.annotated", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="each with a truth file from `tools.exports record`")
    parser.add_argument("--binary", type=Path, required=True)
    arguments = parser.parse_args()
    verifier = Verifier(arguments.binary)
    for path in arguments.models:
        model = onnx.load(path)
        truth = json.loads(gzip.decompress(path.with_suffix(".truth.json.gz").read_bytes()))
        runs = [make_feeds(model.graph, run["inputs"]) for run in truth["runs"]]
        for fault in islice(verifier.faults(model, runs), MAX_FAULTS):
            verifier.counts["faults"] += 1
            print(f"{path.name}, {fault}", flush=True)
    print(", ".join(f"{count:,} {what}" for what, count in verifier.counts.items()))
    return 1 if verifier.counts["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
