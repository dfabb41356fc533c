"""Runs one case in the runtime and the tool, and collects what the tool got wrong."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tools.differential.case import Case, Sizes, all_nodes, feeds
from tools.differential.compare import Comparison, Falsehood
from tools.differential.departures import departs, departs_inside
from tools.differential.proofs import points, shape_failure
from tools.differential.tool import MisbehavedError, Report, Tool
from tools.truth.runtime import Arrays, RefusedError, Session, initializers


@dataclass(frozen=True)
class Finding:
    # The operator and the kind of falsehood, as in `Slice-shape`.
    kind: str
    detail: str
    sizes: Sizes
    command: str


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    operators: set[str] = field(default_factory=set)
    finding: Finding | None = None
    complete: bool = False


# Gives the outcome so far, after each stage.
Examine = Callable[[Case], Iterator[Outcome]]


class Examination:
    def __init__(self, tool: Tool, case: Case) -> None:
        self.tool, self.case, self.model = tool, case, case.model
        self.serialized = case.model.SerializeToString()
        self.weights = initializers(case.model)
        self.outcome = Outcome()
        self.reports: dict[tuple[str, ...], Report] = {}

    def stages(self) -> Iterator[Outcome]:
        """The outcome so far, after each stage. Empty inputs come last, since they often crash the runtime."""
        try:
            session = Session(self.model)
        except RefusedError:
            self.outcome.complete = True
            yield self.outcome
            return
        empty = [sizes for sizes in self.case.trials if 0 in sizes.values()]
        if runs := self.successful_runs(session, [sizes for sizes in self.case.trials if sizes not in empty]):
            self.outcome.counts["graphs run"] += 1
            self.outcome.operators = {node.op_type for node in all_nodes(self.model.graph.node)}
            self.outcome.finding = self.check_reports(runs) or self.check_proof(session)
        if empty and not self.outcome.finding:
            yield self.outcome
            self.outcome.finding = self.check_reports(self.successful_runs(session, empty))
        self.outcome.complete = True
        yield self.outcome

    def successful_runs(self, session: Session, trials: list[Sizes]) -> list[tuple[Sizes, Arrays]]:
        runs, counts = [], self.outcome.counts
        for sizes in trials:
            inputs = feeds(self.model, sizes)
            try:
                values = self.weights | inputs | session.run(inputs)
            except RefusedError:
                counts["runs refused"] += 1
                continue
            if departs(self.model, values):
                counts["runs at a departure"] += 1
            else:
                counts["runs compared"] += 1
                runs.append((sizes, values))
        return runs

    def check_reports(self, runs: list[tuple[Sizes, Arrays]]) -> Finding | None:
        for index, (sizes, values) in enumerate(runs):
            flags = [f"--dim={name}=0.." for name in sizes] if 0 in sizes.values() else []
            if finding := self.check_report(flags, sizes, values, counted=index == 0 and not flags):
                return finding
        if not (self.case.fixed and runs):
            return None
        sizes, values = runs[self.case.fixed % len(runs)]
        shapes = {x.name: values[x.name].shape for x in self.model.graph.input}
        flags = [f"--shape={name}={'x'.join(map(str, shape))}" for name, shape in shapes.items() if shape]
        return self.check_report(flags, sizes, values, counted=False)

    def check_report(self, flags: list[str], sizes: Sizes, values: Arrays, *, counted: bool) -> Finding | None:
        key = tuple(flags)
        try:
            if key not in self.reports:
                self.reports[key] = self.tool.infer(self.serialized, flags)
            comparison = Comparison(self.model.graph, self.reports[key], values)
            falsehood = comparison.first_falsehood()
            if counted:
                self.outcome.counts.update(tensors=len(comparison.outputs), exact=comparison.exact_tensors())
        except MisbehavedError as error:
            falsehood = Falsehood(None, "crash", str(error))
        except (KeyError, SyntaxError) as error:
            falsehood = Falsehood(None, "format", repr(error))
        if falsehood and falsehood.kind not in ("crash", "format") and self.departs_inside(sizes):
            return None
        return self.finding(falsehood, sizes, ["infer", *flags]) if falsehood else None

    def departs_inside(self, sizes: Sizes) -> bool:
        departed = departs_inside(self.model, feeds(self.model, sizes))
        self.outcome.counts["runs at a departure in a subgraph or sequence"] += departed
        return departed

    def check_proof(self, session: Session) -> Finding | None:
        flags = [f"--dim={name}={low}..{high}" for name, (low, high) in self.case.ranges.items()]
        try:
            if not flags or not self.tool.proves(self.serialized, flags):
                return None
        except MisbehavedError as error:
            return self.finding(Falsehood(None, "check-crash", str(error)), self.case.trials[0], ["check", *flags])
        self.outcome.counts["ranges proved"] += 1
        for sizes in points(self.case.ranges):
            if (falsehood := shape_failure(self.model, session, sizes)) and not self.departs_inside(sizes):
                return self.finding(falsehood, sizes, ["check", *flags])
        return None

    def finding(self, falsehood: Falsehood, sizes: Sizes, arguments: list[str]) -> Finding:
        op = next((node.op_type for node in all_nodes(self.model.graph.node) if node.name == falsehood.node), "model")
        command = " ".join([arguments[0], "MODEL --ignore-declared", *arguments[1:]])
        return Finding(f"{op}-{falsehood.kind}", falsehood.detail, sizes, command)
