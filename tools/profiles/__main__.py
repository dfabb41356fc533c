"""Writes a target's profile anew, into `profiles/`. It installs the vendor's package into the cache folder."""

import argparse
import os
import tempfile
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from tools.profiles import compilers, releases, tables
from tools.profiles.seeds import seeds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.profiles", description=__doc__)
    parser.add_argument("target", choices=["onnxruntime", *compilers.VERSIONS, *tables.WRITERS])
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "onnx-shapes-profiles"))
    parser.add_argument("--table", type=Path, help="for cuda, OperatorKernels.md; for webgpu, webgpu-operators.md")
    parser.add_argument("--release", help="for cuda and webgpu, the release that the table is of")
    parser.add_argument("--only", nargs="+", metavar="OP", help="for qnn and openvino, probe only these operators")
    options = parser.parse_args()
    if options.only and options.target not in compilers.VERSIONS:
        parser.error(f"{options.target} takes no --only")
    if options.target in tables.WRITERS:
        if not options.table or not options.release:
            parser.error(f"{options.target} needs --table and --release")
        tables.WRITERS[options.target](options.table.read_text(), options.release)
        return
    options.cache.mkdir(parents=True, exist_ok=True)
    probes = seeds(options.cache)
    if options.target == "onnxruntime":
        releases.write(probes, options.cache)
    elif not options.only:
        compilers.write(options.target, probes, options.cache)
    elif missing := set(options.only) - probes.keys():
        parser.error(f"there is no probe of {', '.join(sorted(missing))}")
    else:
        compilers.update(options.target, {name: probes[name] for name in options.only}, options.cache)


if __name__ == "__main__":
    main()
