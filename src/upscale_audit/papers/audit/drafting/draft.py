"""A drafted claim, and its text in the ledger."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from upscale_audit.claims.rules.schema import Claim, toml_string

WIDTH = 120


@dataclass
class Draft:
    id: str
    section: str
    statement: str
    at: str | list[str] = field(default_factory=list)
    printed: dict[str, str] = field(default_factory=dict)
    table: list[list[str]] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)
    rounded: list[str] = field(default_factory=list)
    margins: dict[str, str] = field(default_factory=dict)
    ambiguous: list[str] = field(default_factory=list)
    inferred: list[str] = field(default_factory=list)
    draft: bool = True
    notes: list[str] = field(default_factory=list)  # comments, for whoever reviews it

    def claim(self) -> Claim:
        return Claim.model_validate(self._keys())

    def toml(self) -> str:
        keys = self._keys()
        lines = ["[[claim]]", f"id = {toml_string(keys.pop('id'))}"]
        lines += [f"# {' '.join(note.split())}" for note in dict.fromkeys(self.notes)]
        for key, value in keys.items():
            written = toml_table(value) if key == "table" else toml_value(value)
            lines.append(f"{key} = {written}")
        return "\n".join(lines)

    def _keys(self) -> dict[str, Any]:
        order = ("id", "draft", "section", "at", "statement", "printed", "table", "margins", "counts", "rounded")
        keys = {key: value for key in (*order, "ambiguous") if (value := getattr(self, key))}
        # An empty list still marks the claim as the paper's whole table, once its `draft` line is deleted.
        if self.inferred or self.table:
            keys["inferred"] = self.inferred
        return keys


def toml_value(value: bool | str | list[str] | dict[str, str]) -> str:
    if isinstance(value, bool):
        return "true"
    if isinstance(value, str):
        return toml_string(value)
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {toml_string(text)}" for name, text in value.items()) + " }"
    line = f"[{', '.join(map(toml_string, value))}]"
    return line if len(line) < WIDTH else _lines("[", (f"    {toml_string(item)}," for item in value), "]")


def toml_table(rows: list[list[str]]) -> str:
    cells = [[toml_string(cell)[1:-1] for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return _lines('"""', ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells), '"""')


def _lines(opening: str, lines: Iterable[str], closing: str) -> str:
    return "\n".join([opening, *lines, closing])
