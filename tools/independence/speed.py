"""Times both proofs against a plain `check`. Exits with 1 if one takes over three times as long."""

import argparse
import resource
import subprocess
import sys

MAX_RATIO = 3
RUNS = 5


def seconds(command: list[str]) -> float:
    """The least processor time of a few runs."""
    times = []
    for _ in range(RUNS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode not in (0, 1, 3):
            sys.exit(done.stderr)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.independence.speed", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    for name in ("model", "batch", "tokens", "mask"):
        parser.add_argument(name)
    options = parser.parse_args()

    check = [options.binary, "check", options.model]
    plain = seconds(check)
    ratios = []
    for flags in (["--independent", options.batch], ["--padding", options.tokens, "--mask", options.mask]):
        ratios.append(seconds(check + flags) / plain)
        print(f"{flags[0]}: {ratios[-1]:.2f} times a plain check of {plain * 1000:.0f} ms")
    return 1 if max(ratios) > MAX_RATIO else 0


if __name__ == "__main__":
    sys.exit(main())
