"""The command line: `record` one model's truth, or `export` the built-in architectures."""

import argparse
import sys
from pathlib import Path

from tools.exports.record import record
from tools.truth.runtime import RefusedError


def input_shape(text: str) -> tuple[str, list[int]]:
    name, _, dims = text.rpartition("=")
    return name, [int(dim) for dim in dims.split("x") if dim]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.exports", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    recording = commands.add_parser("record", help="write MODEL's truth file beside it")
    recording.add_argument("model", type=Path)
    recording.add_argument(
        "--run",
        action="append",
        nargs="+",
        required=True,
        type=input_shape,
        metavar="NAME=2x19",
        help="the shapes of all inputs for one run; a run that fails is recorded as a reject",
    )
    recording.add_argument("--source", help="where the model came from")
    exporting = commands.add_parser("export", help="write models and their truth files to FOLDER")
    exporting.add_argument("folder", type=Path)
    exporting.add_argument("--only", nargs="+", default=[], metavar="ARCHITECTURE")
    options = parser.parse_args()

    try:
        if options.command == "export":
            # Recording must work without PyTorch.
            from tools.exports.export import export_all

            return 0 if export_all(options.folder, options.only) else 1
        truth = record(options.model, options.source or options.model.name, [dict(run) for run in options.run])
    except (OSError, ValueError, RefusedError) as error:
        parser.error(str(error))
    print(f"{len(truth['runs'])} runs, {len(truth['rejects'])} rejects")
    return 0


if __name__ == "__main__":
    sys.exit(main())
