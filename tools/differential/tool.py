"""Calls the binary under test."""

import json
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

Report = dict[str, Any]

# Enough for an unoptimized build on a busy machine.
PATIENCE_SECONDS = 15


class MisbehavedError(Exception):
    """The binary crashed, hung or refused a well-formed call."""


@dataclass(frozen=True)
class Tool:
    binary: str

    def infer(self, model: bytes, flags: Sequence[str]) -> Report:
        done = self.call("infer", model, flags, allowed=(0, 1))
        try:
            report: Report = json.loads(done.stdout)
        except ValueError:
            raise MisbehavedError(f"infer printed no JSON: {done.stderr[:300]!r}") from None
        return report

    def proves(self, model: bytes, flags: Sequence[str]) -> bool:
        return self.call("check", model, flags, allowed=(0, 1, 3)).returncode == 0

    def refuses(self, model: bytes, sizes: Mapping[str, int]) -> bool:
        flags = [f"--dim={name}={size}" for name, size in sizes.items()]
        return self.call("infer", model, flags, allowed=(0, 1)).returncode == 1

    def call(
        self, command: str, model: bytes, flags: Sequence[str], allowed: Sequence[int]
    ) -> subprocess.CompletedProcess[bytes]:
        def give_up(*_: object) -> NoReturn:
            raise MisbehavedError(f"{command} gave no answer in {PATIENCE_SECONDS} s")

        # An alarm, since subprocess's own timeout polls and sleeps for longer than the binary runs.
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(PATIENCE_SECONDS)
        try:
            arguments = [self.binary, command, "-", "--ignore-declared", *flags]
            done = subprocess.run(arguments, input=model, capture_output=True)
        finally:
            signal.alarm(0)
        if done.returncode not in allowed:
            raise MisbehavedError(f"{command} exited with {done.returncode}: {done.stderr[:300]!r}")
        return done
