"""Reconstructs a folder, resumably, with a record beside the output."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image, PngImagePlugin

from upscale_audit.console import progress
from upscale_audit.errors import InputError
from upscale_audit.files import replacing, sha256
from upscale_audit.images.folders import find_files, image_id
from upscale_audit.images.read import read_grey
from upscale_audit.upscalers.pipeline import Pipeline

RECORD = "reconstruction.json"
SOURCE_KEY = "upscale-audit source"  # in each PNG, so that a picture and its provenance are written in one step
UNRECORDED = {"resize_back": "lanczos"}  # what 0.1.0 always did, and so did not record


@dataclass
class Reconstructed:
    made: int = 0
    kept: int = 0
    problems: list[str] = field(default_factory=list)


def read_record(folder: Path) -> dict[str, Any] | None:
    if not (path := folder / RECORD).exists():
        return None
    try:
        return UNRECORDED | dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: is damaged ({error})") from None


def target_of(source: Path, originals: Path, output: Path) -> Path:
    return output / f"{image_id(source, originals)}.png"


def reconstruct(
    originals: Path,
    output: Path,
    pipeline: Pipeline,
    *,
    only: Sequence[Path] | None = None,
    max_value: float | None = None,
    show_progress: bool = False,
) -> Reconstructed:
    """Every image under `originals`, or `only` some of them."""
    if originals.resolve().is_relative_to(output.resolve()):
        raise InputError(f"{output}: holds the originals; choose another folder")
    found = find_files(originals) if only is None else only
    sources = [path for path in found if not path.resolve().is_relative_to(output.resolve())]
    if not sources:
        raise InputError(f"{originals}: holds no images")
    names = Counter(image_id(path, originals).casefold() for path in sources)
    if clashes := [str(path) for path in sources if names[image_id(path, originals).casefold()] > 1]:
        raise InputError(f"{' and '.join(clashes)}: would share one output name; rename one")
    _claim_folder(output, pipeline.record | {"max_value": max_value})

    result, todo = Reconstructed(), []
    for source in sources:
        target = target_of(source, originals, output)
        try:
            if _is_current(target, source):
                result.kept += 1
            else:
                todo.append((source, target))
        except (InputError, OSError) as error:
            result.problems.append(str(error))
    with progress(f"Reconstructing with {pipeline.upscaler.name}", len(todo), show=show_progress) as advance:
        for source, target in todo:
            try:
                _make(source, target, pipeline, max_value, advance)
                result.made += 1
            except InputError as error:
                result.problems.append(str(error))
                advance(1)
    return result


def _claim_folder(output: Path, record: dict[str, object]) -> None:
    if (earlier := read_record(output)) is None:
        if output.exists() and find_files(output):
            raise InputError(f"{output}: already holds other images; choose another folder")
        with replacing(output / RECORD) as draft:
            draft.write_text(json.dumps(record, indent=2) + "\n")
    elif changed := [key for key in record if earlier.get(key) != record[key] and key != "steps"]:
        raise InputError(f"{output}: was made with another {', '.join(changed)} (see {RECORD}); choose another folder")


def _is_current(target: Path, source: Path) -> bool:
    checksum = sha256(source)
    if not target.exists():
        return False
    with Image.open(target) as image:
        if SOURCE_KEY not in image.info:
            raise InputError(f"{target}: was not made by reconstruct, and is left as it is")
        return bool(image.info[SOURCE_KEY] == checksum)


def _make(
    source: Path, target: Path, pipeline: Pipeline, max_value: float | None, advance: Callable[[float], None]
) -> None:
    notes = PngImagePlugin.PngInfo()
    notes.add_text(SOURCE_KEY, sha256(source))
    restored = pipeline(read_grey(source, max_value=max_value).eight_bit(), advance)
    with replacing(target) as draft:
        Image.fromarray(restored).save(draft, pnginfo=notes)
