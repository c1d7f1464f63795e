"""A paper's files, and how large they may be."""

from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import require_file

MAX_PDF_BYTES = 100_000_000
MAX_PAGES = 300
MAX_TEXT = 2_000_000  # bytes of a text file, and characters of any paper's text
MAX_NUL_SHARE = 0.1  # Text that was copied from a PDF has a few NUL bytes, for lost signs. UTF-16 has about half.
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
    not_text = f"{path}: is not text in UTF-8; save it as UTF-8, or give the paper as {FORMATS}"
    if raw.count(b"\0") > MAX_NUL_SHARE * len(raw):
        raise InputError(not_text)
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if b"\0" in raw:
            raise InputError(not_text) from None
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not in UTF-8; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
