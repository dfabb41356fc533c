"""Repairs the loading fuzzer's models that do not load, and runs the results. Exits with 1 on a fault."""

import argparse
import random
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from tools.differential.workers import last_results
from tools.loading.bases import operator_tests, valid_model
from tools.loading.calls import Feeds, fitted, with_call_stored
from tools.loading.judges import check, opinions
from tools.loading.kernel_mutations import KERNEL_MUTATIONS
from tools.loading.mutations import MUTATIONS, mutate
from tools.truth.runtime import plain_options

CRASHED, BROKEN, FAILS, DIFFERS = FAULTS = ("crashed", "written, but does not load", "written, but fails", "differs")
SAME, OTHER, UNCOMPARED = REPAIRED = (
    "repaired: the undamaged results",
    "repaired: loads, and the damage changed the meaning",
    "repaired: loads, and the undamaged model gives nothing to compare",
)
DECLINED, LOADS = "declined", "loads as it is"

# These leave every node and every value as it was, as long as the inputs stay.
KEEP_THE_MEANING = {
    "other_declared_dtype",
    "other_ir_version",
    "reordered",
    "repeated_entry",
    "shared_node_name",
    "stripped_declaration",
    "unnamed_graph",
}


@dataclass(frozen=True)
class Trial:
    outcome: str
    mutation: str
    damaged: bytes


def results(model: bytes, feeds: Feeds) -> list[Any] | None:
    try:
        onnxruntime.set_seed(0)
        session = onnxruntime.InferenceSession(model, plain_options(), enable_fallback=0)
        return list(session.run(None, {x.name: feeds[x.name] for x in session.get_inputs()}))
    except Exception:  # The runtime's errors share no narrower base.
        return None


def are_close(old: Any, new: Any) -> bool:
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(are_close, old, new))
    if not isinstance(old, np.ndarray) or not isinstance(new, np.ndarray):
        return type(old) is type(new) and bool(old == new)
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return False
    return bool(np.allclose(old, new, 1e-3, 1e-5, equal_nan=True) if old.dtype.kind == "f" else (old == new).all())


def judge(binary: str, original: onnx.ModelProto, damaged: onnx.ModelProto, feeds: Feeds, mutation: str) -> str:
    if not opinions(damaged.SerializeToString(), None).loading:
        return LOADS
    done = subprocess.run([binary, "fix", "-", "-o", "-"], input=damaged.SerializeToString(), capture_output=True)
    if done.returncode:
        return DECLINED if done.returncode in (1, 2, 3) else CRASHED
    call = fitted(damaged, feeds)
    found = opinions(done.stdout, call)
    if found.loading:
        return DECLINED if b"[unknown-operator]" in done.stderr else BROKEN
    expected = results(original.SerializeToString(), fitted(original, feeds))
    if expected is None:
        return UNCOMPARED
    if found.running:
        # The damage may ask for other sizes than the undamaged model's call has.
        stored = with_call_stored(onnx.load_from_string(done.stdout), call).SerializeToString()
        is_refused = any(x["severity"] == "error" for x in check(binary, stored))
        return OTHER if is_refused and mutation not in KEEP_THE_MEANING else FAILS
    actual = results(done.stdout, call)
    if actual is not None and are_close(expected, actual):
        return SAME
    has_same_ports = original.graph.input == damaged.graph.input and len(original.graph.output) == len(actual or [])
    return DIFFERS if mutation in KEEP_THE_MEANING and has_same_ports else OTHER


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.repaired", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000, help="models to damage")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--out", type=Path, default=Path("target/repaired"), help="the folder for findings")
    parser.add_argument("--show", action="append", default=[], metavar="OUTCOME", help="also save the models of this")
    options = parser.parse_args()
    if not shutil.which(options.binary):
        parser.error(f"cannot run {options.binary}")
    if min(options.jobs, options.count) < 1:
        parser.error("--jobs and --count must be at least 1")

    def work(index: int) -> Iterator[Trial]:
        rng = random.Random(f"{options.seed}:{index}")
        original, feeds = valid_model(rng)
        damaged = onnx.ModelProto.FromString(original.SerializeToString())
        mutation = mutate(rng, damaged, rng.choice([MUTATIONS, KERNEL_MUTATIONS]))
        yield Trial(judge(options.binary, original, damaged, feeds, mutation), mutation, damaged.SerializeToString())

    # Loaded once, before the workers fork.
    operator_tests()
    counts: Counter[str] = Counter()
    for index, trial in last_results(work, range(options.count), options.jobs):
        counts[trial.outcome if trial else "the runtime crashed or hung"] += 1
        if trial and trial.outcome in (*FAULTS, *options.show):
            path = options.out / f"{trial.mutation}-{options.seed}-{index}.onnx"
            options.out.mkdir(parents=True, exist_ok=True)
            path.write_bytes(trial.damaged)
            print(f"{trial.outcome}: {path}", flush=True)
    for outcome in sorted(counts.keys() | FAULTS):
        print(f"{counts[outcome]:>7} {outcome}")
    repaired = sum(counts[outcome] for outcome in REPAIRED)
    print(f"repaired {repaired} of {repaired + sum(counts[x] for x in (*FAULTS, DECLINED))} that do not load")
    return 1 if any(counts[fault] for fault in FAULTS) else 0


if __name__ == "__main__":
    sys.exit(main())
