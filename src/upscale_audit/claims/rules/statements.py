"""A claim's statement, in which {name} stands for a printed figure and other braces may be LaTeX's."""

import difflib
import re
from collections.abc import Mapping

from upscale_audit.claims.rules.figures import Figure

BRACES = re.compile(r"\{([^{}\\]+)\}")
BEFORE_AN_ARGUMENT = re.compile(r"(\\[A-Za-z]+\*?(\[[^\]]*\])?|[_^}])$")


def fill(statement: str, figures: Mapping[str, str]) -> str:
    filled, position = "", 0
    for braces in BRACES.finditer(statement):
        name, before = braces[1], statement[position : braces.start()]
        if name in figures:
            filled += before + figures[name]
            position = _after_unit(statement, braces.end(), figures[name])
        elif _is_mistyped(name, before, figures, in_maths=statement.count("$", 0, braces.start()) % 2 == 1):
            raise ValueError(
                f"statement: {name} is not one of the printed figures. "
                f"For LaTeX, put the statement in single quotes; plain braces are \\{{{name}\\}}"
            )
    return filled + statement[position:]


def _after_unit(statement: str, position: int, figure: str) -> int:
    """Where the statement goes on, so that "{share}%" does not repeat the unit of "57%"."""
    unit = Figure.parse(figure).unit
    repeated = re.match(rf" ?{re.escape(unit)}(?!\w)", statement[position:])
    return position + repeated.end() if unit and repeated else position


def _is_mistyped(name: str, before: str, figures: Mapping[str, str], *, in_maths: bool) -> bool:
    if name.isdigit() or BEFORE_AN_ARGUMENT.search(before):
        return False
    if re.fullmatch(r"\w+", name) and not in_maths:
        return True
    could_be_a_name = re.fullmatch(r"\w+", name) or ("/" in name and any("/" in known for known in figures))
    return bool(could_be_a_name and difflib.get_close_matches(name, figures))
