"""Turns a seed into a case."""

import itertools
import random

from tools.differential.builder import FLOAT, Builder
from tools.differential.case import Case, Sizes, assemble, size_names
from tools.differential.operands import new_input
from tools.differential.recipes import grow

OPSETS = (9, 10, 11, 12, 13, 13, 15, 17, 17, 18, 18, 19, 20, 21, 22, 23, 24, 25)
MAX_NODES = 30


def generate(seed: str) -> Case:
    rng = random.Random(seed)
    names = "abc"[: rng.choice((1, 2, 2, 3))]
    base = dict(zip(names, rng.sample(range(2, 8), len(names)), strict=True))
    g = Builder(rng, rng.choice(OPSETS), base, itertools.count())
    dims: list[int | str] = [rng.choice(names), *(g.one_of(*names, 1, 2, 3, 4) for _ in range(rng.randint(0, 3)))]
    g.pool.append(g.input(FLOAT, dims))
    if g.chance(0.4):
        g.pool.insert(0, new_input(g, rng.randint(0, 4)))
    wanted = rng.randint(1, MAX_NODES)
    while len(g.nodes) < wanted:
        grow(g)
    model = assemble(g.opset, g.nodes[:MAX_NODES], g.inputs, g.initializers)
    base = {name: base[name] for name in size_names(model)}
    ranges = {name: (max(1, size - rng.choice((0, 1, 2, 9))), size + rng.randint(0, 3)) for name, size in base.items()}
    return Case(model, trials(rng, base), rng.randint(1, 60) if g.chance(0.3) else 0, ranges if g.chance(0.4) else {})


def trials(rng: random.Random, base: Sizes) -> list[Sizes]:
    """The sizes that the graph was built for, then others. Changing one size at a time keeps more graphs running."""
    if not base:
        return [base]
    names = list(base)
    others = [
        base | {rng.choice(names): 1},
        base | {rng.choice(names): rng.randint(2, 13)},
        {name: size + rng.choice((1, 2, 6)) for name, size in base.items()},
        {name: rng.randint(1, 4) for name in names},
        base | {rng.choice(names): 0},
    ]
    return [base, *(sizes for index, sizes in enumerate(others) if sizes != base and sizes not in others[:index])]
