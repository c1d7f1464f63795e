"""Writes our pictures without overwriting anyone else's."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from PIL import Image, PngImagePlugin

from upscale_audit.errors import InputError
from upscale_audit.files import check_replaceable, replacing
from upscale_audit.images.folders import IMAGE_SUFFIXES, expand


def save_picture(picture: Image.Image, path: Path, *, kind: str) -> None:
    mark = f"upscale-audit {kind}"
    check_replaceable(path, mark.encode())
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", mark)
    with replacing(path) as draft:
        picture.save(draft, "PNG", pnginfo=notes, compress_level=3)


def inputs_and_pictures(
    paths: Sequence[Path], folder: Path | None, *, kind: str, suffixes: Collection[str] = IMAGE_SUFFIXES
) -> dict[Path, Path | None]:
    """Each input file, with its NAME.KIND.png in `folder`. A name keeps what tells it from the others."""
    # Our pictures from an earlier run may lie inside an input folder.
    sources = [path for path in expand(paths, suffixes) if path in paths or not path.name.endswith(f".{kind}.png")]
    if not sources:
        raise InputError(f"{paths[0]}: holds only pictures that this command made")
    if folder is None:
        return dict.fromkeys(sources)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; -o takes a folder")
    whole = [Path(os.path.normpath(path.absolute())) for path in sources]
    shared = os.path.commonpath([path.parent for path in whole])
    names = [path.relative_to(shared) for path in whole]
    stems = Counter(str(name.with_suffix("")).casefold() for name in names)
    short = [name if stems[str(name.with_suffix("")).casefold()] > 1 else name.with_suffix("") for name in names]
    return {source: folder / f"{name}.{kind}.png" for source, name in zip(sources, short, strict=True)}
