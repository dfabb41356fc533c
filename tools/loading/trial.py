"""One changed model, and how `check` stands to ONNX Runtime and onnx.checker on it."""

import random
from dataclasses import dataclass
from typing import Any

from tools.loading.bases import valid_model
from tools.loading.calls import fitted, with_call_stored
from tools.loading.judges import Opinions, check, opinions
from tools.loading.kernel_mutations import KERNEL_MUTATIONS
from tools.loading.mutations import MUTATIONS, mutate

LET_THROUGH, WRONGLY_REFUSED, WRONGLY_BLAMED = FAULTS = ("let through", "wrongly refused", "wrongly blamed")


@dataclass(frozen=True)
class Case:
    model: bytes
    mutation: str
    found: Opinions
    # If the run fails: the model with that call stored in it, so that `check` knows the sizes and the data too.
    failing_call: bytes | None

    @staticmethod
    def of(seed: str) -> "Case":
        rng = random.Random(seed)
        model, feeds = valid_model(rng)
        mutation = mutate(rng, model, rng.choice([MUTATIONS, KERNEL_MUTATIONS]))
        serialized, feeds = model.SerializeToString(), fitted(model, feeds)
        found = opinions(serialized, feeds)
        failing_call = with_call_stored(model, feeds).SerializeToString() if found.running else None
        return Case(serialized, mutation, found, failing_call)


@dataclass(frozen=True)
class Trial:
    case: Case
    diagnostics: list[dict[str, Any]]
    refuses_call: bool

    @staticmethod
    def of(binary: str, case: Case) -> "Trial":
        of_call = check(binary, case.failing_call) if case.failing_call else []
        return Trial(case, check(binary, case.model), any(x["severity"] == "error" for x in of_call))

    def outcome(self) -> str:
        found = self.case.found
        errors = {x["code"] for x in self.diagnostics if x["severity"] == "error"}
        if "crash" in errors:
            return WRONGLY_REFUSED
        if self.says("(onnx.checker refuses this)") and not found.checker:
            return WRONGLY_BLAMED
        return self.outcome_of_errors(errors) if errors else self.outcome_of_pass()

    def outcome_of_pass(self) -> str:
        found = self.case.found
        if found.loading:
            is_unknown = any(x["code"] == "unknown-operator" for x in self.diagnostics)
            return "needs a plugin: warning" if is_unknown else LET_THROUGH
        if found.running:
            return "fails on this call: error once it is given" if self.refuses_call else LET_THROUGH
        return "runs: pass" if found.runs else "loads, and Python cannot call it: pass"

    def outcome_of_errors(self, errors: set[str]) -> str:
        found = self.case.found
        if found.loading:
            return "does not load: error"
        if found.running:
            return "does not run: error"
        if not found.is_callable:
            says_load_fails = self.says("ONNX Runtime refuse") or "no-kernel" in errors
            return WRONGLY_REFUSED if says_load_fails else "loads, and Python cannot call it: error"
        if errors == {"declared-mismatch"}:
            differs = any(x["code"] == "runtimes-differ" for x in self.diagnostics)
            return "an output is not as declared: error" if differs or not found.is_as_declared else WRONGLY_REFUSED
        return WRONGLY_REFUSED

    def says(self, words: str) -> bool:
        return any(words in x["message"] for x in self.diagnostics)

    def summary(self) -> str:
        found = self.case.found
        told = [f"{x['severity']}[{x['code']}] {x['message']}" for x in self.diagnostics[:2]]
        lines = [f"checker: {found.checker[:200]}", f"runtime: {(found.loading or found.running)[-200:]}", *told]
        return "\n".join("    " + " ".join(line.split()) for line in lines)
