"""Tests a data range against a whole set of originals, so that one dark slice is not refused for being dark."""

import threading
from collections.abc import Iterable
from pathlib import Path

from upscale_audit.base.errors import InputError, option
from upscale_audit.base.parallel import stream
from upscale_audit.imaging.images.data_range import Ranges
from upscale_audit.imaging.images.formats import header_pixels
from upscale_audit.imaging.images.loading import load
from upscale_audit.imaging.images.read import Source
from upscale_audit.imaging.images.usage import Usage, fills_range


class RangeCheck:
    """It reads the whole set once, and only when an image does not settle its range alone."""

    def __init__(self, originals: Iterable[Source], ranges: Ranges) -> None:
        self._originals = list(originals)
        self._ranges = ranges
        self._lock = threading.Lock()
        self._usages: set[Usage] | None = None

    def check(self, name: object, usage: Usage | None) -> None:
        """Raise an `InputError` if the set does not confirm the range of the original called `name`."""
        if usage is None:
            return
        if usage.doubt and (usage.is_final or not self._is_confirmed(usage)):
            raise InputError(f"{name}: {usage.doubt}")
        if usage.signed_range and usage.ends[0] == 0 and self._others_are_negative(usage):
            raise InputError(
                f"{name}: has no negative values and other originals do, so the set has two ranges; "
                f"state one with {option('window')} (this file can store {usage.signed_range})"
            )

    def usage_of(self, original: Source) -> Usage | None:
        try:
            loaded = load(original, max_value=self._ranges.original, window=self._ranges.window, check_range=False)
        except InputError:  # It is reported when its own pair is read.
            return None
        return loaded.picture.usage

    def _is_confirmed(self, usage: Usage) -> bool:
        alike = [other for other in self._survey() if other.ends == usage.ends]
        if usage.parts is None:
            return any(other.doubt is None for other in alike)
        used = usage.parts.union(*(other.parts or () for other in alike))
        return fills_range(used)

    def _others_are_negative(self, usage: Usage) -> bool:
        _, top = usage.ends
        return any(other.signed_range and other.ends == (-top - 1, top) for other in self._survey())

    def _survey(self) -> set[Usage]:
        with self._lock:
            if self._usages is None:
                self._usages = set(filter(None, stream(self.usage_of, self._originals, pixels=_pixels)))
            return self._usages


def _pixels(original: Source) -> int:
    return header_pixels(original) if isinstance(original, Path) else 0
