"""Compares onnx-shapes with ONNX Runtime on random graphs. Exits with 1 on any false statement."""

import argparse
import shutil
import sys
from pathlib import Path

from tools.differential.campaign import Campaign
from tools.differential.converting import Converting
from tools.differential.examine import Examination
from tools.differential.rewriting import Rewriting
from tools.differential.targeting import Targeting
from tools.differential.tool import Tool


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.differential", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    parser.add_argument("--simplify", action="store_true", help="run each graph before and after `simplify`")
    parser.add_argument("--convert", action="store_true", help="the same for `convert` to a random opset")
    parser.add_argument("--target", action="store_true", help="the same for `convert` to a random target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000, help="graphs to try")
    parser.add_argument("--start", type=int, default=0, help="the number of the first graph")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--out", type=Path, default=Path("target/differential"), help="the folder for findings")
    parser.add_argument("--examples", type=int, default=2, help="findings of each kind to shrink and save")
    options = parser.parse_args()
    if not shutil.which(options.binary):
        parser.error(f"cannot run {options.binary}")
    if min(options.jobs, options.count) < 1:
        parser.error("--jobs and --count must be at least 1")

    tool = Tool(options.binary)
    modes = ((options.target, Targeting), (options.convert, Converting), (options.simplify, Rewriting))
    examination = next((mode for is_chosen, mode in modes if is_chosen), Examination)
    campaign = Campaign(lambda case: examination(tool, case).stages(), options.jobs)
    campaign.explore(f"{options.seed}:{index}" for index in range(options.start, options.start + options.count))
    campaign.save_findings(options.out, options.examples)
    return 1 if campaign.findings else 0


if __name__ == "__main__":
    sys.exit(main())
