"""Reconstructs a folder, resumably, with a record beside the output."""

import dataclasses
import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image, PngImagePlugin

from upscale_audit.base.console import progress
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import sha256
from upscale_audit.base.output import (
    HEAD,
    PNG_SIGNATURE,
    RECONSTRUCTION,
    SOURCE_KEY,
    Kind,
    check_folder,
    check_output,
    json_object,
    recorded_original,
    write_text,
)
from upscale_audit.imaging.images.data_range import Ranges
from upscale_audit.imaging.images.folders import find_files, find_inputs, image_id, listing
from upscale_audit.imaging.images.range_check import RangeCheck
from upscale_audit.imaging.images.read import Pixels, read_grey
from upscale_audit.imaging.images.write import save_png
from upscale_audit.imaging.upscalers.pipeline import Pipeline

RECORD = "reconstruction.json"
RECORD_KIND = Kind("record of a reconstruction", json_object("model", "reduce", "filter", "tta"))
PNG_END = b"IEND\xaeB`\x82"
UNRECORDED = {"resize_back": "lanczos"}  # what 0.1.0 always did, and so did not record


def _is_cut_before_its_pixels(file: BinaryIO) -> bool:
    """Recognise a PNG truncated before its pixels. It may lack our marker, but has no image to lose."""
    head = file.read(HEAD)
    return len(head) < HEAD and PNG_SIGNATURE.startswith(head[: len(PNG_SIGNATURE)]) and b"IDAT" not in head


TARGET = Kind(RECONSTRUCTION.name, lambda file: _is_cut_before_its_pixels(file) or RECONSTRUCTION.recognises(file))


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


def is_whole(target: Path) -> bool:
    """Return whether the PNG exists, and every chunk matches its checksum."""
    try:
        with target.open("rb") as file:
            PngImagePlugin.PngImageFile(file).verify()
            file.seek(-len(PNG_END), os.SEEK_END)
            return file.read() == PNG_END
    except (OSError, SyntaxError, ValueError, IndexError):
        return False


def reconstruct(
    originals: Path,
    output: Path,
    pipeline: Pipeline,
    *,
    only: Sequence[Path] | None = None,
    max_value: float | None = None,
    replace: bool = False,
    show_progress: bool = False,
) -> Reconstructed:
    """Reconstruct the images under `originals`, or `only` some. `replace` redoes those whose originals changed."""
    outputs = {pipeline.resize_back: output}
    return reconstruct_each_way(
        originals, outputs, pipeline, only=only, max_value=max_value, replace=replace, show_progress=show_progress
    )


def reconstruct_each_way(
    originals: Path,
    outputs: Mapping[str, Path],
    pipeline: Pipeline,
    *,
    only: Sequence[Path] | None = None,
    max_value: float | None = None,
    replace: bool = False,
    show_progress: bool = False,
) -> Reconstructed:
    """As `reconstruct`, with a folder for each way of resizing back. Each image passes through the network once."""
    sources = _sources(originals, outputs.values(), only)
    records = {way: dataclasses.replace(pipeline, resize_back=way).record | {"max_value": max_value} for way in outputs}
    begun = {way for way, output in outputs.items() if _check_folder(output, records[way])}
    result = Reconstructed()
    todo = _plan(sources, originals, outputs, result, replace=replace)

    range_check = RangeCheck(sources, Ranges(max_value))
    with progress(f"Reconstructing with {pipeline.upscaler.name}", len(todo), show=show_progress) as advance:
        for source, ways in todo.items():
            try:
                image, checksum = _read(source, max_value, range_check)
                restored = pipeline.each_way(image, ways, advance)
            except InputError as error:
                result.problems.append(str(error))
                advance(1)
                continue
            for way, pixels in restored.items():
                output = outputs[way]
                # Written with the first image, so that a run that made nothing does not lock the settings.
                if way not in begun and not _check_folder(output, records[way]):
                    write_text(output / RECORD, RECORD_KIND, json.dumps(records[way], indent=2) + "\n")
                begun.add(way)
                save_png(Image.fromarray(pixels), target_of(source, originals, output), TARGET, {SOURCE_KEY: checksum})
                result.made += 1
    return result


def _plan(
    sources: list[Path], originals: Path, outputs: Mapping[str, Path], result: Reconstructed, *, replace: bool
) -> dict[Path, list[str]]:
    """Return each original that needs work, with the ways of resizing back that it lacks."""
    todo: dict[Path, list[str]] = {source: [] for source in sources}
    for way, output in outputs.items():
        missing, changed = _what_is_left(sources, originals, output, result)
        if changed and not replace:
            heading = f"{output}: holds reconstructions of other files under these originals' names"
            advice = "Nothing was made. Choose another folder, or run `reconstruct` with --replace to make them again."
            raise InputError(f"{listing(heading, changed)}\n{advice}")
        for source in missing + changed:
            todo[source].append(way)
    return {source: ways for source, ways in todo.items() if ways}


def _what_is_left(
    sources: list[Path], originals: Path, output: Path, result: Reconstructed
) -> tuple[list[Path], list[Path]]:
    """Return the originals with no complete reconstruction, and the changed ones. Count the rest in `result`."""
    missing, changed = [], []
    for source in sources:
        target = target_of(source, originals, output)
        try:
            if not is_whole(target):
                check_output(target, TARGET)
                missing.append(source)
            elif (recorded := recorded_original(target)) is None:
                result.problems.append(f"{target}: was not made by reconstruct, and is left as it is")
            elif recorded == sha256(source):
                result.kept += 1
            else:
                changed.append(source)
        except (InputError, OSError) as error:
            result.problems.append(str(error))
    return missing, changed


def _sources(originals: Path, outputs: Iterable[Path], only: Sequence[Path] | None) -> list[Path]:
    sources = find_inputs(originals, originals=True) if only is None else list(only)
    for output in outputs:
        if originals.resolve().is_relative_to(output.resolve()):
            raise InputError(f"{output}: holds the originals; choose another folder")
        sources = [path for path in sources if not path.resolve().is_relative_to(output.resolve())]
    if not sources:
        raise InputError(f"{originals}: holds no images")
    names = Counter(image_id(path, originals).casefold() for path in sources)
    if clashes := [str(path) for path in sources if names[image_id(path, originals).casefold()] > 1]:
        raise InputError(f"{' and '.join(clashes)}: would share one output name; rename one")
    return sources


def _check_folder(output: Path, record: dict[str, object]) -> bool:
    """Refuse a folder of other images, or of other settings. Returns whether it holds any reconstruction."""
    check_folder(output)
    if not output.exists() or not find_files(output):
        check_output(output / RECORD, RECORD_KIND)
        return False
    if (earlier := read_record(output)) is None:
        raise InputError(f"{output}: already holds other images; choose another folder")
    if changed := [key for key in record if earlier.get(key) != record[key] and key != "steps"]:
        raise InputError(f"{output}: was made with another {', '.join(changed)} (see {RECORD}); choose another folder")
    return True


def _read(source: Path, max_value: float | None, range_check: RangeCheck) -> tuple[Pixels, str]:
    """Return the original in 8 bits, and its file's checksum."""
    try:
        content = source.read_bytes()  # Once, so that the checksum is of the bytes that we decode.
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    grey = read_grey(source, max_value=max_value, content=content, check_range=False)
    range_check.check(source, grey.usage)
    return grey.eight_bit(), hashlib.sha256(content).hexdigest()
