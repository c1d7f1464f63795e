"""Runs the files in `sql/`."""

import math
import re
from typing import Any, TypeAlias

from upscale_audit.imaging.blocks.database import Connection, sql

Row: TypeAlias = dict[str, Any]

# The constants in the reports' own queries. A guard keeps them equal to the ledger's.
BLACK = 1e-6
DOMAIN = 0.16
TOLERANCE = 1e-4
DEFAULTS = {"black": BLACK, "domain": DOMAIN, "tolerance": TOLERANCE, "top": 10}


def rows(connection: Connection, name: str, **parameters: object) -> list[Row]:
    """Undefined values are None: DuckDB gives NaN for the correlation of a constant."""
    text, known = sql(name), DEFAULTS | parameters
    cursor = connection.execute(text, {key: known[key] for key in re.findall(r"\$(\w+)", text)})
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, map(_defined, values), strict=True)) for values in cursor.fetchall()]


def row(connection: Connection, name: str, **parameters: object) -> Row:
    (only,) = rows(connection, name, **parameters)
    return only


def _defined(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value
