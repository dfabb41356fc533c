"""Frees one graph, and compares a batch with its samples run one by one."""

import re
import subprocess
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime

from tools.differential.departures import departs, departs_inside
from tools.differential.rewriting import is_uninitialized
from tools.differential.tool import PATIENCE_SECONDS
from tools.freed.graphs import Graph, generate
from tools.truth.runtime import Array, Arrays, RefusedError, Session, initializers, plain_options

SAMPLES = 4
FREED, DECLINED, UNUSABLE, DIFFERS = "freed", "declined", "not run by the runtime", "DIFFERENT"


@dataclass(frozen=True)
class Outcome:
    verdict: str
    graph: Graph
    detail: str = ""
    # For a graph that was declined, how the part before the nodes in the way fared.
    rest: "Outcome | None" = None


def examine(binary: str, seed: str) -> Iterator[Outcome]:
    """The last outcome counts, also if the runtime then dies."""
    graph = generate(seed)
    outcome = Outcome(UNUSABLE, graph)
    for outcome in stages(binary, graph, seed):
        yield outcome
    if outcome.verdict == DECLINED:
        rest = graph.without(set(re.findall(r"^  at +(\w+)", outcome.detail, re.MULTILINE)))
        if len(rest.model.graph.node) < len(graph.model.graph.node):
            yield from (Outcome(DECLINED, graph, outcome.detail, x) for x in stages(binary, rest, seed))


def stages(binary: str, graph: Graph, seed: str) -> Iterator[Outcome]:
    yield Outcome(UNUSABLE, graph)
    samples = graph.samples(np.random.default_rng(zlib.crc32(seed.encode())), SAMPLES)
    # A model for several samples runs each in a batch of its copies, and then some of them together.
    feeds = [graph.batch([sample] * graph.count) for sample in samples] + [graph.batch(samples[: graph.count])]
    old = original_results(graph, feeds) if graph.axes else None
    if old is None:
        return
    arguments = [binary, "free", "-", "-o-", *graph.flags()]
    model = graph.model.SerializeToString()
    try:
        done = subprocess.run(arguments, input=model, capture_output=True, timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired as error:
        yield Outcome(DIFFERS, graph, str(error))
        return
    if done.returncode in (1, 3):
        yield Outcome(DECLINED, graph, done.stderr.decode())
        return
    yield Outcome(DIFFERS, graph, "the runtime died")
    try:
        fault = done.stderr.decode() if done.returncode else difference(graph, done.stdout, samples, old)
    except Exception as error:  # The runtime's errors share no narrower base.
        fault = str(error)
    if fault and any(departs_inside(graph.model, feed) for feed in feeds):
        yield Outcome(UNUSABLE, graph)
    else:
        yield Outcome(DIFFERS if fault else FREED, graph, fault)


def original_results(graph: Graph, feeds: list[Arrays]) -> list[list[Any]] | None:
    """None if the runtime refuses a run, or departs from the specification in it."""
    model, stored = graph.model, initializers(graph.model)
    try:
        session = Session(model)
        runs = [stored | feed | session.run_all(feed) for feed in feeds]
    except RefusedError:
        return None
    if any(departs(model, values) or is_uninitialized(model, values) for values in runs):
        return None
    return [[values[output.name] for output in model.graph.output] for values in runs]


def difference(graph: Graph, freed: bytes, samples: list[Arrays], old: list[list[Any]]) -> str:
    session = onnxruntime.InferenceSession(freed, plain_options(), ["CPUExecutionProvider"], enable_fallback=0)
    counts = (1, graph.count, SAMPLES)
    new = {count: session.run(None, graph.batch(samples[:count])) for count in set(counts)}
    for at, output in enumerate(session.get_outputs()):
        columns = zip(*(items(run[at]) for run in [*(new[count] for count in counts), *old]), strict=True)
        for one, as_before, whole, *copies, together in columns:
            if not agree(as_before.reshape(together.shape) if graph.count == 1 else as_before, together):
                return f"{output.name} differs at the old batch: {together!r:.200} became {as_before!r:.200}"
            if not is_batch_of(whole, one, copies, graph.count, isinstance(old[0][at], list)):
                return f"{output.name} differs from its samples: {copies!r:.300} became {whole!r:.300}"
    return leak(graph, session, samples, new[SAMPLES])


def leak(graph: Graph, session: onnxruntime.InferenceSession, samples: list[Arrays], clean: list[Any]) -> str:
    """Fills each sample in turn with NaN. No element of a result may notice more than one of them."""
    arrays = [item for result in clean for item in items(result)]
    noticed = [np.zeros(array.shape, int) for array in arrays]
    for at, sample in enumerate(samples):
        poisoned = {name: np.full_like(x, np.nan) if x.dtype.kind == "f" else x for name, x in sample.items()}
        poisoned = sample | {name: poisoned[name] for name in graph.axes}
        try:
            results = session.run(None, graph.batch([*samples[:at], poisoned, *samples[at + 1 :]]))
        except Exception:  # A NaN that is cast to an index is out of range.
            return ""
        for count, old, new in zip(noticed, arrays, (x for result in results for x in items(result)), strict=True):
            count += (old != new) & ((old == old) | (new == new))
    return "a NaN reaches another sample" if any((count > 1).any() for count in noticed) else ""


def items(result: Any) -> list[Array]:
    return result if isinstance(result, list) else [result]


def is_batch_of(whole: Array, one: Array, copies: list[Array], count: int, is_item: bool) -> bool:
    """`copies` has each sample's result `count` times, and `one` is the first's from the new model."""
    if whole.shape == one.shape:
        return all(agree(whole.reshape(copy.shape), copy) for copy in copies)
    axis = next(axis for axis, (a, b) in enumerate(zip(whole.shape, one.shape, strict=True)) if a != b)
    before, size = int(np.prod(one.shape[:axis])), one.shape[axis]

    def is_laid_out(outer: int) -> bool:
        parts = [copy.reshape(before * outer, count, -1) for copy in copies]
        laid = (np.stack([part[:, slot] for part in parts], 1).reshape(whole.shape) for slot in range(count))
        return agree(parts[0][:, 0].reshape(one.shape), one) and all(agree(whole, x) for x in laid)

    # Where the original has the batch as an inner factor of an axis, so has the new model.
    outers = [outer for outer in range(1, size + 1) if size % outer == 0] if count > 1 or is_item else [1]
    return whole.shape[axis] == size * len(copies) and (one.size == 0 or any(map(is_laid_out, outers)))


def agree(a: Array, b: Array) -> bool:
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if a.dtype.kind != "f":
        return bool(np.array_equal(a, b))
    scale = float(np.abs(b[np.isfinite(b)]).max(initial=1))
    return bool(np.allclose(a, b, rtol=1e-4, atol=1e-5 * scale, equal_nan=True))
