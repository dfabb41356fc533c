"""The profiles that come from probes alone: Qualcomm's compiler for its NPU, and OpenVINO."""

import sys
from pathlib import Path

from tools.profiles import toml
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
fuses = ["gelu", "quantized-weights", "dynamic-quantization", "unit-axis-transpose"]
fails_on = ["reciprocal-rms-norm"]
ir_versions = "1..{ir}"

[sources]
probes = {{ measured = "onnxruntime-qnn {version} on onnxruntime {runtime}, for HTP v73" }}

[opsets]
"ai.onnx" = "1..{opset}"

[[limits]]
requires = ["rank <= 5"]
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
""",
}


def write(kind: str, seeds: dict[str, list[Probe]], cache: Path) -> None:
    vendor, runtime = Vendor(kind, VERSIONS[kind], cache), Release(RELEASES[0], cache, None)
    operators: toml.Operators = {"Constant": [toml.Entry()]}
    for name, own in seeds.items():
        trial = Trial(vendor, own, runtime.opsets[""], takes_dynamic=kind != "qnn")
        trial.run()
        results = [(probe, not error) for probe, error in trial.results.values()]
        if any(is_taken for _, is_taken in results):
            learner = Learner(name, results)
            operators[name] = [learner.entry()]
            if learner.unexplained:
                print(f"{name}: no rule explains {len(learner.unexplained)} of {len(results)} probes", file=sys.stderr)
        elif results:
            operators[name] = []
    header = HEADERS[kind].format(**vendor.description, ir=runtime.ir, opset=runtime.opsets[""])
    toml.write(kind, header, operators)
