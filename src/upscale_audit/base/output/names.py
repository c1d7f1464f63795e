"""Names for the files that we name ourselves, valid on every system."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePath

LONGEST_NAME = 255  # bytes


def shortened(name: str, size: int) -> str:
    """At most `size` bytes of a name, with no character cut in two."""
    while len(os.fsencode(name)) > size:
        name = name[:-1]
    return name


def below_common_folder(paths: Sequence[PurePath]) -> list[PurePath]:
    """Absolute paths without the folders that all share. Where none is shared, each drive becomes a folder."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    if shared:
        return [PurePath(*path.parts[shared:]) for path in paths]
    return [PurePath(re.sub(r"\W+", "-", path.anchor).strip("-"), *path.parts[1:]) for path in paths]
