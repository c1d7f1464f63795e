"""Checksums, safe writes and the user's folders."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from upscale_audit.base.errors import InputError


def require_file(path: Path) -> None:
    """Raises an InputError unless `path` is a regular file. Opening a pipe would wait for its writer."""
    if not path.is_file():
        raise InputError(f"{path}: is not a file" if path.exists() else f"{path}: no such file")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: str) -> str:
    """Return a short checksum of the parts, which does not depend on their order."""
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:16]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` on success.

    It overwrites any file, so use it only in our own folders. For a path that a user named, use `output.write_bytes`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{secrets.token_hex(8)}{path.suffix[:16]}")  # Libraries go by the suffix.
    try:
        yield draft
        if path.exists():
            with draft.open("r+b") as file:
                os.fsync(file.fileno())  # Or a power cut could leave neither the old file nor the new.
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def cache_folder() -> Path:
    return Path(os.environ.get("UPSCALE_AUDIT_CACHE") or platformdirs.user_cache_path("upscale-audit"))


def data_folder(given: Path | None = None) -> Path:
    return given or Path(os.environ.get("UPSCALE_AUDIT_DATA") or cache_folder() / "data")
