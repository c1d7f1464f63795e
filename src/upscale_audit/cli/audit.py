"""`verify` and `claims`."""

from typing import Annotated

import typer
from typer import Argument

from upscale_audit.cli.common import say, say_table
from upscale_audit.cli.suite import parse_options, run_suite
from upscale_audit.resources import resource


def verify(context: typer.Context) -> None:
    """Check the bundled claims and print their verdicts."""
    options = parse_options(context.args, verify.__doc__)
    if options.junitxml:
        from upscale_audit.base.output import JUNIT, check_output

        check_output(options.junitxml, JUNIT)  # The plugin would also replace a file of the user's own pytest.
    raise typer.Exit(run_suite(options))


def claims(claim: Annotated[str | None, Argument(metavar="ID", help="Show this claim in detail.")] = None) -> None:
    """List the bundled claims, or show one. Run `verify` for their verdicts."""
    from upscale_audit.claims.rules.ledger import load_ledger

    ledger = load_ledger(resource("fixtures/claims"))
    chosen = [ledger.claims[name] for name in ledger.select([claim] if claim else [])]
    if len(chosen) > 1:
        say_table((entry.id, entry.statement) for entry in chosen)
        return
    (entry,) = chosen
    source = ledger.publications[entry.id].source
    rows = [("Source", f"{source.title}: {entry.section}")]
    if source.url:
        rows.append(("URL", source.url))
    for name, text in entry.figures.items():
        margin = f" (margin {entry.margins[name]})" if name in entry.margins else ""
        rows.append(("Printed", f"{name} = {text}{margin}"))
    rows += [("Arithmetic", expression) for expression in entry.arithmetic]
    rows.append(("Check it", f"upscale-audit verify {entry.id}"))
    say(f"{entry.id}\n\n{entry.statement}\n")
    say_table(rows)
