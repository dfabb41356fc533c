"""Runs a case before and after `simplify` and `cut`. Results must agree to the bit, or as the summary says."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime

from tools.differential.case import Case, Sizes, all_nodes, feeds
from tools.differential.departures import departs, departs_inside
from tools.differential.examine import Finding, Outcome
from tools.differential.proofs import shape_failure
from tools.differential.tool import MisbehavedError, Tool
from tools.differential.workers import MEMORY_BYTES
from tools.truth.agreement import agree
from tools.truth.runtime import Array, Arrays, RefusedError, Session, attributes, initializers, plain_options

RANDOM = ("Random", "Bernoulli", "Multinomial")
PRODUCTS = ("MatMul", "Conv", "Gemm", "Einsum", "LSTM", "GRU", "RNN")
# A worker has room for a run's values, for those of the rewritten model, and for their comparison.
MAX_BYTES = MEMORY_BYTES // 16
# The most elements of an input that is given as a flag.
MAX_GIVEN = 8
# Vector instructions take up to this many elements.
ALIGNMENTS = 16
# What `simplify` promises of a rounded constant, as a share of the greatest element.
ROUNDED_CONSTANTS = 1e-4
# The sizes of a run, with all its values unless it is refused.
Run = tuple[Sizes, Arrays | None]


@dataclass(frozen=True)
class Simplified:
    model: bytes
    session: Any
    is_said_to_accept_more: bool = False
    is_said_to_round: bool = False


class Rewriting:
    def __init__(self, tool: Tool, case: Case) -> None:
        self.tool, self.case, self.model = tool, case, case.model
        self.outcome = Outcome(operators={node.op_type for node in all_nodes(case.model.graph.node)})
        self.rewritten: Simplified | None = None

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
                self.outcome.counts["graphs run"] += bool(passed) and not is_empty
                if passed:
                    # This stands if the worker dies on a run that the original got through.
                    self.outcome.finding = Finding("crash", "the runtime died", passed[0][0], "simplify MODEL")
                    yield self.outcome
                further = [self.check_static, self.check_cut, self.check_ranges, self.check_value]
                checks = [self.check_runs] if is_empty else [self.check_runs, *further]
                self.outcome.finding = next(filter(None, (check(passed) for check in checks)), None)
                yield self.outcome
                self.outcome.finding = self.outcome.finding or self.check_refusals(session, refused)
                if self.outcome.finding:
                    break
                yield self.outcome
        self.outcome.complete = True
        yield self.outcome

    def runs(self, session: Session, trials: list[Sizes]) -> Iterator[Run]:
        for sizes in trials:
            inputs = feeds(self.model, sizes)
            try:
                values = initializers(self.model) | inputs | session.run_all(inputs)
            except RefusedError:
                yield sizes, None
                continue
            if departs(self.model, values) or is_uninitialized(self.model, values):
                self.outcome.counts["runs at a departure"] += 1
            elif sum(x.nbytes for x in values.values() if isinstance(x, np.ndarray)) > MAX_BYTES:
                self.outcome.counts["runs too large to hold twice"] += 1
            else:
                yield sizes, values

    def check_static(self, runs: list[Run]) -> Finding | None:
        if not (self.case.fixed and runs):
            return None
        sizes, expected = runs[self.case.fixed % len(runs)]
        flags = [f"--dim={name}={size}" for name, size in sizes.items()]
        try:
            return self.compare(self.simplified(flags), sizes, expected or {}, flags)
        except MisbehavedError as error:
            return self.finding("static", str(error), sizes, flags)

    def check_ranges(self, runs: list[Run]) -> Finding | None:
        """Each size gets a range around one run's. The other runs lie outside, and must give their results too."""
        if not (self.case.ranges and len(runs) > 1):
            return None
        inside = runs[self.case.fixed % len(runs)][0]
        flags = [f"--dim={name}={size}..{size + 1}" for name, size in inside.items()]
        try:
            after = self.simplified(flags)
        except MisbehavedError as error:
            return self.finding("ranged", str(error), inside, flags)
        self.outcome.counts["graphs simplified with ranges"] += 1
        return next(filter(None, (self.compare(after, sizes, values or {}, flags) for sizes, values in runs)), None)

    def check_value(self, runs: list[Run]) -> Finding | None:
        """A small input gets its value as a flag. It must leave the interface, so that no call can contradict it."""
        if not runs:
            return None
        sizes, values = runs[-1][0], runs[-1][1] or {}
        given = (x.name for x in self.model.graph.input if values[x.name].ndim < 2 and values[x.name].size <= MAX_GIVEN)
        if (name := next(given, None)) is None:
            return None
        flags = [f"--value={name}={json.dumps(values[name].tolist())}"]
        try:
            after = self.simplified(flags)
        except MisbehavedError as error:
            return self.finding("valued", str(error), sizes, flags)
        self.outcome.counts["graphs simplified with a value"] += 1
        if name in {x.name for x in after.session.get_inputs()}:
            return self.finding("valued", f"input: {name} is still fed", sizes, flags)
        return self.compare(after, sizes, values, flags)

    def check_cut(self, runs: list[Run]) -> Finding | None:
        """The part from one tensor on, fed with the original's values."""
        read = {name for node in self.model.graph.node for name in node.input}
        inner = [name for node in self.model.graph.node for name in node.output if name in read]
        if not (self.case.ranges and runs and inner):
            return None
        flags = [f"--from={inner[self.case.fixed % len(inner) - len(inner) // 2]}"]
        try:
            done = self.tool.call("cut", self.model.SerializeToString(), ["-o-", *flags], (0, 2, 3))
            part = None if done.returncode else Simplified(done.stdout, load(done.stdout))
        except MisbehavedError as error:
            return self.finding("cut", str(error), runs[0][0], flags)
        self.outcome.counts["parts cut" if part else "cuts refused"] += 1
        findings = (self.compare(part, sizes, values or {}, flags) for sizes, values in runs if part)
        return next(filter(None, findings), None)

    def check_runs(self, runs: list[Run]) -> Finding | None:
        for sizes, expected in runs:
            # A model that works only when it is empty is refused.
            if self.rewritten is None and 0 in sizes.values():
                return None
            try:
                self.rewritten = self.rewritten or self.simplified([])
            except MisbehavedError as error:
                return self.finding("dynamic", str(error), sizes, [])
            if finding := self.compare(self.rewritten, sizes, expected or {}, []):
                return finding
        return None

    def check_refusals(self, session: Session, runs: list[Run]) -> Finding | None:
        after = self.rewritten
        if after is None or after.is_said_to_accept_more:
            return None
        for sizes, _ in runs:
            refusal = self.accepts(after.session, sizes) and shape_failure(self.model, session, sizes)
            # Where the specification still forbids the run, the runtime only lets it pass.
            if refusal and not self.tool.refuses(after.model, sizes):
                return self.finding("widened", refusal.detail, sizes, [])
        return None

    def simplified(self, flags: list[str]) -> Simplified:
        done = self.tool.call("simplify", self.model.SerializeToString(), ["-o-", "--format=json", *flags], (0,))
        summary = json.JSONDecoder().raw_decode(text := done.stderr.decode(), text.index('{\n  "format"'))[0]
        self.outcome.counts.update({f"nodes {side}": count for side, count in summary["nodes"].items()})
        if self.tool.call("simplify", done.stdout, ["-o-"], (0,)).stdout != done.stdout:
            raise MisbehavedError("twice: simplifying again changes the model")
        may_widen = any("accept more sizes" in note for note in summary["notes"])
        may_round = any("last bits" in line for line in summary["outcome"])
        return Simplified(done.stdout, load(done.stdout), may_widen or bool(summary["widened"]), may_round)

    def accepts(self, after: Any, sizes: Sizes) -> bool:
        self.outcome.counts["refused runs compared"] += 1
        try:
            after.run(None, feeds(self.model, sizes))
        except Exception:
            return False
        return True

    def fails_as_it_is(self, sizes: Sizes) -> bool:
        """The expected values come from a session that shares no buffers, so it misses faults of the runtime's plan."""
        try:
            load(self.model.SerializeToString()).run(None, feeds(self.model, sizes))
        except Exception:
            return True
        return False

    def differs_from_itself(self, sizes: Sizes, output: str, expected: Any) -> bool:
        """Whether the unchanged model gives other bits when its buffers lie elsewhere, or fewer tensors are outputs."""
        session, inputs = load(self.model.SerializeToString()), feeds(self.model, sizes)
        if output not in {x.name for x in session.get_outputs()}:
            return False
        for offset in range(ALIGNMENTS):
            try:
                (result,) = session.run([output], {name: shifted(x, offset) for name, x in inputs.items()})
            except Exception:
                return False
            if not are_equal(expected, result):
                return True
        return False

    def compare(self, written: Simplified, sizes: Sizes, expected: Arrays, flags: list[str]) -> Finding | None:
        after = written.session
        self.outcome.counts["runs compared at an empty size" if 0 in sizes.values() else "runs compared"] += 1
        try:
            results = after.run(None, {x.name: expected[x.name] for x in after.get_inputs()})
        except Exception as error:
            if self.fails_as_it_is(sizes):
                self.outcome.counts["runs that the original fails too when buffers are shared"] += 1
                return None
            return self.finding("fails", str(error), sizes, flags)
        is_random = any(op.startswith(RANDOM) for op in self.outcome.operators)
        for output, new in zip(after.get_outputs(), results, strict=True):
            old = expected[output.name]
            if not (is_random or are_equal(old, new)):
                if written.is_said_to_round and agree(old, new, ROUNDED_CONSTANTS):
                    self.outcome.counts["outputs whose last bits differ, as the summary says"] += 1
                    continue
                if self.differs_from_itself(sizes, output.name, old):
                    self.outcome.counts["runs in which the runtime differs from itself"] += 1
                    return None
                kind = "rounds" if are_close(old, new) else "differs"
                return self.finding(kind, f"{output.name} was {old!r:.200} and is {new!r:.200}", sizes, flags)
        return None

    def finding(self, kind: str, detail: str, sizes: Sizes, flags: list[str]) -> Finding | None:
        if departs_inside(self.model, feeds(self.model, sizes)):
            self.outcome.counts["runs at a departure in a subgraph or sequence"] += 1
            return None
        kind += f"-{detail.split()[0].rstrip(':')}" if kind in ("static", "dynamic", "cut", "ranged", "valued") else ""
        command = "cut" if any(flag.startswith("--from") for flag in flags) else "simplify"
        return Finding(kind, detail, sizes, " ".join([command, "MODEL -o after.onnx", *flags]))


def load(model: bytes) -> Any:
    options = plain_options()
    # The runtime shares buffers by the stored sizes, which puts those to the test.
    options.enable_mem_reuse = True
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)
    except Exception as error:
        raise MisbehavedError(f"load: {error}") from error


def shifted(array: Array, offset: int) -> Array:
    """A copy that starts so many elements into its buffer."""
    copy = np.empty(array.size + offset, array.dtype)[offset:].reshape(array.shape)
    copy[...] = array
    return copy


def is_uninitialized(model: onnx.ModelProto, values: Arrays) -> bool:
    """The runtime does not fill a product of empty operands, nor the last element of a rotated head of odd size."""

    def leaves_gaps(node: onnx.NodeProto) -> bool:
        if node.op_type == "RotaryEmbedding":
            return bool(values[node.input[0]].shape[-1] // attributes(node).get("num_heads", 1) % 2)
        if not any(word in node.op_type for word in PRODUCTS):
            return False
        inputs, outputs = ([values[x].size for x in names if x] for names in (node.input, node.output))
        return any(outputs) and not all(inputs)

    return any(map(leaves_gaps, model.graph.node))


def are_equal(old: Any, new: Any) -> bool:
    if isinstance(old, list):
        return len(old) == len(new) and all(map(are_equal, old, new))
    if not isinstance(old, np.ndarray):
        return bool(old == new)
    return bool(old.dtype == new.dtype and np.array_equal(old, new, equal_nan=old.dtype.kind == "f"))


def are_close(old: Any, new: Any) -> bool:
    """Still a finding, but one that the runtime can cause: its vectorized kernels round by where a buffer starts."""
    is_float = isinstance(old, np.ndarray) and old.dtype.kind == "f"
    is_alike = is_float and (old.dtype, old.shape) == (new.dtype, new.shape)
    return is_alike and np.allclose(old, new, rtol=8 * np.finfo(old.dtype).eps, atol=0, equal_nan=True)
