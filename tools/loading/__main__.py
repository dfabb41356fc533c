"""Changes valid models at random, and compares `check` with onnx.checker and ONNX Runtime. Exits with 1 on a fault."""

import argparse
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tools.differential.workers import last_results
from tools.loading.bases import operator_tests
from tools.loading.trial import FAULTS, Case, Trial


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.loading", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000, help="models to try")
    parser.add_argument("--start", type=int, default=0, help="the number of the first model")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--out", type=Path, default=Path("target/loading"), help="the folder for findings")
    parser.add_argument("--show", action="append", default=[], metavar="OUTCOME", help="also list the models of this")
    options = parser.parse_args()
    if not shutil.which(options.binary):
        parser.error(f"cannot run {options.binary}")
    if min(options.jobs, options.count) < 1:
        parser.error("--jobs and --count must be at least 1")

    def work(index: int) -> Iterator[Trial]:
        yield Trial.of(options.binary, Case.of(f"{options.seed}:{index}"))

    # Loaded once, before the workers fork.
    operator_tests()
    counts: Counter[str] = Counter()
    for index, trial in last_results(work, range(options.start, options.start + options.count), options.jobs):
        outcome = trial.outcome() if trial else "a judge crashed or hung"
        counts[outcome] += 1
        if trial and outcome in (*FAULTS, *options.show):
            path = options.out / f"{trial.case.mutation}-{options.seed}-{index}.onnx"
            options.out.mkdir(parents=True, exist_ok=True)
            path.write_bytes(trial.case.model)
            print(f"{outcome}: {path}\n{trial.summary()}", flush=True)
    for outcome in sorted(counts.keys() | FAULTS):
        print(f"{counts[outcome]:>7} {outcome}")
    return 1 if any(counts[fault] for fault in FAULTS) else 0


if __name__ == "__main__":
    sys.exit(main())
