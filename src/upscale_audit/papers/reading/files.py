"""A paper's files, and how large they may be."""

from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import require_file

MAX_PDF_BYTES = 100_000_000
MAX_PAGES = 300
MAX_TEXT = 2_000_000  # bytes of a text file, and characters of any paper's text
FORMATS = "PDF, LaTeX, Markdown or plain text"


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        require_file(path)
        if (size := path.stat().st_size) > limit:
            raise InputError(f"{path}: is too large: {size:,} bytes, and the limit for its kind is {limit // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    raw = read_bytes(path, MAX_TEXT)
    if b"\0" in raw:
        raise InputError(f"{path}: is not text in UTF-8; save it as UTF-8, or give the paper as {FORMATS}")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not in UTF-8; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
