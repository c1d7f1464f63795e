"""A drafted claim: its text in the ledger, and the relations that `check` tests as its arithmetic."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from upscale_audit.claims.rules.arithmetic.findings import work_out
from upscale_audit.claims.rules.schema import SPREAD, Claim, toml_string
from upscale_audit.papers.finders.relations import Relation
from upscale_audit.papers.reading.numbers import Number

WIDTH = 120
HOLE = re.compile(r"\{(\d+)\}")
LIST = re.compile(r"(?<=\()\{\d+\}(?:, \{\d+\}){2,}(?=\))")  # the arguments of a sum, say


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
            lines.append(f"{key} = {toml_table(self.table) if key == 'table' else _value(value)}")
        return "\n".join(lines)

    def _keys(self) -> dict[str, Any]:
        order = ("id", "draft", "section", "at", "statement", "printed", "table", "margins", "counts", "rounded")
        return {key: value for key in (*order, "ambiguous", "inferred") if (value := getattr(self, key))}


def _value(value: bool | str | list[str] | dict[str, str]) -> str:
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


@dataclass(frozen=True)
class Home:
    """Where the drafts hold a number of the paper."""

    draft: Draft
    name: str
    cell: tuple[str, str] | None = None  # its row and its column


def add_arithmetic(drafts: list[Draft], relations: Iterable[Relation], homes: Mapping[Number, Home]) -> None:
    """Only where the ledger decides as the finder did. Any other finding becomes a note."""
    claims = {draft.id: draft.claim() for draft in drafts}
    for relation in relations:
        if relation.numbers[0] not in homes:
            continue
        draft = homes[relation.numbers[0]].draft
        if relation.text:
            draft.notes.append(relation.text)
        if relation.formula and all(number in homes for number in relation.numbers):
            expression = _expression(relation.formula, [homes[number] for number in relation.numbers])
            if expression not in draft.inferred and _outcome(expression, claims[draft.id], claims) is relation.holds:
                draft.inferred.append(expression)


def _outcome(expression: str, claim: Claim, claims: Mapping[str, Claim]) -> bool | None:
    try:
        (worked,) = work_out(expression, claim, claims)
    except (ValueError, LookupError):  # It is past the ledger's limits, or a label holds both kinds of quote.
        return None
    return worked.holds


def _expression(formula: str, homes: list[Home]) -> str:
    own = homes[0].draft

    def term(found: re.Match[str]) -> str:
        listed = [homes[int(index)] for index in HOLE.findall(found[0])]
        line = _line(listed, own) if len(listed) > 1 else None
        return line or ", ".join(_term(home, own) for home in listed)

    return re.sub(f"{LIST.pattern}|{HOLE.pattern}", term, formula)


def _term(home: Home, own: Draft) -> str:
    if home.cell:
        return _call("cell", list(map(_quoted, home.cell)), home.draft, own) + SPREAD * home.name.endswith(SPREAD)
    return home.name if home.draft is own else _quoted(f"{home.draft.id}/{home.name}")


def _line(homes: list[Home], own: Draft) -> str | None:
    """As a stretch of one column or row, if that is where they all lie."""
    holder = homes[0].draft
    cells = [home.cell for home in homes if home.cell and home.draft is holder and not home.name.endswith(SPREAD)]
    if len(set(cells)) < len(homes):
        return None
    rows, columns = ({cell[axis] for cell in cells} for axis in (0, 1))
    if len(columns) == 1:
        function, label, used, known = "column", columns.pop(), rows, [row[0] for row in holder.table[1:]]
    elif len(rows) == 1:
        function, label, used, known = "row", rows.pop(), columns, holder.table[0][1:]
    else:
        return None
    places = [place for place, name in enumerate(known) if name in used]
    arguments = [_quoted(label)]
    if len(known) - len(used) > 2:
        known = known[places[0] : places[-1] + 1]
        arguments += [f"first={_quoted(known[0])}", f"last={_quoted(known[-1])}"]
    if others := [_quoted(name) for name in known if name not in used]:
        arguments.append(f"but={others[0]}" if len(others) == 1 else f"but=[{', '.join(others)}]")
    return _call(function, arguments, holder, own)


def _call(function: str, arguments: list[str], holder: Draft, own: Draft) -> str:
    of = [] if holder is own else [f"of={_quoted(holder.id)}"]
    return f"{function}({', '.join(arguments + of)})"


def _quoted(label: str) -> str:
    return f'"{label}"' if "'" in label else f"'{label}'"
