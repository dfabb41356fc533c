"""Recipes by operator family. Importing a family registers it."""

from tools.differential.recipes import (
    containers,
    control,
    elementwise,
    indexing,
    layers,
    linear,
    reductions,
    shaping,
    views,
    windows,
)
from tools.differential.recipes.registry import grow

__all__ = [
    "containers",
    "control",
    "elementwise",
    "grow",
    "indexing",
    "layers",
    "linear",
    "reductions",
    "shaping",
    "views",
    "windows",
]
