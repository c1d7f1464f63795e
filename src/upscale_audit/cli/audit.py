"""`verify` and `claims`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from upscale_audit.cli.common import Data, say, say_table
from upscale_audit.resources import resource

CLAIM_TESTS = ("tests/theorems", "tests/reports", "tests/model_card")
PYTEST_USAGE_ERROR = 4


def verify(
    claim: Annotated[list[str] | None, Argument(metavar="[ID_OR_GLOB]...", help="Default: every claim.")] = None,
    also: Annotated[list[str] | None, Option("--claim", metavar="ID_OR_GLOB", help="As the argument.")] = None,
    data: Data = None,
    db: Annotated[list[str] | None, Option(metavar="MODEL=FILE", help="One of the authors' databases.")] = None,
    card_onnx: Annotated[Path | None, Option(metavar="FILE", help="The model card's own ONNX file.")] = None,
    claims_json: Annotated[Path | None, Option(metavar="FILE", help="Write the verdicts as JSON.")] = None,
    claims_html: Annotated[Path | None, Option(metavar="FILE", help="Write the audit as one page.")] = None,
    claims_markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a summary for a CI job.")] = None,
    claims_smt: Annotated[Path | None, Option(metavar="DIR", help="Write each solver query as SMT-LIB.")] = None,
    junitxml: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML, with the verdicts.")] = None,
    fail_on: Annotated[list[str] | None, Option(metavar="VERDICT", help="Fail if a claim gets it.")] = None,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="Fail if the run differs from it.")] = None,
    baseline_update: Annotated[bool, Option("--baseline-update", help="Record this run in that file.")] = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Show every check of every claim.")] = False,
) -> None:
    """Run the claims' checks, and print a verdict for each claim."""
    repeated = {"claim": [*(claim or []), *(also or [])] or ["*"], "db": db or [], "fail-on": fail_on or []}
    single = {"data": data, "card-onnx": card_onnx, "baseline": baseline, "junitxml": junitxml}
    single |= {"claims-json": claims_json, "claims-html": claims_html, "claims-markdown": claims_markdown}
    single |= {"claims-smt": claims_smt}
    options = [f"--{name}={value}" for name, values in repeated.items() for value in values]
    options += [f"--{name}={value}" for name, value in single.items() if value]
    if baseline_update:
        options.append("--baseline-update")
    if junitxml:
        from upscale_audit.base.output.kinds import JUNIT
        from upscale_audit.base.output.write import check_output

        check_output(junitxml, JUNIT)  # The plugin would also replace a file of the user's own pytest.
    raise typer.Exit(_run_suite([*options, "--claims-detail"] if verbose else options))


def _run_suite(options: list[str]) -> int:
    """In a process of its own, which takes no settings or plugins from the user's folder and leaves nothing there."""
    command = [sys.executable, "-B", "-P", "-m", "pytest", "-q", "--tb=short", "--no-header", "-rN"]
    command += ["-c", str(resource("pytest.ini")), f"--rootdir={resource()}", f"--confcutdir={resource()}"]
    command += ["-p", "no:cacheprovider", "-p", "syrupy", *(str(resource(folder)) for folder in CLAIM_TESTS)]
    with tempfile.TemporaryDirectory(prefix="upscale-audit-") as scratch:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "HYPOTHESIS_STORAGE_DIRECTORY": scratch}
        command += [f"--basetemp={scratch}/tests", *options]
        status = subprocess.run(command, env=environment, close_fds=False).returncode  # An output may be /dev/fd/N.
    return 0 if status == 0 else 2 if status in (2, PYTEST_USAGE_ERROR) else 1


def claims(claim: Annotated[str | None, Argument(metavar="[ID]", help="Explain this claim.")] = None) -> None:
    """List the claims, or explain one. Verdicts come only from `verify`."""
    from upscale_audit.claims.rules.ledger import load_ledger

    ledger = load_ledger(resource("fixtures/claims"))
    chosen = [ledger.claims[name] for name in ledger.select([claim] if claim else [])]
    if len(chosen) > 1:
        say_table((entry.id, entry.statement) for entry in chosen)
        return
    (entry,), source = chosen, ledger.publications[chosen[0].id].source
    say(f"{entry.id}\n\n{entry.statement}\n")
    figures = [
        ("Printed", f"{name} = {text}" + (f" (margin {entry.margins[name]})" if name in entry.margins else ""))
        for name, text in entry.printed.items()
    ]
    where = [("Source", f"{source.title}: {entry.section}"), *([("Address", source.url)] if source.url else [])]
    say_table([*where, *figures, ("Check it", f"upscale-audit verify {entry.id}")])
