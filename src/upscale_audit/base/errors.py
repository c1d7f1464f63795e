"""The error for bad input, and helpers that word it for the command line or for Python."""

import errno
import os
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

OUT_OF_MEMORY = re.compile(
    r"out.of.memory|insufficient memory|bad_alloc|(unable to|failed to|can't|cannot) allocate|can't start new thread",
    re.IGNORECASE,
)

# Not a ContextVar, which worker threads would not inherit.
_on_command_line = False


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where there is one, the fix."""


def option(name: str, value: object = None) -> str:
    """Spell a parameter as the user does: `max_value=4095` in Python, `--max-value 4095` on the command line."""
    if not _on_command_line:
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = "--" + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {value}"


@contextmanager
def command_line_wording() -> Iterator[None]:
    global _on_command_line
    _on_command_line = True
    try:
        yield
    finally:
        _on_command_line = False


def check_path(value: object, name: str) -> Path:
    """Validate the parameter `name`, and return it as a Path."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{option(name)} must be a path, not {type(value).__name__}")
    path = os.fsdecode(value)
    if not path:  # Path would make it the current folder.
        raise InputError(f"{option(name)} must be a path, not an empty string")
    if "\0" in path:
        raise InputError(f"{option(name)} must be a path, and a path holds no null character")
    return Path(path)


def check_flags(**flags: object) -> None:
    """Require real booleans, since any text would count as true, even "no"."""
    for name, value in flags.items():
        if not isinstance(value, Hashable) or value not in (True, False):
            raise InputError(f"{option(name)} must be True or False, not {value!r}")


def is_out_of_memory(error: BaseException) -> bool:
    """Recognise a MemoryError, or the errors that OpenCV, DuckDB, ONNX Runtime, PyTorch and decoders raise instead."""
    if isinstance(error, InputError | OSError):  # Their text holds the user's own words, such as a file's name.
        return getattr(error, "errno", None) == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(OUT_OF_MEMORY.search(str(error)))
