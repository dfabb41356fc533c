"""Examines many seeds, then shrinks and saves a few findings of each kind."""

import textwrap
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools.differential.case import Case
from tools.differential.examine import Examine, Finding, Outcome
from tools.differential.generate import generate
from tools.differential.save import save
from tools.differential.shrink import shrink
from tools.differential.workers import last_results

PROGRESS_EVERY = 5000


class Campaign:
    def __init__(self, examine: Examine, jobs: int) -> None:
        self.examine, self.jobs = examine, jobs
        self.counts: Counter[str] = Counter()
        self.operators: set[str] = set()
        self.findings: dict[str, dict[str, Finding]] = defaultdict(dict)

    def explore(self, seeds: Iterable[str]) -> None:
        def work(seed: str) -> Iterator[Outcome]:
            return self.examine(generate(seed))

        started = time.monotonic()
        for seed, outcome in last_results(work, seeds, self.jobs):
            self.counts["graphs"] += 1
            if not (outcome and outcome.complete):
                self.counts["graphs that crashed or hung the runtime"] += 1
            if outcome:
                self.counts.update(outcome.counts)
                self.operators |= outcome.operators
                if outcome.finding:
                    self.findings[outcome.finding.kind][seed] = outcome.finding
                    print(f"graph {seed}: {outcome.finding.kind}", flush=True)
            if self.counts["graphs"] % PROGRESS_EVERY == 0:
                print(f"{self.counts['graphs']} graphs, {len(self.findings)} kinds of finding", flush=True)
        self.print_summary(time.monotonic() - started)

    def print_summary(self, seconds: float) -> None:
        counts = self.counts
        print(textwrap.fill(f"{len(self.operators)} operators: {' '.join(sorted(self.operators))}", 120))
        for name in sorted(counts.keys() - {"exact"}):
            print(f"{counts[name]:>9} {name}")
        if counts["tensors"]:
            print(f"{counts['exact'] / counts['tensors']:>9.2%} of tensors exact")
        print(f"{counts['graphs'] / seconds:>9.0f} graphs a second")
        print(f"{sum(map(len, self.findings.values())):>9} findings of {len(self.findings)} kinds", flush=True)

    def save_findings(self, folder: Path, per_kind: int) -> None:
        def work(task: tuple[str, Finding]) -> Iterator[tuple[Case, Finding]]:
            return shrink(self.examine, generate(task[0]), task[1])

        tasks = [(seed, found[seed]) for _, found in sorted(self.findings.items()) for seed in sorted(found)[:per_kind]]
        for (seed, original), shrunk in last_results(work, tasks, self.jobs):
            case, finding = shrunk or (generate(seed), original)
            path = save(folder, seed, case, finding)
            print(f"{finding.kind} ({len(self.findings[finding.kind])}): {finding.detail} at {finding.sizes}")
            print(f"    {path}", flush=True)
