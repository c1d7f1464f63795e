"""`measure`: download, reconstruct and verify."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from upscale_audit.base.console import warn
from upscale_audit.base.extras import require_extra
from upscale_audit.base.files import data_folder
from upscale_audit.cli.common import Data, finish, say, say_table
from upscale_audit.cli.models import announce
from upscale_audit.cli.suite import parse_options, run_suite
from upscale_audit.images.models import TITLES, WEIGHT_FILES

if TYPE_CHECKING:
    from upscale_audit.upscalers.plan import Plan

# What the docs' findings rest on.
SAMPLE_MODELS, SAMPLE_XRAYS = ("standard", "digital-art"), 32
EXTRAS = {".param": "ncnn", ".pth": "spandrel"}


def measure(
    data: Data = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="NAME",
            help="standard, swinir, high-fidelity or digital-art; repeat it for more. "
            "Default: standard and digital-art.",
        ),
    ] = None,
    images: Annotated[int, Option(min=1, metavar="N", help="Reconstruct the first N sample X-rays.")] = SAMPLE_XRAYS,
    dry_run: Annotated[bool, Option("--dry-run", help="State the size and the time, and stop.")] = False,
) -> None:
    """Download the sample data, reconstruct it, and verify. Run it again to carry on."""
    from upscale_audit.upscalers.downloads.catalogue import load_catalogue
    from upscale_audit.upscalers.plan import make_plan

    folder = data_folder(data)
    plan = make_plan(load_catalogue(), folder, models or SAMPLE_MODELS, images)
    _state(plan, folder)
    if dry_run:
        return
    for job in plan.jobs:  # Before anything is downloaded for a model that could not run.
        if extra := EXTRAS.get(Path(WEIGHT_FILES[job.model]).suffix):
            require_extra(extra, TITLES[job.model])
    _download(plan, folder)
    _reconstruct(plan, folder)
    raise Exit(run_suite(parse_options([f"--data={folder}"])))


def _state(plan: "Plan", folder: Path) -> None:
    missing = {name: entry.bytes_left(folder) for name, entry in plan.downloads.items() if entry.missing(folder)}
    say(f"The data folder is {folder}")
    say(f"To download: {_total(list(missing.values()), _size)}")
    say_table(((name, _total([size], _size)) for name, size in missing.items()), indent="  ")
    say(f"To reconstruct, on one core: {_total([job.seconds for job in plan.jobs], _time)}")
    rows = [(job.output.relative_to(folder), f"{job.left} to make", _total([job.seconds], _time)) for job in plan.jobs]
    say_table(rows, indent="  ")
    for output in plan.left_alone:
        say(f"{output.relative_to(folder)}: is left as it is, having no record of these settings")
    say("Then verify, in a few minutes. You can stop at any time: the same command carries on.\n")


def _total(amounts: Sequence[float | None], show: Callable[[float], str]) -> str:
    known = [amount for amount in amounts if amount is not None]
    if not amounts:
        return "nothing"
    if not known:
        return "not known"
    return show(sum(known)) + (", and more that is not known" if None in amounts else "")


def _size(size: float) -> str:
    return f"{max(1, round(size / 1e6))} MB"


def _time(seconds: float) -> str:
    return f"about {math.ceil(seconds / 60)} min"


def _download(plan: "Plan", folder: Path) -> None:
    from upscale_audit.upscalers.downloads.fetch import fetch

    problems = []
    for name, entry in plan.downloads.items():
        if entry.missing(folder):
            announce(name, entry)
        problems += fetch(name, entry, folder)  # It also checks the files that are already there.
    finish(problems, "nothing was reconstructed; the same command fetches only what is missing")


def _reconstruct(plan: "Plan", folder: Path) -> None:
    from upscale_audit.upscalers.pipeline import load_upscaler
    from upscale_audit.upscalers.reconstruct import reconstruct

    # All are loaded first, so that a file that cannot run is not found an hour in.
    upscalers = {model: load_upscaler(model, folder) for model in {job.model for job in plan.jobs}}
    for job in plan.jobs:
        pipeline = job.pipeline(upscalers[job.model])
        done = reconstruct(job.originals, job.output, pipeline, only=job.sources, show_progress=True)
        warn(f"{job.output}: {done.made:,} images made, {done.kept:,} already there.")
        finish(done.problems, "nothing was verified")
