"""Finds out by running whether batching or padding changes a result."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import helper

from tools.independence.builder import BATCH, MASK, TOKENS
from tools.truth.runtime import Array, Arrays, RefusedError, Session

# The large run's batch and length, and the real length.
TRIALS = ((3, 5, 3), (2, 11, 7), (4, 5, 1), (3, 8, 5), (3, 5, 4), (2, 6, 2), (4, 12, 1), (5, 2, 1))


# What these make of a NaN depends on the kernel that ONNX Runtime picks for a shape.
COMPARING = {"ReduceMin", "ReduceMax", "ReduceLogSumExp", "ArgMin", "ArgMax", "MaxPool", "GlobalMaxPool", "TopK"}


def agree(a: Array, b: Array) -> bool:
    if a.shape != b.shape:
        return False
    if a.dtype.kind != "f":
        return bool(np.array_equal(a, b))
    tolerance = 1e-2 if a.dtype == np.float16 else 1e-3
    scale = float(np.abs(a[np.abs(a) < 1e6]).max(initial=1e-2))
    return bool(np.allclose(a, b, rtol=tolerance, atol=tolerance * scale / 10, equal_nan=True))


class Runs:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model, self.session = model, Session(model)
        self.rng = np.random.default_rng(0)

    def feed(self, batch: int, tokens: int) -> Arrays:
        feed = {}
        for x in self.model.graph.input:
            sizes = {BATCH: batch, TOKENS: tokens}
            shape = [sizes.get(d.dim_param, 4) if d.dim_param else d.dim_value for d in x.type.tensor_type.shape.dim]
            dtype = helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type)
            numbers = self.rng.standard_normal(shape) if dtype.kind == "f" else self.rng.integers(0, 3, shape)
            feed[x.name] = np.asarray(numbers).astype(dtype)
        return feed

    def part(self, feed: Arrays, size: str, indices: range) -> Arrays:
        part = dict(feed)
        for x in self.model.graph.input:
            for axis, dim in enumerate(x.type.tensor_type.shape.dim):
                if dim.dim_param == size:
                    part[x.name] = part[x.name].take(indices, axis)
        return part

    def outputs(self, feed: Arrays, is_small: bool = False) -> list[Array]:
        results = self.session.run(feed)
        compared = [results.get(node.input[0]) for node in self.model.graph.node if node.op_type in COMPARING]
        if is_small and any(x is not None and x.dtype.kind == "f" and np.isnan(x).any() for x in compared):
            raise RefusedError("a NaN is compared")
        return [results[x.name] for x in self.model.graph.output if x.name in results]

    def mixes(self, batch: int, tokens: int, real: int) -> bool:
        feed = self.feed(batch, tokens)
        feed[MASK][...] = np.arange(tokens) < self.rng.integers(real, tokens + 1, (batch, 1))
        alone = [self.outputs(self.part(feed, BATCH, range(at, at + 1)), is_small=True) for at in range(batch)]
        for whole, *parts in zip(self.outputs(feed), *alone, strict=True):
            if any(part.shape != parts[0].shape or part.ndim != whole.ndim for part in parts):
                return True
            grown = [axis for axis in range(whole.ndim) if whole.shape[axis] != parts[0].shape[axis]]
            if not all(agree(whole, x) for x in ([np.concatenate(parts, grown[0])] if grown else parts)):
                return True
        return False

    def leaks(self, batch: int, tokens: int, real: int) -> bool:
        feed = self.feed(batch, tokens)
        feed[MASK][...] = np.arange(tokens) < real
        pairs = zip(self.outputs(self.part(feed, TOKENS, range(real)), is_small=True), self.outputs(feed), strict=True)
        return not all(a.ndim == b.ndim and agree(a, np.asarray(b[tuple(map(slice, a.shape))])) for a, b in pairs)

    def trials(self, question: str) -> Iterator[bool]:
        """Whether each trial that runs shows a change."""
        for trial in TRIALS:
            try:
                yield self.mixes(*trial) if question == "independent" else self.leaks(*trial)
            except RefusedError:
                continue
