"""Writes a profile as the binary needs it: `[ops]` last, with one operator on each line."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[2] / "profiles"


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


def write(name: str, header: str, operators: Operators) -> None:
    def line(name: str) -> str:
        return f"{name if name.isidentifier() else json.dumps(name)} = [{', '.join(map(str, operators[name]))}]\n"

    path = FOLDER / f"{name}.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"{header.strip()}\n\n[ops]\n{''.join(sorted(map(line, operators)))}", newline="\n")
