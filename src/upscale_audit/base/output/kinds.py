"""The kinds of file that we write, each known again by its content and never by its name.

A new kind takes one line, such as `Kind("table", starts_with("method,image,psnr,ssim\\n"))`.
"""

import json
import re
import struct
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

Recogniser: TypeAlias = Callable[[BinaryIO], bool]

HEAD = 4096  # bytes that hold the opening of any of our text files
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
XML_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>'
JUNIT_OPENING = f"{XML_DECLARATION}<!-- upscale-audit -->"
SOURCE_KEY = "upscale-audit source"  # in a reconstruction: the SHA-256 of its original's file


@dataclass(frozen=True)
class Kind:
    name: str  # completes "is not an earlier ... of ours"
    recogniser: Recogniser

    def recognises(self, file: BinaryIO) -> bool:
        file.seek(0)
        return self.recogniser(file)

    def describes(self, path: Path) -> bool:
        """False also for whatever is not a readable file."""
        try:
            if not path.is_file():  # Opening a pipe would wait for its writer.
                return False
            with path.open("rb") as file:
                return self.recognises(file)
        except OSError:
            return False


def opens_with(pattern: str) -> Recogniser:
    """A regular expression for the file's first bytes, in which "\\n" stands for Windows' line end too."""
    return lambda file: bool(re.match(pattern.encode(), file.read(HEAD).replace(b"\r\n", b"\n"), re.DOTALL))


def starts_with(text: str) -> Recogniser:
    return opens_with(re.escape(text))


def json_object(*keys: str) -> Recogniser:
    """The whole file is one JSON object, which has all these keys."""

    def recognise(file: BinaryIO) -> bool:
        if (
            not file.read(HEAD).removeprefix(BOM_UTF8).lstrip().startswith(b"{")
        ):  # So no other large file is read whole.
            return False
        file.seek(0)
        try:
            return set(keys) <= set(json.load(file))
        except (ValueError, RecursionError):
            return False

    return recognise


def page(kind: str) -> Recogniser:
    """A page that extends base/base.html, with `kind` in its block of that name."""
    head = '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    return starts_with(f'{head}<meta name="generator" content="upscale-audit {kind}">\n')


def png_notes(file: BinaryIO) -> dict[str, str]:
    """The text chunks before a PNG's pixels. They are read here, since Pillow refuses a file that is cut short."""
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
    """A PNG that `save_picture` wrote for this word."""
    return lambda file: png_notes(file).get("Software") == f"upscale-audit {word}"


def _is_our_junit(file: BinaryIO) -> bool:
    head = file.read(HEAD)
    if head.startswith(f"{XML_DECLARATION}<testsuites".encode()):  # 0.1.0 left it as pytest wrote it.
        return b'<property name="check_verdict" ' in head + file.read()
    return head.startswith(JUNIT_OPENING.encode())


OVERLAY = Kind("overlay", picture("mask"))
EVIDENCE_PLOT = Kind("evidence plot", picture("evidence"))
RECONSTRUCTION = Kind("reconstruction", lambda file: SOURCE_KEY in png_notes(file))
REPORT_PAGE = Kind("block report", page("report"))
COMPARE_PAGE = Kind("comparison page", page("comparison"))
JUNIT = Kind("JUnit file", _is_our_junit)


def made_by_us(path: Path) -> Kind | None:
    """OVERLAY, EVIDENCE_PLOT or RECONSTRUCTION, or None for any other file."""
    return next((kind for kind in (OVERLAY, EVIDENCE_PLOT, RECONSTRUCTION) if kind.describes(path)), None)


def recorded_original(path: Path) -> str | None:
    """The SHA-256 that a reconstruction's original had, or None if `reconstruct` did not make the file."""
    with path.open("rb") as file:
        return png_notes(file).get(SOURCE_KEY)
