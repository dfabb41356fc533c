"""Asks whether batching and padding change random graphs, and runs them. Exits with 1 on a false proof."""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import onnx

from tools.differential.workers import last_results
from tools.independence.builder import BATCH, MASK, TOKENS
from tools.independence.graphs import generate
from tools.independence.runs import Runs
from tools.truth.runtime import RefusedError

FLAGS = ["--independent", BATCH, "--padding", TOKENS, "--mask", MASK]
FALSE_PROOF, UNCONFIRMED, CRASH = "false proof", "refuted, but no run shows it", "crash"
# By the verdict, and whether a run shows a change.
OUTCOMES = {
    ("ok", False): "proved",
    ("ok", True): FALSE_PROOF,
    ("failed", True): "refuted",
    ("failed", False): UNCONFIRMED,
    ("undecided", False): "undecided, and no run shows a change",
    ("undecided", True): "undecided, and false",
}


def examine(binary: str, seed: str) -> Iterator[list[tuple[str, str, str]]]:
    """Each question with its outcome and the tool's reason."""
    model = generate(seed)
    try:
        runs = Runs(model)
    except RefusedError:
        return
    command = [binary, "check", "-", "--format=json", *FLAGS]
    done = subprocess.run(command, input=model.SerializeToString(), capture_output=True, check=False)
    if done.returncode not in (0, 1, 2, 3):
        yield [("both", CRASH, done.stderr.decode(errors="replace"))]
        return
    outcomes = []
    for answer in json.loads(done.stdout)["models"][0].get("independence", []):
        if trials := list(runs.trials(answer["demand"])):
            reason = answer.get("reason", "; ".join(answer["assumes"]))
            outcomes.append((answer["demand"], OUTCOMES[answer["verdict"], any(trials)], reason))
    yield outcomes


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.independence", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000, help="graphs to try")
    parser.add_argument("--start", type=int, default=0, help="the number of the first graph")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--alarms", action="store_true", help="also fail on a refutation that no run shows")
    parser.add_argument("--out", type=Path, default=Path("target/independence"), help="the folder for findings")
    options = parser.parse_args()

    counts: Counter[tuple[str, str]] = Counter()
    seeds = (f"{options.seed}:{index}" for index in range(options.start, options.start + options.count))
    for seed, outcomes in last_results(partial(examine, options.binary), seeds, options.jobs):
        for question, outcome, reason in outcomes or []:
            counts[question, outcome] += 1
            if outcome in (FALSE_PROOF, UNCONFIRMED, CRASH):
                options.out.mkdir(parents=True, exist_ok=True)
                path = options.out / f"{seed.replace(':', '-')}.onnx"
                onnx.save(generate(seed), path)
                print(f"{path} {question}: {outcome}: {reason}", flush=True)
    for (question, outcome), count in sorted(counts.items()):
        print(f"{count:7} {question}: {outcome}")
    faults = {FALSE_PROOF, CRASH} | ({UNCONFIRMED} if options.alarms else set())
    return 1 if not counts or any(outcome in faults for _, outcome in counts) else 0


if __name__ == "__main__":
    sys.exit(main())
