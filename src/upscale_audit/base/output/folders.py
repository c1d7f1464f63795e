"""A folder that one command fills over several runs."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.base.output.kinds import Kind
from upscale_audit.base.output.write import check_folder, write_text


def check_own_folder(folder: Path, first: str, kind: Kind, others: str) -> None:
    """Refuse a folder with anything but the command's own files, since they would be overwritten or taken for its work.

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
    """Record the settings of a first run, and refuse a later run with others."""
    text = json.dumps(settings, indent=2) + "\n"
    if not kind.describes(path):
        write_text(path, kind, text)
        return
    earlier, now = json.loads(path.read_bytes()), json.loads(text)
    if changed := [key for key in now if earlier.get(key) != now[key]]:
        raise InputError(
            f"{path.parent}: was begun with other {', '.join(changed)} (see {path.name}); "
            "give the same settings to carry on, or choose another folder"
        )


def _visible_files(folder: Path) -> list[str]:
    """Hidden files are the system's, or drafts that a killed run left."""
    found = []
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(path.relative_to(folder).as_posix() for path in found)
