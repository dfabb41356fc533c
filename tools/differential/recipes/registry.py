"""The table of recipes: functions that add one operator, with whatever it needs, to a graph."""

from collections.abc import Callable

from tools.differential.builder import Builder, Tensor, UnfitError

Recipe = Callable[[Builder], Tensor | list[Tensor]]

RECIPES: list[Recipe] = []
NESTABLE: list[Recipe] = []


def recipe(weight: int = 1, *, nestable: bool = False) -> Callable[[Recipe], Recipe]:
    """Only operators that never depart from the specification may nest: a subgraph's tensors cannot be observed."""

    def register(function: Recipe) -> Recipe:
        RECIPES.extend([function] * weight)
        NESTABLE.extend([function] * weight * nestable)
        return function

    return register


def grow(g: Builder) -> None:
    """Tries one random recipe, and takes its nodes back if it does not fit."""
    nodes, pool = len(g.nodes), len(g.pool)
    try:
        made = g.random.choice(NESTABLE if g.nested else RECIPES)(g)
    except UnfitError:
        del g.nodes[nodes:], g.pool[pool:]
    else:
        # Few operators take an empty tensor, and other sizes bring enough of those.
        g.pool.extend(x for x in (made if isinstance(made, list) else [made]) if all(x.shape) or g.chance(0.1))
