"""Turns the kernels that ONNX Runtime registers for an operator into an entry."""

import itertools
import math
from dataclasses import dataclass

from tools.profiles.learn import among
from tools.profiles.probe import OPTIONAL, Schema
from tools.profiles.toml import Entry

OPEN_END = 2**31 - 1


@dataclass(frozen=True)
class Kernel:
    first: int
    last: int
    # By type variable, or by the name of an input.
    dtypes: dict[str, frozenset[str]]

    def serves(self, since: int) -> bool:
        """A kernel with an open end serves only the version of the operator that it was written for."""
        return self.first == since or self.first < since <= self.last < OPEN_END


def entry(schema: Schema, kernels: list[Kernel]) -> Entry | None:
    """`None` if there is no kernel."""
    if not kernels:
        return None
    named = [
        (f"{side}{at}.dtype", slot)
        for side, slots in (("input", schema.inputs), ("output", schema.outputs))
        for at, slot in enumerate(slots)
    ]
    firsts = {slot.variable: (name, slot) for name, slot in sorted(named, key=lambda x: x[1].option == OPTIONAL)[::-1]}
    slots = dict(sorted(firsts.values(), key=lambda x: x[0]))
    served = [
        {
            name: slot.dtypes & kernel.dtypes.get(slot.variable, kernel.dtypes.get(slot.name, slot.dtypes))
            for name, slot in slots.items()
        }
        for kernel in kernels
    ]
    if not (served := [x for x in served if all(x.values())]):
        return None
    unions = {name: frozenset().union(*(x[name] for x in served)) for name in slots}
    requires = [
        shortest(name, unions[name], slot.dtypes) for name, slot in slots.items() if unions[name] != slot.dtypes
    ]
    varying = [
        name for name, slot in slots.items() if slot.option != OPTIONAL and any(x[name] != unions[name] for x in served)
    ]
    combinations = {each for x in served for each in itertools.product(*(x[name] for name in varying))}
    if len(combinations) < math.prod(len(unions[name]) for name in varying):
        requires.append(" or ".join(sorted({" and ".join(among(name, x[name]) for name in varying) for x in served})))
    return Entry(requires=tuple(requires))


def shortest(name: str, taken: frozenset[str], possible: frozenset[str]) -> str:
    return min(among(name, taken), among(name, possible - taken, is_true=False), key=len)
