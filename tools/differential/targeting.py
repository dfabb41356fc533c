"""Runs a case before and after `convert --target`, for a built-in target or for one that is made up."""

import json
import random
import re
import tempfile
from pathlib import Path

from tools.differential.case import Case, Sizes
from tools.differential.converting import Converting
from tools.differential.examine import Finding
from tools.differential.rewriting import Simplified, load
from tools.differential.tool import Tool

BUILT_IN = ("qnn", "qnn", "webgpu", "coreml", "tensorrt", "openvino", "onnxruntime:1.15")


def profile(lacking: list[str], limit: str, taken: str = "{}") -> str:
    """A target that takes everything but these operators and the tensors past the limit."""
    header = 'format = 1\nname = "made-up"\nsource = "none"\nloader = "onnxruntime"\nfallback = true\nfolds = "sizes"\n'
    limits = f'[[limits]]\nrequires = ["{limit}"]\n' if limit else ""
    operators = "".join(f'"{name}" = []\n' for name in lacking)
    return f'{header}[sources]\nnone = {{ read = "nothing" }}\n{limits}[ops]\n"*" = [{taken}]\n{operators}'


class Targeting(Converting):
    def __init__(self, tool: Tool, case: Case) -> None:
        super().__init__(tool, case)
        # The target depends on nothing that shrinking changes.
        seed = repr((case.trials, case.fixed, case.ranges))
        rng = random.Random(seed)
        self.target = rng.choice(BUILT_IN) if rng.random() < 0.4 else None
        lacking = [
            op for op in sorted(self.outcome.operators - {"Constant"}) if random.Random(seed + op).random() < 0.3
        ]
        limit = rng.choice(("", "", "rank <= 3", "rank <= 4"))
        dtype = rng.choice(("bool", "int64", "int32", "uint8", "float16"))
        only_casts = f'{{ requires = ["input0.dtype != {dtype} or attr.to.given == 1"] }}'
        self.profile = profile(lacking, limit, rng.choice(("{}", only_casts)))

    def converted(self) -> Simplified | None:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "made-up.toml")).write_text(self.profile)
            flags = ["-o-", "--format=json", f"--target={self.target or path}", "--partial", "--allow=target-dynamic"]
            done = self.tool.call("convert", self.model.SerializeToString(), flags, (0, 1, 3))
        text = done.stderr.decode()
        if done.returncode:
            reason = re.sub(r"[\d`].*", "", text.rpartition("error[")[2].partition("\n")[0])
            self.outcome.counts[f"graphs declined: {reason[:90]}"] += 1
            return None
        summary = json.JSONDecoder().raw_decode(text, text.index('{\n  "format"'))[0]
        self.outcome.counts["graphs converted"] += 1
        self.outcome.counts["graphs with nodes rewritten"] += any("rewritten for" in x for x in summary["outcome"])
        may_widen = any("accept more sizes" in note for note in summary["notes"]) or bool(summary["widened"])
        return Simplified(done.stdout, load(done.stdout), may_widen)

    def finding(self, kind: str, detail: str, sizes: Sizes, flags: list[str]) -> Finding | None:
        if super().finding(kind, detail, sizes, flags) is None:
            return None
        written = "" if self.target else f"  # made-up.toml is {self.profile!r}"
        flags = [f"--target={self.target or 'made-up.toml'}", "--partial", "--allow=target-dynamic"]
        return Finding(kind, detail, sizes, f"convert MODEL -o after.onnx {' '.join(flags)}{written}")
