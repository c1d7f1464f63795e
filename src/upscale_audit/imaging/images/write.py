"""Names and writes our images, so that none takes the place of another input's."""

import io
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath

from PIL import Image, PngImagePlugin

from upscale_audit.base.console import warn
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import fingerprint
from upscale_audit.base.output import (
    EVIDENCE_PLOT,
    MAX_NAME_BYTES,
    OVERLAY,
    Kind,
    below_common_folder,
    check_folder,
    name_key,
    png_notes,
    shortened,
    write_bytes,
)

KINDS = {"mask": OVERLAY, "evidence": EVIDENCE_PLOT}
INPUT_KEY = "upscale-audit input"


def save_png(picture: Image.Image, path: Path, kind: Kind, notes: dict[str, str], *, compress_level: int = 6) -> None:
    chunks, content = PngImagePlugin.PngInfo(), io.BytesIO()
    for key, text in notes.items():
        chunks.add_text(key, text)
    picture.save(content, "PNG", pnginfo=chunks, compress_level=compress_level)
    write_bytes(path, kind, content.getvalue())


def save_picture(picture: Image.Image, path: Path, *, kind: str, source: Path | None = None) -> None:
    """`source` is the input that it shows, so that a later run on another input keeps this image."""
    notes = {"Software": f"upscale-audit {kind}"}
    if source:
        notes[INPUT_KEY] = _tag(source)
    save_png(picture, path, KINDS[kind], notes, compress_level=3)


def picture_paths(sources: Sequence[Path], folder: Path | None, *, kind: str) -> dict[Path, Path | None]:
    """Each input's NAME.KIND.png in `folder`. Where that is taken or too long, NAME gains a tag of the input."""
    if folder is None:
        return dict.fromkeys(sources)
    if folder.is_file():
        raise InputError(f"{folder}: is a file; -o takes a folder")
    check_folder(folder)
    taken = {name_key(source) for source in sources}
    paths: dict[Path, Path | None] = {}
    for source, name in zip(sources, _short_names(sources), strict=True):
        path = folder / f"{name}.{kind}.png"
        if (
            len(os.fsencode(path.name)) > MAX_NAME_BYTES
            or name_key(path) in taken
            or _shows_another(path, kind, source)
        ):
            ending = f"-{_tag(source)}.{kind}.png"
            path = path.with_name(shortened(name.name, MAX_NAME_BYTES - len(ending)) + ending)
            warn(f"{source}: is shown in {path}, since the usual name is taken or too long.")
        taken.add(name_key(path))
        paths[source] = path
    return paths


def _short_names(sources: Sequence[Path]) -> list[PurePath]:
    """Each keeps the folders, and the extension, that tell it from the others. A DICOM UID's last number is none."""
    names = below_common_folder([Path(os.path.normpath(path.absolute())) for path in sources])
    stems = [name if name.suffix[1:].isdigit() else name.with_suffix("") for name in names]
    counts = Counter(str(stem).casefold() for stem in stems)
    return [stem if counts[str(stem).casefold()] == 1 else name for name, stem in zip(names, stems, strict=True)]


def _tag(source: Path) -> str:
    """It stands for the input's path, which an image that people share must not give away."""
    return fingerprint(ascii(os.path.realpath(source)))[:12]


def _shows_another(path: Path, kind: str, source: Path) -> bool:
    if not KINDS[kind].describes(path):
        return False
    with path.open("rb") as file:
        return png_notes(file).get(INPUT_KEY) not in (None, _tag(source))
