"""Frees random static graphs, and compares a batch with its samples run one by one. Exits with 1 on a difference."""

import argparse
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import onnx

from tools.differential.workers import last_results
from tools.freed.compare import DECLINED, DIFFERS, Outcome, examine

SHOWN_REASONS = 15


def save(outcome: Outcome, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(outcome.graph.model, path)
    print(f"free {path} {' '.join(outcome.graph.flags())}: {' '.join(outcome.detail.split())[:400]}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.freed", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000, help="graphs to try")
    parser.add_argument("--start", type=int, default=0, help="the number of the first graph")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--out", type=Path, default=Path("target/freed"), help="the folder for findings")
    options = parser.parse_args()

    counts: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    seeds = (f"{options.seed}:{index}" for index in range(options.start, options.start + options.count))
    for seed, outcome in last_results(partial(examine, options.binary), seeds, options.jobs):
        if outcome is None:
            continue
        counts[f"batch {'of one' if outcome.graph.count == 1 else 'of several'}: {outcome.verdict}"] += 1
        if outcome.rest:
            counts[f"what comes before the nodes in the way: {outcome.rest.verdict}"] += 1
        if outcome.verdict == DECLINED:
            reasons.update(re.sub("`.*?`", "_", x) for x in re.findall("^error.*", outcome.detail, re.MULTILINE)[:1])
        # A model that fails the tool's own check is not written, but shows a fault in a rule.
        for own in filter(None, (outcome, outcome.rest)):
            if own.verdict == DIFFERS or "its own check" in own.detail:
                save(own, options.out / f"{seed.replace(':', '-')}.onnx")
    for text, count in [*reasons.most_common(SHOWN_REASONS), *sorted(counts.items())]:
        print(f"{count:7} {text}")
    return 1 if any(DIFFERS in text for text in counts) else 0


if __name__ == "__main__":
    sys.exit(main())
