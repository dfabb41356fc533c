"""Runs small graphs before and after `convert --target`, for targets that force each rewrite."""

import argparse
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from tools.deployed import fused, standard
from tools.deployed.graph import Graph
from tools.differential.converting import agree
from tools.differential.rewriting import load
from tools.differential.targeting import profile
from tools.differential.tool import MisbehavedError
from tools.truth.runtime import Arrays

FAMILIES = [*standard.FAMILIES, *fused.FAMILIES]
OPSETS = (11, 13, 14, 17, 18, 21, 23)


def sizes(rng: random.Random, least: int) -> dict[str, int]:
    chosen = {name: rng.randint(least, 5) for name in "abc"}
    return chosen | {"total": chosen["b"] + chosen["c"]}


def run(session: Any, feed: Arrays) -> list[Any] | None:
    try:
        return list(session.run(None, feed))
    except Exception:
        return None


def trial(binary: str, g: Graph, folder: Path) -> tuple[str, str]:
    """What became of the graph, and the details."""
    original = g.model().SerializeToString()
    try:
        before = load(original)
    except MisbehavedError:
        return "invalid", ""
    trials = [g.sizes, *(sizes(g.random, 1) for _ in range(3 * g.is_dynamic))]
    runs = [(feed, results) for feed in map(g.feed, trials) if (results := run(before, feed)) is not None]
    if not runs:
        return "invalid", ""
    (folder / "before.onnx").write_bytes(original)
    taken = f'{{ requires = ["{g.condition}"] }}' if g.condition else "{}"
    (folder / "target.toml").write_text(profile(sorted(set(g.lacking)), g.limit, taken))
    command = [binary, "convert", str(folder / "before.onnx"), "-o-", f"--target={folder / 'target.toml'}"]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        errors = [line for line in done.stderr.decode().splitlines() if line.startswith(("error", "thread"))]
        return "declined" if done.returncode in (1, 3) else "wrong", errors[0]
    try:
        after = load(done.stdout)
    except MisbehavedError as error:
        return "wrong", str(error)
    for feed, expected in runs:
        if not agree(expected, run(after, feed) or []):
            return "wrong", f"at {[list(x.shape) for x in feed.values()]}"
    return "converted", ""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.deployed", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    parser.add_argument("--count", type=int, default=1000, help="graphs to try")
    parser.add_argument("--start", type=int, default=0, help="the number of the first graph")
    parser.add_argument("--only", default="", help="only the families whose name contains this")
    parser.add_argument("--out", type=Path, help="a folder in which the last graph and its target stay")
    parser.add_argument("--declined", action="store_true", help="list the declined graphs too")
    options = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.start, options.start + options.count):
            family, rng = FAMILIES[seed % len(FAMILIES)], random.Random(seed)
            if options.only not in family.__name__:
                continue
            family(g := Graph(rng, rng.choice(OPSETS), rng.random() < 0.5, sizes(rng, 2)))
            outcome, detail = trial(options.binary, g, options.out or Path(scratch))
            counts[family.__name__, outcome] += 1
            if outcome == "wrong" or (outcome == "declined" and options.declined):
                kind = f"{'dynamic' if g.is_dynamic else 'static'}, opset {g.opset}"
                print(f"graph {seed} ({family.__name__}, {kind}): {outcome}: {detail[:200]}", flush=True)
    for (name, outcome), count in sorted(counts.items()):
        print(f"{count:>7} {name} {outcome}")
    return 1 if any(outcome == "wrong" for _, outcome in counts) else 0


if __name__ == "__main__":
    sys.exit(main())
