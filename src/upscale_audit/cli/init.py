"""`init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from upscale_audit.cli.common import say


def init(
    paper: Annotated[Path, Argument(metavar="PAPER", help="A PDF, LaTeX, Markdown or text file.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the new audit.")],
    model: Annotated[Path | None, Option(metavar="FILE.onnx", help="Treat PAPER as this model's card.")] = None,
) -> None:
    """Draft a pytest audit of a paper or a model card."""
    from upscale_audit.cards.drafting import draft_card
    from upscale_audit.papers.audit.drafting.project import draft_project

    project = draft_card(paper, model, output) if model else draft_project(paper, output)
    drafts = sum(claim.draft and not claim.inferred for claim in project.claims)
    say(f"Drafted {project.ledger}. Claims: {len(project.claims):,}. Without a check: {drafts:,}.")
    command = ["pytest", str(output)]
    if not project.holds_paper:
        say("The paper is outside the project, so the ledger does not name it. Pass it to each run, as below.")
        command.append(f"--claims-source={project.name}={paper}")
    if model:
        say(f"Next: fill in {output / 'check_card.py'}, and run: {shlex.join(command)}")
    else:
        say(f"Next: {shlex.join([*command, '--claims-html=audit.html'])}")
