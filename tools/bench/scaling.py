"""Times onnx-shapes on generated models, to see that weights cost nothing and nodes cost the same each."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import onnx

from tools.bench import graphs, table, weights
from tools.bench.process import Command, FailedError, measure

COMMANDS = ("infer", "check", "cost", "annotate", "simplify", "free")
WRITERS = ("annotate", "simplify", "free")
# The series whose inputs have a batch that can be freed.
FREED_SERIES = ("chain", "wide", "many_inputs")
NODE_COUNTS = (10_000, 100_000)

Writer = Callable[[Path], None]


def write_graph(kind: Callable[[int], onnx.GraphProto], count: int, path: Path) -> None:
    path.write_bytes(graphs.model_of(kind(count)).SerializeToString())


# The models of a series are compared with its first.
SERIES: dict[str, dict[str, Writer]] = {
    "weights": {storage: partial(weights.write, storage) for storage in weights.STORAGES},
    **{
        kind.__name__: {str(count): partial(write_graph, kind, count) for count in NODE_COUNTS} for kind in graphs.KINDS
    },
}


def generated(path: Path, write: Writer) -> Path:
    """Writes the file, unless an earlier run has."""
    if not path.exists():
        unfinished = path.with_suffix(".part")
        write(unfinished)
        unfinished.rename(path)
    return path


def generate(series: str, folder: Path) -> list[Path]:
    return [generated(folder / f"{series}-{name}.onnx", write) for name, write in SERIES[series].items()]


def applies(command: str, model: Path) -> bool:
    return command != "free" or model.stem.rpartition("-")[0] in FREED_SERIES


@dataclass(frozen=True)
class Scaling:
    binary: Path
    runs: int
    scratch: Path

    def report(self, models: Sequence[Sequence[Path]], commands: Sequence[str]) -> bool:
        """Prints the table, and says whether every command succeeded."""
        table.heading("Scaling", "command", "model", "time", "processor time", "peak memory", "time against the first")
        outcomes = [
            self.compare(command, series) for series in models for command in commands if applies(command, series[0])
        ]
        return all(outcomes)

    def compare(self, command: str, series: Sequence[Path]) -> bool:
        try:
            results = measure([self.call(command, model) for model in series], self.runs)
        except FailedError as error:
            print(f"error: {error}", file=sys.stderr)
            return False
        for model, figures in zip(series, results, strict=True):
            table.row(command, model.stem, *figures.cells(), f"{figures.seconds / results[0].seconds:.1f}x")
        return True

    def call(self, command: str, model: Path) -> Command:
        output: Command = ["-o", self.scratch / "out.onnx"] if command in WRITERS else []
        return [self.binary, command, model, *output]
