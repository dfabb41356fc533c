"""Times onnx-shapes against its peers on published models, or on generated models that grow."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.bench import peers, programs, scaling
from tools.bench.process import FailedError


def program(text: str) -> Path:
    found = shutil.which(text)
    if found is None:
        raise argparse.ArgumentTypeError(f"cannot run {text}")
    return Path(found).absolute()


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__)
    parser.add_argument("--binary", type=program, help="the onnx-shapes to time (default: build it)")
    parser.add_argument("--runs", type=int, default=11, help="timed runs of each command")
    group = parser.add_argument_group("against the peers")
    group.add_argument("--rten", type=program, help="the rten to time (default: install it in target/peers)")
    group.add_argument("--processes-only", action="store_true", help="leave out the table of inference alone")
    group = parser.add_argument_group("scaling")
    group.add_argument("--scaling", nargs="*", choices=scaling.SERIES, help="time these series, or all")
    group.add_argument("--commands", nargs="*", choices=scaling.COMMANDS, default=scaling.COMMANDS)
    group.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the models here, and reuse those it has")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not shutil.which("time"):
        parser.error("peak memory is taken with GNU time, which is not installed")
    return options


def against_peers(options: argparse.Namespace) -> bool:
    binary, rten = options.binary or programs.onnx_shapes(), options.rten or programs.rten()
    models = peers.download()
    peers.compare_processes(models, binary, rten, options.runs)
    if not options.processes_only:
        peers.compare_inference(models, programs.time_stages(), options.runs)
    return True


def as_models_grow(options: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        models = [scaling.generate(series, folder) for series in options.scaling or scaling.SERIES]
        if not options.commands:
            return True
        binary = options.binary or programs.onnx_shapes()
        return scaling.Scaling(binary, options.runs, Path(scratch)).report(models, options.commands)


def main() -> int:
    options = parse()
    try:
        succeeded = against_peers(options) if options.scaling is None else as_models_grow(options)
    except (FailedError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
