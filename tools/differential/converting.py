"""Runs a case before and after `convert` to a random opset. Floats may round otherwise, and all else is equal."""

import random
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx

from tools.differential.case import Case, Sizes, all_nodes, feeds
from tools.differential.departures import departs_inside
from tools.differential.examine import Finding, Outcome
from tools.differential.rewriting import RANDOM, Rewriting, Run, Simplified, are_equal, load
from tools.differential.tool import MisbehavedError, Tool
from tools.truth.runtime import Arrays, RefusedError, Session

OPSETS = range(7, 29)
# The runtime takes a variance as a difference of two means, which is no more exact than this.
TOLERANCE = 1e-3


class Converting(Rewriting):
    def __init__(self, tool: Tool, case: Case) -> None:
        super().__init__(tool, case)
        # The goal depends on nothing that shrinking changes.
        self.goal = random.Random(repr((case.trials, case.fixed, case.ranges))).choice(OPSETS)

    def stages(self) -> Iterator[Outcome]:
        """Empty tensors come last, since they can crash the runtime."""
        try:
            session = Session(self.model)
        except RefusedError:
            self.outcome.counts["graphs that the runtime does not load"] += 1
        else:
            for is_empty in (False, True):
                runs = list(self.runs(session, [x for x in self.case.trials if (0 in x.values()) == is_empty]))
                passed, refused = ([run for run in runs if (run[1] is None) == fails] for fails in (False, True))
                if passed:
                    # This stands if the worker dies on a run that the original got through.
                    self.outcome.finding = self.finding("crash", "the runtime died", passed[0][0], [])
                    yield self.outcome
                self.outcome.finding = self.check_runs(passed, may_convert=not is_empty)
                yield self.outcome
                self.outcome.finding = self.outcome.finding or self.check_refusals(session, refused)
                if self.outcome.finding:
                    break
                yield self.outcome
        self.outcome.complete = True
        yield self.outcome

    def check_runs(self, runs: list[Run], may_convert: bool = True) -> Finding | None:
        if runs and may_convert:
            try:
                self.rewritten = self.converted()
            except MisbehavedError as error:
                return self.finding(str(error).split()[0].rstrip(":"), str(error), runs[0][0], [])
        if (after := self.rewritten) is None:
            return None
        findings = (self.compare(after.session, sizes, values or {}, []) for sizes, values in runs)
        return next(filter(None, findings), None)

    def converted(self) -> Simplified | None:
        """If the goal is declined, the opset that the message names must work."""
        original = self.model.SerializeToString()
        done = self.tool.call("convert", original, ["-o-", f"--opset={self.goal}"], (0, 1, 3))
        if done.returncode == 1 and (named := re.search(rb"that would work is (\d+)", done.stderr)):
            self.outcome.counts["goals declined for the opset that was named"] += 1
            self.goal = int(named[1])
            done = self.tool.call("convert", original, ["-o-", f"--opset={self.goal}"], (0, 3))
        if done.returncode:
            reason = re.sub(rb"[\d`].*", b"", done.stderr.partition(b"error")[2].splitlines()[0])
            self.outcome.counts[f"graphs declined: {reason.decode()[:90]}"] += 1
            return None
        after = onnx.load_from_string(done.stdout)
        if [x.version for x in after.opset_import] != [self.goal]:
            raise MisbehavedError("import: the result has another opset")
        self.outcome.counts["graphs converted"] += 1
        return Simplified(done.stdout, load(done.stdout), is_said_to_accept_more=False)

    def compare(self, after: Any, sizes: Sizes, expected: Arrays, flags: list[str]) -> Finding | None:
        self.outcome.counts["runs compared at an empty size" if 0 in sizes.values() else "runs compared"] += 1
        try:
            results = after.run(None, {x.name: expected[x.name] for x in after.get_inputs()})
        except Exception as error:
            if self.fails_as_it_is(sizes):
                self.outcome.counts["runs that the original fails too when buffers are shared"] += 1
                return None
            return self.finding("fails", str(error), sizes, flags)
        if any(op.startswith(RANDOM) for op in self.outcome.operators):
            return None
        for output, new in zip(after.get_outputs(), results, strict=True):
            old = expected[output.name]
            if agree(old, new) or self.differs_from_itself(sizes, output.name, old):
                continue
            if self.amplifies_rounding(sizes, expected):
                self.outcome.counts["runs in which a later node amplifies a rounding"] += 1
                return None
            return self.finding("differs", f"{output.name} was {old!r:.200} and is {new!r:.200}", sizes, flags)
        return None

    def amplifies_rounding(self, sizes: Sizes, old: Arrays) -> bool:
        """Whether the first node that disagrees reads floats that were rounded otherwise, as a Floor or TopK may."""
        assert self.rewritten is not None
        try:
            new = Session(onnx.load_from_string(self.rewritten.model)).run_all(feeds(self.model, sizes))
        except RefusedError:
            return False
        for node in self.model.graph.node:
            if not all(agree(old[name], new[name]) for name in node.output if name in old and name in new):
                read = {name for inner in all_nodes([node]) for name in inner.input}
                return not all(are_equal(old[name], new[name]) for name in read if name in old and name in new)
        return False

    def finding(self, kind: str, detail: str, sizes: Sizes, flags: list[str]) -> Finding | None:
        if kind != "crash" and departs_inside(self.model, feeds(self.model, sizes)):
            self.outcome.counts["runs at a departure in a subgraph or sequence"] += 1
            return None
        return Finding(kind, detail, sizes, f"convert MODEL -o after.onnx --opset={self.goal}")


def agree(old: Any, new: Any) -> bool:
    if isinstance(old, list):
        return len(old) == len(new) and all(map(agree, old, new))
    if not (isinstance(old, np.ndarray) and old.dtype.kind == "f" and (old.dtype, old.shape) == (new.dtype, new.shape)):
        return are_equal(old, new)
    tolerance = max(TOLERANCE, 4 * float(np.finfo(old.dtype).eps))
    scale = float(np.abs(old[np.isfinite(old)]).max(initial=1))
    return bool(np.allclose(old, new, rtol=tolerance, atol=tolerance * scale, equal_nan=True))
