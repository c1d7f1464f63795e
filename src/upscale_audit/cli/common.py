"""Options and output that several commands share."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from upscale_audit.base.console import plain, warn

Json = Annotated[bool, typer.Option("--json", help="Print JSON for scripts.")]
MaxValue = Annotated[
    float | None, typer.Option(help="The value of white in 16-bit or float files, such as 4095 or 1.", metavar="X")
]
MaxValuePair = Annotated[
    str | None,
    typer.Option(
        help="The value of white, such as 4095 or 1. Give two for originals and outputs, as in 4095,255.",
        metavar="X[,Y]",
    ),
]
WindowText = Annotated[
    str | None,
    typer.Option(
        "--window",
        help="The values of black and white, for scans and files of over 8 bits. Default for CT: -1024:3071.",
        metavar="LOW:HIGH",
    ),
]
Data = Annotated[
    Path | None,
    typer.Option(help="The data folder. Default: UPSCALE_AUDIT_DATA, or the download cache.", metavar="DIR"),
]


def say(text: object = "") -> None:
    print(plain(text), flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def say_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(plain(cell).replace("\n", "\\n")) for cell in row))
    # Never wrapped, since scripts read the lines and a path must stay whole.
    for line in Console(width=sys.maxsize).render_lines(table, pad=False):
        say(indent + "".join(segment.text for segment in line).rstrip())


def finish(problems: Sequence[str], consequence: str) -> None:
    """Name the files that could not be used, and exit with 2 if there are any."""
    for problem in problems:
        warn(f"error: {problem}")
    if problems:
        warn(f"{len(problems):,} could not be used, so {consequence}.")
        raise typer.Exit(2)
