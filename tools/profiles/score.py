"""Holds `check --target` against the vendor's own verdict, on ONNX's operator tests or on folders of real models.

OpenVINO only compiles the operator tests, as it does the probes. All else is run: a real model on random inputs of
the shapes in its truth file, with random numbers for its absent weights.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tools.exports.record import make_feeds
from tools.profiles import compilers
from tools.profiles.releases import RELEASES, Release, minor
from tools.profiles.seeds import operator_tests
from tools.profiles.vendor import Feed, Vendor

Case = tuple[str, onnx.ModelProto, Feed]
MODELS_PER_CALL = 200


def tests(cache: Path) -> Iterator[Case]:
    for name, model, values in operator_tests(cache):
        yield name, model, {x.name: value for x, value in zip(model.graph.input, values, strict=False)}


def real_models(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.glob("*.onnx")):
        model, truth = onnx.load(path, load_external_data=False), path.with_suffix(".truth.json.gz")
        runs = json.loads(gzip.decompress(truth.read_bytes())).get("runs") if truth.exists() else None
        fill_weights(model.graph)
        yield path.stem, model, make_feeds(model.graph, runs[0]["inputs"] if runs else small_shapes(model.graph))


def small_shapes(graph: onnx.GraphProto) -> dict[str, list[int]]:
    """For a model without a recorded run. An old runtime loads a broken one, and fails only when it runs."""
    stored = {tensor.name for tensor in graph.initializer}
    fed = (x for x in graph.input if x.name not in stored)
    return {x.name: [max(dim.dim_value, 0) or 2 for dim in x.type.tensor_type.shape.dim] for x in fed}


def fill_weights(graph: onnx.GraphProto) -> None:
    attributes = [x for node in graph.node for x in node.attribute]
    for tensor in (*graph.initializer, *(x.t for x in attributes)):
        if tensor.data_location == tensor.EXTERNAL:
            dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
            values = np.random.default_rng(0).random(tuple(tensor.dims), np.float32) * (
                0.02 if dtype.kind == "f" else 2
            )
            tensor.CopyFrom(numpy_helper.from_array(values.astype(dtype), tensor.name))
    for attribute in attributes:
        if attribute.HasField("g"):
            fill_weights(attribute.g)


def restamped(model: onnx.ModelProto, release: Release) -> onnx.ModelProto:
    """With versions that the release reads, where the model stays valid. Else most would fail on their header alone."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.ir_version = min(model.ir_version, release.ir)
    for imported in copy.opset_import:
        imported.version = min(imported.version, release.opsets.get(imported.domain, imported.version))
    try:
        onnx.checker.check_model(copy, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return model
    return copy


def our_verdicts(binary: str, target: str, paths: list[Path]) -> Iterator[tuple[str, str]]:
    for start in range(0, len(paths), MODELS_PER_CALL):
        call = [binary, "check", "--format=json", "--target", target, *map(str, paths[start : start + MODELS_PER_CALL])]
        for model in json.loads(subprocess.run(call, capture_output=True, check=False).stdout)["models"]:
            reasons = [
                x["message"] for x in model["diagnostics"] if x["severity"] == "error" or x["code"] == "undecided"
            ]
            yield model["verdict"], next(iter(reasons), "")


def vendor_of(target: str, cache: Path) -> tuple[Vendor, Release | None]:
    cache.mkdir(parents=True, exist_ok=True)
    kind, _, wanted = target.partition(":")
    release = Release(next(x for x in RELEASES if minor(x) == wanted), cache) if wanted else None
    return release.vendor if release else Vendor(kind, compilers.VERSIONS[kind], cache), release


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.profiles.score", description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("target", help="openvino, or a release such as onnxruntime:1.17")
    parser.add_argument("folders", nargs="*", type=Path, help="real models; without any, the operator tests")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "onnx-shapes-profiles"))
    parser.add_argument("--profile", help="a profile's path, to score in the place of the built-in one")
    parser.add_argument("--max-differing", type=float, default=1, help="percent of the operator tests")
    options = parser.parse_args()
    vendor, release = vendor_of(options.target, options.cache)

    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        errors = {}
        for name, model, feed in (
            x for cases in [*map(real_models, options.folders)] or [tests(options.cache)] for x in cases
        ):
            model = restamped(model, release) if release else model
            onnx.save(model, path := Path(scratch, f"{name}.onnx"))
            errors[path] = vendor.ask(model, feed if release or options.folders else None).get("error", "")
        verdicts = our_verdicts(options.binary, options.profile or options.target, list(errors))
        for (path, error), (verdict, reason) in zip(errors.items(), verdicts, strict=True):
            agreed, differed = ("both refuse", "false passes") if error else ("both take", "false alarms")
            outcome = verdict if verdict == "undecided" else agreed if (verdict == "ok") != bool(error) else differed
            tally[outcome] += 1
            if outcome != agreed:
                print(f"{path.stem}: {outcome}; we: {reason or 'ok'}; it: {error[-200:] or 'ok'}")
    differing = tally["false passes"] + tally["false alarms"] + tally["undecided"]
    share = 100 * differing / tally.total()
    print(
        f"{differing} of {tally.total()} differ ({share:.2f}%):",
        ", ".join(f"{x} {n}" for x, n in sorted(tally.items())),
    )
    return int(tally["false passes"] > 0 if options.folders else share >= options.max_differing)


if __name__ == "__main__":
    sys.exit(main())
