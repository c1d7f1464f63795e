"""The plugin's options. pytest and `upscale-audit verify` both take them from here."""

import argparse
from collections.abc import Callable
from pathlib import Path

FAIL_ON = "Fail on this verdict, on `unchecked` figures, or on `uncovered` numbers in the paper. Repeatable."
SOURCE = "Compare the claims named NAME.* with this paper: PDF, LaTeX, Markdown or text."


def declare_options(option: Callable[..., object]) -> None:
    """Declare each option by calling `option` with argparse's arguments."""
    option("--claim", action="append", default=[], metavar="ID_OR_GLOB", help="Run only these claims' checks.")
    option("--fail-on", action="append", default=[], metavar="VERDICT", help=FAIL_ON)
    option("--baseline", type=Path, metavar="FILE", help="Fail if the audit differs from this baseline file.")
    option("--baseline-update", action="store_true", help="Write this run to the --baseline file.")
    option("--record", action="store_true", help="Measure missing items, such as images, into the records.")
    option(
        "--spot-check",
        metavar="N",
        help="Measure N items of each record again: a number, or `all`. Default: as many as take a second.",
    )
    option("--claims-json", type=Path, metavar="FILE", help="Write the verdicts and their checks as JSON.")
    option("--claims-html", type=Path, metavar="FILE", help="Write the audit as a self-contained HTML page.")
    option("--claims-markdown", type=Path, metavar="FILE", help="Write a Markdown summary for a CI job.")
    option("--claims-smt", type=Path, metavar="DIR", help="Write each query to the solver as an SMT-LIB file.")
    option("--claims-detail", action="store_true", help="Show every check of every claim.")
    option("--claims-ledger", type=Path, metavar="DIR", help="Read the ledger from this folder.")
    option("--claims-source", action="append", default=[], metavar="NAME=FILE", help=SOURCE)
    option("--claims-inventory", type=Path, help=argparse.SUPPRESS)
