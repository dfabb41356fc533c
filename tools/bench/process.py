"""Times whole processes, and takes their peak memory."""

import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

PATIENCE_SECONDS = 120


class FailedError(Exception):
    """A command ended with an unexpected exit code, so its time means nothing."""


@dataclass(frozen=True)
class Figures:
    """Medians of wall-clock and processor time, and the peak resident memory."""

    seconds: float
    cpu_seconds: float
    megabytes: float

    def cells(self) -> list[str]:
        return [milliseconds(self.seconds), milliseconds(self.cpu_seconds), f"{self.megabytes:,.1f} MB"]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


def run_once(command: Command, exits: Sequence[int]) -> tuple[float, float]:
    """Wall-clock and processor seconds of one run, with its output thrown away."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        # A timer, since subprocess's own timeout polls and sleeps for longer than the binary runs.
        timer = threading.Timer(PATIENCE_SECONDS, child.kill)
        timer.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
        finally:
            timer.cancel()
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in exits:
            errors.seek(0)
            cause = errors.read(300).decode(errors="replace").strip()
            words = " ".join(map(str, command))
            raise FailedError(f"`{words}` ended with {child.returncode} after {seconds:.1f} s: {cause}")
    return seconds, usage.ru_utime + usage.ru_stime


def peak_megabytes(command: Command, exits: Sequence[int]) -> float:
    # A child's own figure starts at its parent's size, so the parent must be a small program.
    with tempfile.NamedTemporaryFile("r") as kibibytes:
        run_once(["time", "--quiet", "--format=%M", f"--output={kibibytes.name}", *command], exits)
        return int(kibibytes.read()) * 1024 / 1e6


def measure(commands: Sequence[Command], runs: int, exits: Sequence[int] = (0,)) -> list[Figures]:
    """The commands take turns, so that a busy moment hits all alike. The round for memory warms the file cache."""
    peaks = [peak_megabytes(command, exits) for command in commands]
    rounds = [[run_once(command, exits) for command in commands] for _ in range(runs)]
    return [
        Figures(
            seconds=statistics.median(times[at][0] for times in rounds),
            cpu_seconds=statistics.median(times[at][1] for times in rounds),
            megabytes=peak,
        )
        for at, peak in enumerate(peaks)
    ]
