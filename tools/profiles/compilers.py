"""The profiles that come from probes alone: Qualcomm's compiler for its NPU, and OpenVINO."""

import json
import sys
from pathlib import Path

import onnx

from tools.profiles import patterns, toml
from tools.profiles.learn import Learner
from tools.profiles.measure import Trial
from tools.profiles.probe import Probe
from tools.profiles.releases import RELEASES, Release
from tools.profiles.vendor import Vendor

VERSIONS = {"qnn": "2.7.0", "openvino": "2026.5.1"}
HEADERS = {
    "qnn": """
# Written by `python -m tools.profiles qnn`.
format = 1
name = "qnn"
title = "Qualcomm's NPU, through ONNX Runtime's QNN provider"
source = "probes"
loader = "onnxruntime"
fallback = true
static_shapes = true
folds = "constants"
fuses = {fuses}
fails_on = {fails_on}
ir_versions = "1..{ir}"

[sources]
probes = {{ measured = "onnxruntime-qnn {version} on onnxruntime {runtime}, for HTP v73" }}

[opsets]
"ai.onnx" = "1..{opset}"

[[limits]]
requires = ["rank <= {rank}"]
hint = "merge axes that travel together; `onnx-shapes convert --target qnn` does that"
""",
    "openvino": """
# Written by `python -m tools.profiles openvino`.
format = 1
name = "openvino"
title = "OpenVINO's own reader of ONNX, on the CPU"
source = "probes"

[sources]
probes = {{ measured = "openvino {version}" }}

# Its CPU plugin needs each rank when it compiles, so a tensor whose rank is not inferred is undecided.
[[limits]]
requires = ["rank >= 0"]
""",
}


def measure(vendor: Vendor, runtime: Release, seeds: dict[str, list[Probe]]) -> tuple[toml.Operators, int]:
    """The entries, and the greatest rank that was taken."""
    kind = vendor.kind
    operators: toml.Operators = {"Constant": [toml.Entry()]}
    rank, newest = 0, runtime.opsets[""] if kind == "qnn" else onnx.defs.onnx_opset_version()
    for name, own in seeds.items():
        trial = Trial(vendor, own, newest, takes_dynamic=kind != "qnn")
        trial.run()
        results = [(probe, not error) for probe, error in trial.results.values()]
        if any(is_taken for _, is_taken in results):
            taken = [x for probe, is_taken in results if is_taken for x in probe.inputs + probe.outputs if x]
            rank = max(rank, *(len(x.shape or []) for x in taken))
            learner = Learner(name, results)
            operators[name] = [learner.entry()]
            if learner.unexplained:
                print(f"{name}: no rule explains {len(learner.unexplained)} of {len(results)} probes", file=sys.stderr)
        elif results:
            operators[name] = []
    return operators, rank


def write(kind: str, seeds: dict[str, list[Probe]], cache: Path) -> None:
    vendor, runtime = Vendor(kind, VERSIONS[kind], cache), Release(RELEASES[0], cache)
    operators, rank = measure(vendor, runtime, seeds)
    facts = {"ir": runtime.ir, "opset": runtime.opsets[""], "rank": rank, **vendor.description}
    if kind == "qnn":
        facts |= {"fuses": json.dumps(patterns.fused(vendor)), "fails_on": json.dumps(patterns.failing(vendor))}
    toml.write(kind, HEADERS[kind].format(**facts), operators)


def update(kind: str, seeds: dict[str, list[Probe]], cache: Path) -> None:
    """Probes these operators anew, and keeps the rest of the profile."""
    toml.update(kind, measure(Vendor(kind, VERSIONS[kind], cache), Release(RELEASES[0], cache), seeds)[0])
