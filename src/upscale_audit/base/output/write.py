"""Writes an output whole or not at all, and only in place of nothing or of an earlier output of its kind.

Call `check_outputs` before the work, and `write_text` or `write_bytes` after it.
"""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import replacing
from upscale_audit.base.output.kinds import Kind

STDOUT, STDERR = 1, 2


def check_outputs(outputs: Iterable[tuple[Path | None, Kind]], *, besides: Iterable[Path | None] = ()) -> None:
    """Check all of a command's outputs. None was not asked for. `besides` are paths that it uses otherwise."""
    taken = {name_key(path) for path in besides if path}
    for path, kind in outputs:
        if path is None:
            continue
        check_output(path, kind)
        if name_key(path) in taken:
            raise InputError(f"{path}: is named twice; each output needs a file of its own")
        taken.add(name_key(path))


def check_output(path: Path, kind: Kind) -> None:
    with _naming(path):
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
    with _naming(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if _status(path) or path.is_symlink())
        if not nearest.is_dir():
            raise InputError(f"{folder}: cannot be written into, since {nearest} is not a folder")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"{folder}: cannot be written into, since {nearest} is read-only")


def write_text(path: Path, kind: Kind, text: str) -> None:
    write_bytes(path, kind, text.encode("utf-8", "backslashreplace"))


def write_bytes(path: Path, kind: Kind, content: bytes) -> None:
    """A link stays a link, and its target is written. Every failure is an InputError."""
    check_output(path, kind)
    with _naming(path):
        found = _status(path)
        if found and (descriptor := _own_stream(found)):
            # Opened anew, a redirected /dev/stdout would be emptied, or written over by what we print next.
            sys.stdout.flush()
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        elif found and _holds_nothing(found):
            _fill(path, content)
        else:
            with replacing(_target(path)) as draft:
                draft.write_bytes(content)


def name_key(path: Path) -> str:
    """Equal for two paths that may be one file: through links, or where the disk ignores case."""
    return str(_target(path)).casefold()


def _fill(path: Path, content: bytes) -> None:
    """In place, since whoever made a pipe or an empty file, as CI does for its summary, may be holding it open."""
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
            if found.st_ino and os.path.samestat(found, os.fstat(descriptor)):  # Windows numbers no device.
                return descriptor
    return None


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None
