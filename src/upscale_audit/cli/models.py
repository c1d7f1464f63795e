"""`reconstruct`, `download` and `train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from upscale_audit.base.console import warn
from upscale_audit.base.errors import InputError
from upscale_audit.base.extras import require_extra
from upscale_audit.base.files import data_folder
from upscale_audit.cli.common import Data, MaxValue, finish, say, say_table

if TYPE_CHECKING:
    from upscale_audit.imaging.upscalers.downloads.catalogue import Entry

ASK_ABOVE_BYTES = 10**9


def reconstruct(
    gt_dir: Annotated[Path, Argument(metavar="GT_DIR", help="The original images.")],
    out_dir: Annotated[Path, Argument(metavar="OUT_DIR", help="Where to write the reconstructions.")],
    model: Annotated[
        str,
        Option(
            metavar="NAME_OR_FILE",
            help="standard, swinir, high-fidelity or digital-art; an ncnn, ONNX or PyTorch file; "
            "or nearest, area, bilinear, bicubic or lanczos.",
        ),
    ],
    reduce: Annotated[int, Option(min=1, max=16, help="Reduce by this factor first.")] = 2,
    kernel: Annotated[str, Option("--filter", help="The kernel used to reduce.")] = "bicubic",
    tta: Annotated[bool, Option("--tta", help="Average 8 flips and rotations; 8 times as slow.")] = False,
    resize_back: Annotated[
        Literal["lanczos", "upscayl"],
        Option(help="How to resize a network's output to the original size. upscayl: Mitchell in linear light."),
    ] = "lanczos",
    data: Data = None,
    max_value: MaxValue = None,
    replace: Annotated[bool, Option("--replace", help="Make an image again if its original has changed.")] = False,
) -> None:
    """Reduce each image, upscale it, and resize it back. Run it again to resume."""
    require_extra("images", "Reconstructing")
    from upscale_audit.imaging.images.data_range import check_max_value
    from upscale_audit.imaging.upscalers.pipeline import Pipeline, load_upscaler
    from upscale_audit.imaging.upscalers.reconstruct import RECORD, reconstruct

    check_max_value(max_value)
    pipeline = Pipeline(load_upscaler(model, data_folder(data)), reduce, kernel, tta, resize_back)
    if network := pipeline.upscaler.network:
        warn(f"Running {pipeline.upscaler.name} on: {network.device}")
    done = reconstruct(gt_dir, out_dir, pipeline, max_value=max_value, replace=replace, show_progress=True)
    steps = f" The steps are in {RECORD}." if done.made or done.kept else ""
    say(f"{out_dir}: {done.made:,} images made, {done.kept:,} already there.{steps}")
    finish(done.problems, "the folder is partial")


def download(
    names: Annotated[list[str] | None, Argument(metavar="NAME", help="Default: list the available names.")] = None,
    data: Data = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before more than 1 GB.")] = False,
) -> None:
    """Download data sets and weights into the data folder."""
    from upscale_audit.imaging.upscalers.downloads.catalogue import load_catalogue
    from upscale_audit.imaging.upscalers.downloads.fetch import fetch

    catalogue, folder = load_catalogue(), data_folder(data)
    if not names:
        say_table((name, entry.size, entry.about) for name, entry in catalogue.items())
        say(f"\nThe data folder is {folder}")
        return
    if unknown := [name for name in names if name not in catalogue]:
        raise InputError(f"{unknown[0]}: is not one of {', '.join(catalogue)}")
    for name in names:
        announce(name, catalogue[name])
    if not yes and sum(catalogue[name].bytes or 0 for name in names) > ASK_ABOVE_BYTES:
        typer.confirm("Download that much?", abort=True, err=True)
    problems = []
    for name in names:
        failed = fetch(name, catalogue[name], folder)
        say(f"{name}: is incomplete" if failed else f"{name}: is in {folder}")
        problems += failed
        if not failed:
            say_sources(catalogue[name], folder)
    finish(problems, "the download is partial; the same command fetches only what is missing")


def announce(name: str, entry: "Entry") -> None:
    warn(f"{name}: {entry.about}\n  Size: {entry.size}\n  Terms: {entry.terms}")


def say_sources(entry: "Entry", folder: Path) -> None:
    """Prints the commit and the checksums of a model that came from Hugging Face."""
    from upscale_audit.imaging.upscalers.downloads.hub import read_source

    for file in entry.files:
        if source := read_source(folder / file.path):
            say(f"  {source.repository} at commit {source.commit}")
            say_table(((name, f"SHA-256 {checksum}") for name, checksum in source.sha256.items()), indent="  ")


def train(
    photos: Annotated[Path, Argument(metavar="PHOTO_DIR", help="Photographs that were never upscaled.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where to write the model.")],
    task: Annotated[
        Literal["factor", "binary"], Option(help="Tell 2×, 3× and 4× apart, or upscaled from native.")
    ] = "factor",
    reading: Annotated[Literal["whole", "crop"], Option(help="Resample each image, or each crop alone.")] = "whole",
    seed: Annotated[int, Option(min=0)] = 0,
    epochs: Annotated[int, Option(min=1)] = 22,
    schedule: Annotated[Literal["cosine", "constant"], Option(help="The learning-rate schedule.")] = "cosine",
) -> None:
    """Train the model card's network, and export it to ONNX."""
    require_extra("images", "Training")
    require_extra("torch", "Training")
    from upscale_audit.imaging.training.card import Recipe, train
    from upscale_audit.imaging.training.patches import Reading, Task

    recipe = Recipe(Task(task), Reading(reading), seed, epochs, schedule=schedule)
    trained = train(photos, output, recipe, show_progress=True)
    say(f"{trained.onnx}: {trained.validation_accuracy:.4f} on the validation photographs.")
    finish(trained.skipped, "it was trained on the others")
