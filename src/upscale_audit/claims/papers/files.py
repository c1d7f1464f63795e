"""A paper's files, and how large they may be."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

from upscale_audit.base.errors import InputError

MOST_PDF_BYTES = 100_000_000
MOST_PAGES = 300
MOST_TEXT = 2_000_000  # bytes of a text file, and characters of any paper's text
FORMATS = "PDF, LaTeX, Markdown or plain text"


def read_bytes(path: Path, most: int) -> bytes:
    try:
        if not path.is_file():  # Opening a pipe would wait for its writer.
            raise InputError(f"{path}: is not a file" if path.exists() else f"{path}: no such file")
        if (size := path.stat().st_size) > most:
            raise InputError(f"{path}: is too large: {size:,} bytes, and the limit for its kind is {most // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 with its mark, or else the Western encoding in which older papers were saved."""
    raw = read_bytes(path, MOST_TEXT)
    if raw.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        text = raw.decode("utf-16", "replace")
    elif b"\0" in raw:
        raise InputError(f"{path}: is not text; give the paper as {FORMATS}")
    else:
        try:
            text = raw.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = raw.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
