"""The plugin's options. pytest and `upscale-audit verify` both take them from here."""

import argparse
from collections.abc import Callable
from pathlib import Path

FAIL_ON = "Fail if a claim gets this verdict, a figure is `unchecked`, or a number in the paper is `uncovered`."
SOURCE = "Compare the claims named NAME.* with this paper: PDF, LaTeX, Markdown or text."


def declare_options(option: Callable[..., object]) -> None:
    """Declare each option by calling `option` with argparse's arguments."""
    option("--claim", action="append", default=[], metavar="ID_OR_GLOB", help="Run only these claims' checks.")
    option("--fail-on", action="append", default=[], metavar="VERDICT", help=FAIL_ON)
    option("--baseline", type=Path, metavar="FILE", help="Fail if the run differs from this file.")
    option("--baseline-update", action="store_true", help="Record this run in the --baseline file.")
    option("--record", action="store_true", help="Measure the units that the records lack, and add them.")
    option(
        "--spot-check",
        metavar="N",
        help="Measure N of each record's units again, or all, or 0. Default: as many as take a second.",
    )
    option("--claims-json", type=Path, metavar="FILE", help="Write the verdicts and their checks as JSON.")
    option("--claims-html", type=Path, metavar="FILE", help="Write the audit as one self-contained page.")
    option("--claims-markdown", type=Path, metavar="FILE", help="Write a summary for a CI job's page.")
    option("--claims-smt", type=Path, metavar="DIR", help="Write each query to the solver as an SMT-LIB file.")
    option("--claims-detail", action="store_true", help="Show every check of every claim.")
    option("--claims-ledger", type=Path, metavar="DIR", help="Read the ledger from this folder.")
    option("--claims-source", action="append", default=[], metavar="NAME=FILE", help=SOURCE)
    option("--claims-inventory", type=Path, help=argparse.SUPPRESS)
