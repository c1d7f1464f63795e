"""The commands `detect` and `train-detector`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from upscale_audit.base.console import warn
from upscale_audit.base.extras import require_extra
from upscale_audit.base.files import data_folder
from upscale_audit.cli.common import Data, Json, MaxValue, finish, say, say_json, say_table


class Verdict(StrEnum):
    upscaled = "upscaled"
    mixed = "mixed"
    undetermined = "undetermined"
    native = "native"


def detect(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Images, videos, folders, or - for a pipe.")],
    fail_on: Annotated[
        list[Verdict] | None,
        Option(help="Exit with 1 if a file, or a shot of a video, has this verdict; may be repeated."),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Classify a few frames of each video, not every shot.")] = False,
    as_json: Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write a row for each file, for a spreadsheet.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a contact sheet, with videos' timelines.")] = None,
    output: Annotated[
        Path | None, Option("--evidence", "-o", metavar="DIR", help="Write a plot of each file's evidence here.")
    ] = None,
    max_value: MaxValue = None,
    weights: Annotated[Path | None, Option(metavar="DIR", help="A folder that train-detector made.")] = None,
) -> None:
    """Detect whether each image or video was upscaled, and from what size."""
    require_extra("images", "Detecting")
    from upscale_audit.base.output import check_outputs, write_text
    from upscale_audit.imaging.detection import tables
    from upscale_audit.imaging.detection.examine import examine_files
    from upscale_audit.imaging.detection.files import find_images_and_videos
    from upscale_audit.imaging.detection.plots import SHEET, Sheet
    from upscale_audit.imaging.images.data_range import check_max_value
    from upscale_audit.imaging.images.folders import listing
    from upscale_audit.imaging.images.write import picture_paths

    check_max_value(max_value)
    files = picture_paths(find_images_and_videos(paths), output, kind="evidence")
    check_outputs([(csv, tables.CSV_TABLE), (html, SHEET)], besides=[output, *files.values()])

    answers, sheet = [], Sheet()
    for answer, images in examine_files(files, max_value, weights, quick=quick, for_sheet=bool(html)):
        answers.append(answer)
        if images:
            sheet.add(answer, images)
        if as_json:
            say_json(tables.as_json(answer))
    if as_json:
        warn(tables.totals(answers))
    else:
        say_table([tables.HEADINGS, *(row for answer in answers for row in tables.as_rows(answer))])
        say(f"\n{tables.totals(answers)}")
    if csv:
        write_text(csv, tables.CSV_TABLE, tables.as_csv(answers))
    if html:
        write_text(html, SHEET, sheet.html(answers))

    caught = tables.caught(answers, fail_on or [])
    if caught:
        warn(listing("Caught by --fail-on", caught))
    finish([answer.error for answer in answers if answer.error], "the result is partial")
    if caught:
        raise Exit(1)


def train_detector(
    photos: Annotated[list[Path], Argument(metavar="PHOTO_DIR", help="Photographs that were never upscaled.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")],
    upscaler: Annotated[
        list[str] | None, Option(metavar="NAME_OR_FILE", help="A learned 2×, 3× or 4× upscaler; may be repeated.")
    ] = None,
    look_only: Annotated[
        list[str] | None,
        Option(metavar="NAME_OR_FILE", help="An upscaler to recognise by texture and fingerprint."),
    ] = None,
    images: Annotated[int, Option("--pictures", min=200, help="How many training images to make.")] = 12_000,
    passes: Annotated[int, Option(min=1, help="Epochs of the phase network.")] = 1,
    epochs: Annotated[int, Option(min=1, help="Epochs of the classifier.")] = 14,
    data: Data = None,
) -> None:
    """Train new weights for the detector. Rerun the command to resume."""
    from upscale_audit.base.parallel import cores
    from upscale_audit.base.workers import worker_processes

    with worker_processes(cores()):  # first, since PyTorch and a GPU's driver do not survive a fork
        for extra in ("images", "video", "torch"):
            require_extra(extra, "Training")
        from upscale_audit.imaging.training.detector.run import train_detector
        from upscale_audit.imaging.training.detector.upscalers import load_network

        upscalers = [load_network(name, data_folder(data)) for name in upscaler or []]
        faint_upscalers = [load_network(name, data_folder(data)) for name in look_only or []]
        train_detector(photos, output, upscalers, faint_upscalers, images=images, epochs=epochs, passes=passes)
    say(f"Done. Use it with: upscale-audit detect --weights {output} PATH")
