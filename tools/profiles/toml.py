"""Writes a profile as the binary needs it: `[ops]` last, with one operator on each line."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[2] / "profiles"
OPS = "\n\n[ops]\n"


@dataclass(frozen=True)
class Entry:
    opsets: str = ""
    requires: tuple[str, ...] = ()
    tested: tuple[str, ...] = ()
    defaults: tuple[tuple[str, Any], ...] = ()

    def __str__(self) -> str:
        fields = {"opsets": self.opsets, "requires": self.requires, "tested": self.tested}
        parts = [f"{key} = {json.dumps(value)}" for key, value in fields.items() if value]
        if self.defaults:
            parts.append(f"defaults = {{ {', '.join(f'{key} = {json.dumps(x)}' for key, x in self.defaults)} }}")
        return f"{{ {', '.join(parts)} }}" if parts else "{}"


# Nothing is known of such a node.
UNDECIDED = Entry(tested=("False",))

Operators = dict[str, list[Entry]]


def by_opsets(entries: dict[int, Entry | None]) -> list[Entry]:
    """Joins the entries of successive opsets that are equal. That of the last opset holds for all later ones."""
    runs: list[tuple[int, int, Entry | None]] = []
    for opset, entry in sorted(entries.items()):
        if runs and runs[-1][2] == entry:
            runs[-1] = (runs[-1][0], opset, entry)
        else:
            runs.append((opset, opset, entry))

    def span(first: int, last: int) -> str:
        if last == max(entries):
            return "" if first == 1 else f"{first}.."
        return str(first) if first == last else f"{first}..{last}"

    return [replace(entry, opsets=span(first, last)) for first, last, entry in runs if entry]


def lines(operators: Operators) -> dict[str, str]:
    keys = {name if name.isidentifier() else json.dumps(name): entries for name, entries in operators.items()}
    return {key: f"{key} = [{', '.join(map(str, entries))}]\n" for key, entries in keys.items()}


def save(name: str, header: str, by_key: dict[str, str]) -> None:
    path = FOLDER / f"{name}.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(header.strip() + OPS + "".join(sorted(by_key.values())), newline="\n")


def write(name: str, header: str, operators: Operators) -> None:
    save(name, header, lines(operators))


def update(name: str, operators: Operators) -> None:
    header, _, old = (FOLDER / f"{name}.toml").read_text().partition(OPS)
    save(name, header, {x.partition(" = ")[0]: x for x in old.splitlines(keepends=True)} | lines(operators))
