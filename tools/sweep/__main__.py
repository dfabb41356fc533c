"""python -m tools.sweep --binary BINARY MODEL --sweep height=1..80 --at batch=1 width=32"""

import argparse
import sys
from pathlib import Path

from tools.sweep.compare import Subject


def fixed(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    return name, int(value)


def span(text: str) -> tuple[str, range]:
    name, _, ends = text.partition("=")
    first, _, last = ends.partition("..")
    return name, range(int(first), int(last) + 1)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.sweep", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--binary", required=True)
    parser.add_argument("--sweep", type=span, nargs="+", required=True, metavar="NAME=LO..HI", help="one at a time")
    parser.add_argument("--at", type=fixed, nargs="+", default=[], metavar="NAME=SIZE", help="the others; default 1")
    options = parser.parse_args()

    subject, agreed = Subject(options.binary, options.model), True
    for name, sizes in options.sweep:
        result = subject.sweep(name, sizes, dict(options.at))
        counts = f"{result.runs} run, {result.fails} fail, {len(result.disagreements)} disagree"
        print(f"{options.model.stem} {name}={sizes[0]}..{sizes[-1]}: {counts}", *result.disagreements, sep="\n    ")
        agreed &= not result.disagreements
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
