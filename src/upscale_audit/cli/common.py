"""Options and output that several commands share."""

import json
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
        help="The value of white, such as 4095 or 1; or the originals' and the reconstructions', as in 4095,255.",
        metavar="X[,Y]",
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
    cells = [[plain(cell).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def finish(problems: Sequence[str], consequence: str) -> None:
    """Name the files that could not be used, and exit with 2 if there are any."""
    for problem in problems:
        warn(f"error: {problem}")
    if problems:
        warn(f"{len(problems):,} could not be used, so {consequence}.")
        raise typer.Exit(2)
