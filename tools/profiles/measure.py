"""Has a vendor compile the probes of one operator, and goes on from those that it takes."""

import random
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tools.profiles import vary
from tools.profiles.features import candidates, describe, read
from tools.profiles.probe import OLDEST_OPSET, Probe, domain_of, schemas
from tools.profiles.seeds import MAX_RANK
from tools.profiles.vendor import Vendor, side_by_side

RANDOM_MIXES = 10
# Above this rank a vendor takes fewer dtypes, so such a probe is a poor one to vary.
USUAL_RANK = 4
# An operator is taken to be missing once so many seeds, and each dtype of the first, are all refused.
PATIENCE = 12


class Trial:
    """The probes of one operator, and whether the vendor takes each."""

    def __init__(self, vendor: Vendor, seeds: list[Probe], newest_opset: int, takes_dynamic: bool) -> None:
        self.vendor, self.name, self.takes_dynamic = vendor, seeds[0].name, takes_dynamic
        self.features = [*candidates(self.name, seeds), "input0.fed"]
        self.results: dict[tuple[Any, ...], tuple[Probe, str]] = {}
        self.newest_opset = newest_opset
        self.seeds = [
            x for seed in seeds if (x := seed if seed.opset <= newest_opset else vary.at_opset(seed, newest_opset))
        ]

    def takes(self, probe: Probe) -> bool:
        """Probes that no condition could tell apart are tried once."""
        key = describe(probe, self.features)
        if key not in self.results:
            model = probe.model()
            # The QNN provider gives back a piece that is one such node and nothing else.
            if self.vendor.kind == "qnn" and self.name.endswith("uantizeLinear"):
                model = side_by_side([model, model])
            self.results[key] = probe, self.vendor.ask(model, None).get("error", "")
        return not self.results[key][1]

    def taken(self, probes: Iterable[Probe | None]) -> list[Probe]:
        given = list(filter(None, probes))
        new = {describe(probe, self.features): probe for probe in reversed(given)}
        self.vendor.clear_together([x.model() for key, x in new.items() if key not in self.results])
        return [probe for probe in given if self.takes(probe)]

    def run(self) -> None:
        self.explore()
        if self.vendor.kind == "qnn":
            self.compute_wide_operands()
            # It narrows int64 everywhere but in an output, and the runtime drops a Dropout everywhere but there.
            refused = [probe for probe, error in self.results.values() if error and probe.outputs[0]]
            inner = [x for x in refused if self.name == "Dropout" or read(x, "output0.dtype") == "int64"]
            before = dict(self.results)
            if not self.taken(replace(probe, is_inner=True) for probe in inner):
                self.results = before

    def compute_wide_operands(self) -> None:
        """A computed int64 has been narrowed, and not every operator widens its result again."""
        before = dict(self.results)
        taken = [probe for probe, error in before.values() if not error and read(probe, "input0.fed")]
        wide = [x for x in taken if read(x, "input0.dtype") == read(x, "output0.dtype") == "int64"]
        computed = [x.with_input(0, is_computed=True) for x in wide if read(x, "input0.rank") <= USUAL_RANK]
        if len(self.taken(computed)) == len(computed):
            self.results = before

    def explore(self) -> None:
        forms = [form for seed in self.seeds for form in (seed, vary.stored_after_first(seed)) if form.feed()]
        sample = forms[:: max(len(forms) // PATIENCE, 1)]
        others = (x for form in forms[:2] for x in (*vary.dtypes(form), *self.versions(form)))
        if not (found := self.taken(sample) or self.taken(others)):
            return
        bases = self.taken(forms) or found
        first = min(bases, key=lambda x: (read(x, "input0.rank") or 0) > USUAL_RANK or read(x, "input0.elements") == 0)
        newest = vary.at_opset(first, schemas()[self.name][-1].since)
        widest = max(bases, key=lambda x: sum(map(bool, x.inputs)))
        varied = [*vary.dtypes(first), *vary.ranks(first), *self.versions(first), *self.versions(bases[-1])]
        varied += [*vary.constants(first), *vary.constants(widest), *vary.dtypes(widest)]
        # A seed that is refused for its dtype would hide what the vendor makes of its attributes.
        usual = (first.schema.inputs[0].variable, read(first, "input0.dtype"))
        varied += [vary.with_dtype(x, *usual) for x in forms if read(x, "input0.dtype") != usual[1]]
        if newest and newest.opset <= self.newest_opset:
            # The dtypes that only the newest version allows.
            varied += [
                vary.with_dtype(newest, *x) for x in vary.dtype_choices(newest) if x not in vary.dtype_choices(first)
            ]
        self.taken(varied)
        if self.takes_dynamic:
            self.open_sizes(bases[:: max(len(bases) // PATIENCE, 1)])
        self.mix()

    def open_sizes(self, probes: list[Probe]) -> None:
        """What fails with all axes open is tried with an open batch alone, as channels are rarely open."""
        self.taken(vary.dynamic(probe, MAX_RANK) for probe in probes)
        for probe in probes:
            if not self.takes(wholly := vary.dynamic(probe, MAX_RANK)):
                del self.results[describe(wholly, self.features)]
                self.takes(vary.dynamic(probe, 1))

    def versions(self, probe: Probe) -> list[Probe | None]:
        oldest = 1 if domain_of(self.name) else OLDEST_OPSET
        opsets = {max(x.since, oldest) for x in schemas()[self.name] if x.since <= self.newest_opset}
        return [vary.at_opset(probe, opset) for opset in sorted(opsets)]

    def mix(self) -> None:
        """Tries the dtypes that work on one form with the other forms that work."""
        taken = [probe for probe, error in self.results.values() if not error]
        dtypes = {x.dtype for probe in taken for x in probe.inputs if x}
        chance = random.Random(self.name)
        mixes = []
        for probe in chance.choices(taken, k=RANDOM_MIXES + len(taken) // 4):
            if choices := [choice for choice in vary.dtype_choices(probe) if choice[1] in dtypes]:
                mixes.append(vary.with_dtype(probe, *chance.choice(choices)))
        self.taken(mixes)
