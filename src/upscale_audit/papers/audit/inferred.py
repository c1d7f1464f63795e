"""Writes the relations that `check` tests as a ledger's `inferred` arithmetic, and reads such lines back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from upscale_audit.claims.rules.arithmetic.findings import work_out
from upscale_audit.claims.rules.arithmetic.parsing import parse
from upscale_audit.claims.rules.schema import SPREAD, Claim
from upscale_audit.claims.rules.tables import PrintedTable
from upscale_audit.papers.finders.relations import Relation
from upscale_audit.papers.reading.numbers import Number

HOLE = re.compile(r"\{(\d+)\}")
ARGUMENT_LIST = re.compile(r"(?<=\()\{\d+\}(?:, \{\d+\}){2,}(?=\))")  # of a sum, for example
MAX_EXCEPTIONS = 2  # With more labels left out of a row or column, `first=` and `last=` are shorter than `but=`.


@dataclass(frozen=True)
class Home:
    """The figure of a ledger that states a number of the paper."""

    claim: str
    name: str
    cell: tuple[str, str] | None = None  # its row and its column

    @property
    def is_spread(self) -> bool:
        return self.name.endswith(SPREAD)


@dataclass(frozen=True)
class Subject:
    """What an inferred expression is about: its first figure, and how that is compared."""

    claim: str | None
    name: str
    comparison: str

    @property
    def is_mark(self) -> bool:
        """Whether it says that a marked cell is the best. Every other relation is an equation."""
        return self.comparison in (">=", "<=")


def subject_of(expression: str, claim: Claim, claims: Mapping[str, Claim]) -> Subject | None:
    """Return None if the expression cannot be read, as when it names a row that is gone."""
    try:
        case = parse(expression, claim, claims)[0]
    except (ValueError, LookupError):
        return None
    figure = next(leaf for leaf in case.leaves() if leaf.claim)
    return Subject(figure.claim, figure.name, case.conditions[0].relation)


def expression_of(relation: Relation, homes: Mapping[Number, Home], claims: Mapping[str, Claim]) -> str | None:
    """Write a relation as arithmetic for its first number's claim, if the ledger decides it as `check` did."""
    if not relation.formula or not all(number in homes for number in relation.numbers):
        return None
    figures = [homes[number] for number in relation.numbers]
    own = figures[0].claim

    def fill(holes: re.Match[str]) -> str:
        listed = [figures[int(index)] for index in HOLE.findall(holes[0])]
        table = claims[listed[0].claim].table
        line = _row_or_column(listed, table, own) if table and len(listed) > 1 else None
        return line or ", ".join(_term(home, own) for home in listed)

    expression = re.sub(f"{ARGUMENT_LIST.pattern}|{HOLE.pattern}", fill, relation.formula)
    try:
        (worked,) = work_out(expression, claims[own], claims)
    except (ValueError, LookupError):  # It exceeds the ledger's limits, or a label has both kinds of quote.
        return None
    return expression if worked.holds is relation.holds else None


def _term(home: Home, own: str) -> str:
    if home.cell:
        cell = _call("cell", [_quoted(label) for label in home.cell], home.claim, own)
        return cell + SPREAD if home.is_spread else cell
    if home.claim == own and home.name.removesuffix(SPREAD).isidentifier():
        return home.name
    return _quoted(f"{home.claim}/{home.name}")


def _row_or_column(homes: list[Home], table: PrintedTable, own: str) -> str | None:
    """Write the cells as a part of one row or column, if they all lie in one."""
    holder = homes[0].claim
    cells = {home.cell for home in homes if home.cell and home.claim == holder and not home.is_spread}
    if len(cells) < len(homes):
        return None
    rows = {row for row, _ in cells}
    columns = {column for _, column in cells}
    if len(columns) == 1:
        return _call("column", [_quoted(*columns), *_selection(rows, list(table.rows))], holder, own)
    if len(rows) == 1:
        return _call("row", [_quoted(*rows), *_selection(columns, table.columns)], holder, own)
    return None


def _selection(used: set[str], labels: list[str]) -> list[str]:
    """Return the keyword arguments that select `used` from `labels`."""
    arguments = []
    if len(labels) - len(used) > MAX_EXCEPTIONS:
        positions = [position for position, label in enumerate(labels) if label in used]
        labels = labels[positions[0] : positions[-1] + 1]
        arguments += [f"first={_quoted(labels[0])}", f"last={_quoted(labels[-1])}"]
    others = [_quoted(label) for label in labels if label not in used]
    if len(others) == 1:
        arguments.append(f"but={others[0]}")
    elif others:
        arguments.append(f"but=[{', '.join(others)}]")
    return arguments


def _call(function: str, arguments: list[str], holder: str, own: str) -> str:
    if holder != own:
        arguments = [*arguments, f"of={_quoted(holder)}"]
    return f"{function}({', '.join(arguments)})"


def _quoted(label: str) -> str:
    return f'"{label}"' if "'" in label else f"'{label}'"
