"""Asks one vendor's package about models, in a process of its own: packages clash, and compilers crash.

It reads a JSON request from each line of standard input and answers with a line. It imports nothing of ours, and
not onnx, so that it runs beside any release and any NumPy.
"""

import base64
import io
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# OpenVINO reports its import through these modules, so they must not load.
sys.modules.update(dict.fromkeys(["openvino_telemetry", "openvino.tools.ovc"]))  # type: ignore[arg-type]

Feed = dict[str, Any] | None
SMALL_DTYPES = re.compile(r"float[468]e|int[24]\b|bfloat16")


class OnnxRuntime:
    def __init__(self) -> None:
        import onnxruntime

        self.ort = onnxruntime
        onnxruntime.set_default_logger_severity(4)
        onnxruntime.disable_telemetry_events()

    def options(self) -> Any:
        options = self.ort.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        return options

    def describe(self) -> Any:
        state = self.ort.capi._pybind_state
        if not hasattr(state, "get_all_opkernel_def"):
            return {"version": self.ort.__version__}
        kernels = [
            [x.domain, x.op_name, *x.version_range, x.type_constraints]
            for x in state.get_all_opkernel_def()
            if x.provider == "CPUExecutionProvider"
        ]
        schemas = [
            [x.domain, x.name, x.since_version, x.deprecated, x.max_input, [*x.attributes]]
            for x in state.get_all_operator_schema()
        ]
        return {"version": self.ort.__version__, "kernels": kernels, "schemas": schemas}

    def judge(self, model: bytes, feed: Feed) -> Any:
        providers = ["CPUExecutionProvider"]
        session = self.ort.InferenceSession(model, self.options(), providers=providers, enable_fallback=0)
        # An old release cannot hand the small dtypes to NumPy.
        if feed is not None and not any(SMALL_DTYPES.search(output.type) for output in session.get_outputs()):
            session.run(None, feed)
        return {}


class Qnn(OnnxRuntime):
    """Compiles for the NPU of a Snapdragon X Elite, and runs nothing."""

    def __init__(self) -> None:
        super().__init__()
        import onnxruntime_qnn

        self.qnn = onnxruntime_qnn
        self.ort.register_execution_provider_library(self.qnn.EP_NAME, self.qnn.get_library_path())
        self.devices = [x for x in self.ort.get_ep_devices() if x.ep_name == self.qnn.EP_NAME][:1]

    def describe(self) -> Any:
        return {"version": self.qnn.__version__, "runtime": self.ort.__version__}

    def judge(self, model: bytes, feed: Feed) -> Any:
        import onnx

        with tempfile.TemporaryDirectory() as folder:
            options, compiled = self.options(), Path(folder, "compiled.onnx")
            options.add_session_config_entry("ep.context_enable", "1")
            options.add_session_config_entry("ep.context_file_path", str(compiled))
            chip = {"htp_arch": "73", "soc_model": "60", "offload_graph_io_quantization": "0"}
            options.add_provider_for_devices(self.devices, {"backend_path": self.qnn.get_qnn_htp_path(), **chip})
            self.ort.InferenceSession(model, options, enable_fallback=0)
            if not compiled.exists():
                return {"error": "all is left to the CPU"}
            nodes = onnx.load(compiled, load_external_data=False).graph.node
        left = [" ".join([x.op_type, *x.input, *x.output]) for x in nodes if x.op_type != "EPContext"]
        error = {"error": f"left to the CPU: {sorted({x.split()[0] for x in left})}", "left": left} if left else {}
        return {"pieces": len(nodes) - len(left), **error}


class OpenVino:
    def __init__(self) -> None:
        import openvino

        self.version, self.core = openvino.__version__, openvino.Core()

    def describe(self) -> Any:
        return {"version": self.version.split("-")[0]}

    def judge(self, model: bytes, feed: Feed) -> Any:
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
        compiled = self.core.compile_model(self.core.read_model(model), "CPU", settings)
        if feed is not None:
            names = {name for port in compiled.inputs for name in port.names}
            compiled({name: value for name, value in feed.items() if name in names})
        return {}


def main() -> None:
    # The libraries print to standard output.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    vendor: Any = {"onnxruntime": OnnxRuntime, "qnn": Qnn, "openvino": OpenVino}[sys.argv[1]]()
    print(json.dumps(vendor.describe()), file=answers, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        feed = request["feed"] and dict(np.load(io.BytesIO(base64.b64decode(request["feed"]))))
        try:
            answer = vendor.judge(base64.b64decode(request["model"]), feed)
        except Exception as error:  # The vendors' errors share no narrower base.
            answer = {"error": " ".join(str(error).split())[-2000:] or "refused"}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
