"""Times onnx-shapes against its peers on published models, and on generated models that strain it or grow."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.bench import inside, peers, programs, scaling, strain, targets
from tools.bench.process import FailedError

TABLES = ("processes", "stages", "strain", "inside", "python", "targets")
# Of the calls under strain, which take long.
MAX_LONG_RUNS = 3


def program(text: str) -> Path:
    found = shutil.which(text)
    if found is None:
        raise argparse.ArgumentTypeError(f"cannot run {text}")
    return Path(found).absolute()


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__)
    parser.add_argument("--binary", type=program, help="the onnx-shapes to time (default: build it)")
    parser.add_argument("--runs", type=int, default=11, help="timed runs of each command")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep generated models here, and reuse those it has"
    )
    parser.add_argument("--rten", type=program, help="the rten to time (default: install it in target/peers)")
    parser.add_argument("--python", type=program, default=sys.executable, help="a Python that has onnx_shapes")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES, help="print only these")
    group = parser.add_argument_group("scaling")
    group.add_argument("--scaling", nargs="*", choices=scaling.SERIES, help="time these series, or all, instead")
    group.add_argument("--commands", nargs="*", choices=scaling.COMMANDS, default=scaling.COMMANDS)
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not shutil.which("time"):
        parser.error("peak memory is taken with GNU time, which is not installed")
    return options


def print_tables(options: argparse.Namespace, folder: Path) -> bool:
    binary = options.binary or programs.onnx_shapes()
    if "processes" in options.tables:
        peers.compare_processes(peers.download(), binary, options.rten or programs.rten(), options.runs)
    if "stages" in options.tables:
        peers.compare_inference(peers.download(), programs.time_stages(), options.runs)
    if "strain" in options.tables:
        strain.compare_calls(binary, folder, min(options.runs, MAX_LONG_RUNS))
    if "inside" in options.tables:
        inside.compare_models(binary, folder, min(options.runs, MAX_LONG_RUNS))
    if "python" in options.tables:
        strain.compare_growth(options.python, folder)
    return "targets" not in options.tables or targets.compare(binary, peers.download(), folder, options.runs)


def as_models_grow(options: argparse.Namespace, folder: Path, scratch: Path) -> bool:
    models = [scaling.generate(series, folder) for series in options.scaling or scaling.SERIES]
    if not options.commands:
        return True
    binary = options.binary or programs.onnx_shapes()
    return scaling.Scaling(binary, options.runs, scratch).report(models, options.commands)


def main() -> int:
    options = parse()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep or Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            if options.scaling is None:
                succeeded = print_tables(options, folder)
            else:
                succeeded = as_models_grow(options, folder, Path(scratch))
    except (FailedError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
