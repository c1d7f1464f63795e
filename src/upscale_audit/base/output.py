"""Writes the files that users name. A write is atomic, and replaces only an earlier output of the same kind.

An earlier output is recognised by its content, never by its name. A new kind takes one line, such as
`Kind("table", starts_with("name,value\\n"))`. Call `check_outputs` before the work, and `write_text` after it.
"""

import hashlib
import json
import os
import re
import stat
import struct
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath
from typing import BinaryIO, TypeAlias

from upscale_audit.base.console import plain
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import replacing

Recogniser: TypeAlias = Callable[[BinaryIO], bool]

HEAD = 4096  # bytes that hold the opening of any of our text files
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
XML_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>'
JUNIT_OPENING = f"{XML_DECLARATION}<!-- upscale-audit -->"
CHECKSUM = "checksum ................"  # where `sealed` writes it
SOURCE_KEY = "upscale-audit source"  # in a reconstruction: the SHA-256 of its original's file


@dataclass(frozen=True)
class Kind:
    name: str  # completes "is not an earlier ... of ours"
    recogniser: Recogniser

    def recognises(self, file: BinaryIO) -> bool:
        file.seek(0)
        return self.recogniser(file)

    def describes(self, path: Path) -> bool:
        """Return whether `path` is a readable file of this kind."""
        try:
            if not path.is_file():  # Opening a pipe would wait for its writer.
                return False
            with path.open("rb") as file:
                return self.recognises(file)
        except OSError:
            return False


def opens_with(pattern: str) -> Recogniser:
    """Match a regular expression against the file's first bytes, with CRLF read as LF."""
    return lambda file: bool(re.match(pattern.encode(), file.read(HEAD).replace(b"\r\n", b"\n"), re.DOTALL))


def starts_with(text: str) -> Recogniser:
    return opens_with(re.escape(text))


def json_object(*keys: str) -> Recogniser:
    """Recognise a file that is one JSON object with all these keys."""

    def recognise(file: BinaryIO) -> bool:
        head = file.read(HEAD).removeprefix(BOM_UTF8).lstrip()
        if not head.startswith(b"{"):  # So no other large file is read whole.
            return False
        file.seek(0)
        try:
            return set(keys) <= set(json.load(file))
        except (ValueError, RecursionError):
            return False

    return recognise


def page(kind: str) -> Recogniser:
    """Recognise a page that extends base/base.html, with `kind` in its block of that name."""
    head = '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    return starts_with(f'{head}<meta name="generator" content="upscale-audit {kind}">\n')


def png_notes(file: BinaryIO) -> dict[str, str]:
    """Read the text chunks before a PNG's pixels. Pillow cannot do this for a truncated file."""
    notes: dict[str, str] = {}
    if file.read(len(PNG_SIGNATURE)) != PNG_SIGNATURE:
        return notes
    while len(header := file.read(8)) == 8:
        length, chunk = struct.unpack(">I4s", header)
        end = file.tell() + length + 4  # past the chunk's CRC
        if chunk == b"IDAT":
            break
        if chunk == b"tEXt":
            key, _, text = file.read(min(length, HEAD)).decode("latin-1").partition("\0")
            notes[key] = text
        file.seek(end)
    return notes


def picture(word: str) -> Recogniser:
    """Recognise a PNG whose Software field names this command of ours."""
    return lambda file: png_notes(file).get("Software") == f"upscale-audit {word}"


def sealed(text: str) -> str:
    """Fill in each `CHECKSUM` in the text, so that `unedited` can tell whether anyone has changed it."""
    return text.replace(CHECKSUM, f"checksum {_digest(text.encode('utf-8', 'backslashreplace'))}")


def unedited(opening: Recogniser) -> Recogniser:
    """Recognise a `sealed` file that matches `opening` and is unchanged. Use it for formats that people edit."""

    def recognise(file: BinaryIO) -> bool:
        if not opening(file):
            return False
        file.seek(0)
        content = file.read().replace(b"\r\n", b"\n")
        stated = set(re.findall(rb"checksum ([0-9a-f]{16})", content))
        return any(_digest(content.replace(b"checksum " + one, CHECKSUM.encode())) == one.decode() for one in stated)

    return recognise


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


OVERLAY = Kind("overlay", picture("mask"))
EVIDENCE_PLOT = Kind("evidence plot", picture("evidence"))
RECONSTRUCTION = Kind("reconstruction", lambda file: SOURCE_KEY in png_notes(file))
REPORT_PAGE = Kind("block report", page("report"))
COMPARE_PAGE = Kind("comparison page", page("comparison"))
JUNIT = Kind("JUnit file", starts_with(JUNIT_OPENING))


def made_by_us(path: Path) -> Kind | None:
    """Return the kind of an image that we wrote, or None for any other file."""
    return next((kind for kind in (OVERLAY, EVIDENCE_PLOT, RECONSTRUCTION) if kind.describes(path)), None)


def recorded_original(path: Path) -> str | None:
    """Return the SHA-256 of a reconstruction's original, or None if `reconstruct` did not make the file."""
    with path.open("rb") as file:
        return png_notes(file).get(SOURCE_KEY)


STDOUT, STDERR = 1, 2


def check_outputs(outputs: Iterable[tuple[Path | None, Kind]], *, besides: Iterable[Path | None] = ()) -> None:
    """Check a command's outputs, skipping None. They must differ from each other and from the paths in `besides`."""
    taken = {name_key(path) for path in besides if path}
    for path, kind in outputs:
        if path is None:
            continue
        check_output(path, kind)
        if name_key(path) in taken:
            raise InputError(f"{path}: is named twice; each output needs a file of its own")
        taken.add(name_key(path))


def check_output(path: Path, kind: Kind) -> None:
    with writing(path):
        found = _status(path)
        if found is None:
            check_folder(_target(path).parent)
        elif stat.S_ISDIR(found.st_mode):
            raise InputError(f"{path}: is a folder; give a file name")
        elif _own_stream(found):
            return
        elif not os.access(path, os.W_OK):
            raise InputError(f"{path}: is read-only")
        elif not _holds_nothing(found):
            if not kind.describes(path):
                raise InputError(
                    f"{path}: already holds something else, and is left as it is. "
                    f"Only an earlier {kind.name} of ours is replaced: move it, or choose another name"
                )
            check_folder(_target(path).parent)


def check_folder(folder: Path) -> None:
    """Refuse a folder that files cannot be put into. It need not exist yet."""
    with writing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if _status(path) or path.is_symlink())
        if not nearest.is_dir():
            raise InputError(f"{folder}: cannot be written into, since {nearest} is not a folder")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"{folder}: cannot be written into, since {nearest} is read-only")


def write_text(path: Path, kind: Kind, text: str) -> None:
    write_bytes(path, kind, text.encode("utf-8", "backslashreplace"))


def write_bytes(path: Path, kind: Kind, content: bytes) -> None:
    """Write an output, or a symlink's target. Every failure raises InputError."""
    check_output(path, kind)
    with writing(path):
        found = _status(path)
        if found and (descriptor := _own_stream(found)):
            # Reopening a redirected /dev/stdout would truncate it, or let our next print overwrite this.
            sys.stdout.flush()
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        elif found and _holds_nothing(found):
            _fill(path, content)
        else:
            with replacing(_target(path)) as draft:
                draft.write_bytes(content)


def name_key(path: Path) -> str:
    """Return a key that is equal for paths that may be one file, through symlinks or ignoring case."""
    return str(_target(path)).casefold()


def _fill(path: Path, content: bytes) -> None:
    """Write in place, since a pipe or an empty file, such as a CI summary, may be held open by its creator."""
    try:
        path.write_bytes(content)
    except BaseException:
        if path.is_file():
            os.truncate(path, 0)
        raise


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _holds_nothing(found: os.stat_result) -> bool:
    is_stream = stat.S_ISFIFO(found.st_mode) or stat.S_ISCHR(found.st_mode)
    return is_stream or (stat.S_ISREG(found.st_mode) and found.st_size == 0)


def _own_stream(found: os.stat_result) -> int | None:
    for descriptor in (STDOUT, STDERR):
        with suppress(OSError):  # It may be closed.
            if found.st_ino and os.path.samestat(found, os.fstat(descriptor)):  # On Windows, devices have inode 0.
                return descriptor
    return None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None


def check_own_folder(folder: Path, first: str, kind: Kind, others: str) -> None:
    """Refuse a folder with anything but the command's own files, which could be overwritten or mistaken for output.

    `first` is the file that the command writes before any other, and `others` a regular expression for the rest.
    """
    check_folder(folder)
    names = _visible_files(folder)
    if kind.describes(folder / first):
        names = [name for name in names if name != first and not re.fullmatch(others, name)]
    if names:
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        raise InputError(f"{folder}: already holds other files ({names[0]}{more}); choose a new or empty folder")


def keep_settings(path: Path, kind: Kind, settings: Mapping[str, object]) -> None:
    """Save the settings of a first run, and refuse a later run whose settings differ."""
    text = json.dumps(settings, indent=2) + "\n"
    if not kind.describes(path):
        write_text(path, kind, text)
        return
    earlier, now = json.loads(path.read_bytes()), json.loads(text)
    if changed := [key for key in now if earlier.get(key) != now[key]]:
        raise InputError(
            f"{path.parent}: was started with different {', '.join(changed)} (see {path.name}); "
            "use the same settings to resume, or choose another folder"
        )


def _visible_files(folder: Path) -> list[str]:
    """List a folder's files, except hidden ones, which are the system's or left by a killed run."""
    found = []
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(path.relative_to(folder).as_posix() for path in found)


MAX_NAME_BYTES = 255


def shortened(name: str, size: int) -> str:
    """Truncate a name to `size` bytes, without splitting a character."""
    while len(os.fsencode(name)) > size:
        name = name[:-1]
    return name


def below_common_folder(paths: Sequence[PurePath]) -> list[PurePath]:
    """Strip the common parent from absolute paths. If there is none, each drive becomes a folder."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    if shared:
        return [PurePath(*path.parts[shared:]) for path in paths]
    return [PurePath(re.sub(r"\W+", "-", path.anchor).strip("-"), *path.parts[1:]) for path in paths]


FORMULA = re.compile(r"\s*[=+\-@]")  # what a spreadsheet would run


def text_cell(text: str) -> str:
    """Escape a CSV cell. A leading apostrophe stops a spreadsheet from running it as a formula."""
    return f"'{plain(text)}" if FORMULA.match(text) else plain(text)
