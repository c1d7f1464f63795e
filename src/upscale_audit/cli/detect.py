"""`detect` and `train-detector`."""

import threading
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from upscale_audit.base.console import progress
from upscale_audit.base.errors import InputError
from upscale_audit.base.extras import require_extra
from upscale_audit.base.files import data_folder
from upscale_audit.cli.common import Data, Json, MaxValue, finish, say, say_json, say_table

KEYS = ("path", "verdict", "factor", "factor_x", "factor_y", "source_size", "confidence")


def detect(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Images, videos, or folders of them.")],
    as_json: Json = False,
    output: Annotated[
        Path | None, Option("--evidence", "-o", metavar="DIR", help="Write a picture of each file's evidence here.")
    ] = None,
    max_value: MaxValue = None,
    weights: Annotated[Path | None, Option(metavar="DIR", help="A folder that train-detector made.")] = None,
) -> None:
    """Tell whether each image or video was upscaled, and from what size."""
    import cv2

    from upscale_audit.base.parallel import stream
    from upscale_audit.detection.detector import VIDEO_SUFFIXES, examine
    from upscale_audit.detection.networks import WEIGHTS, load_networks
    from upscale_audit.images.folders import expand
    from upscale_audit.images.formats import IMAGE_SUFFIXES, header_pixels
    from upscale_audit.images.white import check_max_value
    from upscale_audit.images.write import picture_paths

    cv2.setNumThreads(1)  # The files already share the cores.
    check_max_value(max_value)
    files = picture_paths(expand(paths, IMAGE_SUFFIXES | VIDEO_SUFFIXES), output, kind="evidence")
    load_networks(weights or WEIGHTS)
    drawing = threading.Lock()  # Matplotlib is not thread-safe.

    def one(path: Path) -> dict[str, Any]:
        blank = dict.fromkeys(KEYS) | {"path": str(path)}
        try:
            found = examine(path, max_value=max_value, weights=weights or WEIGHTS)
            if picture := files[path]:
                with drawing:
                    from upscale_audit.detection.picture import save_evidence

                    save_evidence(found, picture, file=path)
        except InputError as error:
            return blank | {"verdict": "error", "error": str(error)}
        return blank | {key: value for key, value in asdict(found.detection).items() if value is not None}

    results = []
    with progress("Detecting", len(files)) as advance:
        for result in stream(one, files, pixels=header_pixels):
            results.append(result)
            if as_json:
                say_json(result)
            advance(1)
    if not as_json:
        say_table([("verdict", "factor", "source", "confidence", "path"), *map(_row, results)])
    finish([result["error"] for result in results if "error" in result], "the result is partial")


def _row(result: dict[str, Any]) -> tuple[str, ...]:
    factor = source = ""
    if result["verdict"] == "upscaled":
        across, down = (f"{result[key]:.2f}×" if result[key] else "?" for key in ("factor_x", "factor_y"))
        factor = across if across == down else f"{across} wide, {down} high"
        source = "×".join(str(side or "?") for side in result["source_size"])
    confidence = f"{result['confidence']:.3f}" if result["verdict"] in ("upscaled", "native") else ""
    return result["verdict"], factor, source, confidence, result["path"]


def train_detector(
    photos: Annotated[list[Path], Argument(metavar="PHOTO_DIR...", help="Photographs that were never upscaled.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")],
    upscaler: Annotated[
        list[str] | None, Option(metavar="NAME_OR_FILE", help="A learned 2×, 3× or 4× upscaler; may be repeated.")
    ] = None,
    look_only: Annotated[
        list[str] | None,
        Option(metavar="NAME_OR_FILE", help="One to know by its look and its fingerprint."),
    ] = None,
    pictures: Annotated[int, Option(min=200, help="How many training pictures to make.")] = 24_000,
    epochs: Annotated[int, Option(min=1)] = 20,
    start: Annotated[Path | None, Option(metavar="DIR", help="Weights to go on from; default: none.")] = None,
    data: Data = None,
) -> None:
    """Train the detector's weights again. Run it again to carry on."""
    require_extra("torch", "Training")
    from upscale_audit.training.detector.learned import load_teacher
    from upscale_audit.training.detector.run import train_detector

    periodic, others = (
        [load_teacher(name, data_folder(data)) for name in each or []] for each in (upscaler, look_only)
    )
    train_detector(photos, output, periodic, others, pictures=pictures, epochs=epochs, start=start)
    say(f"Done. Use it with: upscale-audit detect --weights {output} PATH")
