"""One changed model, and how `check` stands to the two judges on it."""

import random
from dataclasses import dataclass
from typing import Any

from tools.loading.bases import valid_model
from tools.loading.judges import Opinions, check, opinions
from tools.loading.mutations import mutate

LET_THROUGH, WRONGLY_REFUSED, WRONGLY_BLAMED = FAULTS = ("let through", "wrongly refused", "wrongly blamed")


@dataclass(frozen=True)
class Trial:
    model: bytes
    mutation: str
    found: Opinions
    diagnostics: list[dict[str, Any]]

    @staticmethod
    def of(binary: str, seed: str) -> "Trial":
        rng = random.Random(seed)
        model, feeds = valid_model(rng)
        mutation = mutate(rng, model)
        serialized = model.SerializeToString()
        return Trial(serialized, mutation, opinions(serialized, feeds), check(binary, serialized))

    def outcome(self) -> str:
        checker, runtime = bool(self.found.checker), bool(self.found.runtime)
        errors = {x["code"] for x in self.diagnostics if x["severity"] == "error"}
        if "crash" in errors:
            return WRONGLY_REFUSED
        if checker and runtime:
            is_unknown = any(x["code"] == "unknown-operator" for x in self.diagnostics)
            return "both refuse: error" if errors else "both refuse: unknown operator" if is_unknown else LET_THROUGH
        if errors:
            return self.outcome_of_errors(errors)
        blamed = {judge for judge in ("onnx.checker", "ONNX Runtime") if self.says(f"({judge} refuses this)")}
        if ("onnx.checker" in blamed and not checker) or ("ONNX Runtime" in blamed and not runtime):
            return WRONGLY_BLAMED
        if checker or runtime:
            return "one refuses: warning" if self.diagnostics else "one refuses: silence"
        return "both accept: pass"

    def outcome_of_errors(self, errors: set[str]) -> str:
        """At most one judge refuses. `check` also knows what fails only when the model is run."""
        if self.says("onnx.checker and ONNX Runtime refuse") or self.says("another part of the model"):
            return WRONGLY_REFUSED
        if "unloadable-subgraph" in errors and not self.found.runtime:
            return WRONGLY_REFUSED
        if not self.found.runs:
            return "does not run as declared: error"
        # docs/runtimes.md lists both: a Constant that is there twice, and shapes of the runtime's own.
        is_twice = errors == {"redefined-name"} and self.found.checker
        differs = errors == {"declared-mismatch"} and any(x["code"] == "runtimes-differ" for x in self.diagnostics)
        return "the runtime departs from the specification: error" if is_twice or differs else WRONGLY_REFUSED

    def says(self, words: str) -> bool:
        return any(words in x["message"] for x in self.diagnostics)

    def summary(self) -> str:
        told = [f"{x['severity']}[{x['code']}] {x['message']}" for x in self.diagnostics[:2]]
        lines = [f"checker: {self.found.checker[:200]}", f"runtime: {self.found.runtime[-200:]}", *told]
        return "\n".join("    " + " ".join(line.split()) for line in lines)
