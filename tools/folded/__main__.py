"""Runs graphs of constants, and layers that can be fused, in ONNX Runtime before and after `simplify`."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from tools.folded.trial import KINDS, trial


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.folded", description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="the onnx-shapes to test")
    parser.add_argument("--kind", choices=KINDS, action="append", help="only graphs of this kind")
    parser.add_argument("--graphs", type=int, default=1000, help="graphs of each kind")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--save", type=Path, help="a folder for the graphs that give a finding")
    options = parser.parse_args()
    worker, findings = ProcessPoolExecutor(1), 0
    for kind in options.kind or KINDS:
        counts: Counter[str] = Counter()
        for seed in range(options.first, options.first + options.graphs):
            try:
                outcome = worker.submit(trial, options.binary, kind, seed, options.save).result()
            except BrokenProcessPool:
                worker = ProcessPoolExecutor(1)
                counts["graphs on which the runtime died"] += 1
                continue
            counts.update(outcome.counts)
            if outcome.finding:
                findings += 1
                print(f"{kind} {seed}: {outcome.finding}", flush=True)
        print(f"{kind}:", ", ".join(f"{key} {count}" for key, count in counts.most_common()), flush=True)
    print(f"{findings} findings")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
