"""The `check` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from upscale_audit.base.console import warn
from upscale_audit.base.output import Kind, check_outputs, page, write_text
from upscale_audit.cli.common import say, say_json

if TYPE_CHECKING:
    from upscale_audit.papers.review.papers import Review

CHECK_PAGE = Kind("check page", page("check"))


def check(
    papers: Annotated[list[Path], Argument(metavar="PAPER", help="PDF, LaTeX, Markdown or text files, or folders.")],
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each paper, with its tables.")] = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page that shows each finding in the paper.")
    ] = None,
) -> None:
    """Find where a paper's numbers contradict each other. Exits with 1 if it has a finding."""
    from upscale_audit.base.pages import render
    from upscale_audit.papers.review.folders import papers_in
    from upscale_audit.papers.review.papers import review_papers

    paths = papers_in(papers)
    check_outputs([(html, CHECK_PAGE)], besides=paths)
    reviews = []
    for review in review_papers(paths, with_crops=html is not None):
        reviews.append(review)
        if review.error:
            warn(f"error: {review.error}")
        if as_json:
            say_json(review.as_json())
        elif not review.error:
            _say_review(review)
    if html:
        largest_first = sorted(reviews, key=lambda review: review.largest_error, reverse=True)
        write_text(html, CHECK_PAGE, render("papers/review/page.html", reviews=largest_first))
    if any(review.error for review in reviews):
        raise Exit(2)
    if any(review.slips for review in reviews):
        raise Exit(1)


def _say_review(review: "Review") -> None:
    say(f"{review.path}: {review.headline}")
    for slip in review.slips:
        say(f"  {slip.text}")
    say(f"  {review.extent}")
    for note in review.set_aside:
        say(f"  Not compared: {note}")
    for note in review.unread:
        say(f"  Not read: {note}.")
