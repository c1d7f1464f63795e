"""`init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from upscale_audit.cli.common import say


def init(
    paper: Annotated[Path, Argument(metavar="PAPER", help="A PDF, LaTeX, Markdown or text file.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The new project's folder.")],
) -> None:
    """Draft an audit of any paper: a claim for each table and each sentence that states a result."""
    from upscale_audit.claims.drafting.project import draft_project

    drafted = draft_project(paper, output)
    tables = sum(bool(claim.table) for claim in drafted.claims)
    say(f"Drafted {drafted.ledger}. Sentences: {len(drafted.claims) - tables:,}. Tables: {tables:,}.")
    if not drafted.names_paper:
        say("The paper lies outside the project, so only this machine knows where. Elsewhere, give --claims-source.")
    say(f"Next: cd {shlex.quote(str(output))} && pytest --claims-html=audit.html")
