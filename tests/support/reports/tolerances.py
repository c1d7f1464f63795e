"""How far a row that is measured again may lie from its record."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

ANY = 2.0**48  # for checksums, which say whose files these were and are not measurements
# Pillow resizes floats in C, which a compiler may round differently. The last digit of a moment may change too.
OF_ORIGINALS = {"*rounded.ties": 5, "other_kernel.ties": 5, "*side.*": 1e-3}
# Other ways of convolving moved 63 to 89 of an X-ray's million pixels by one level. Each comment gives the most that a
# key moved in 8 such pairs, and then in 32 reconstructions with 300 pixels moved at random. The first match counts.
OF_RECONSTRUCTIONS = {
    **dict.fromkeys(["*.file", "*.pixels", "weights"], ANY),
    "*.inside.y": 0.05,  # 0.0008 and 0.025, of about 200
    "*side.*": 1e-3,  # 0.00004 and 0.0002
    **dict.fromkeys(["bicubic.*", "stranger.*", "*.n", "*.black", "*.beyond", "*.narrow"], 0),  # No network made these.
    **dict.fromkeys(["*.tp", "*.fn", "*.fp", "*.tn", "*.beyond_called_masking"], 2),  # 0 and 0
    "*.black_ties": 25,  # 0 and 11
    "*.masked.*": 35,  # 1 and 17, of thousands
    "*.lowest_ssim": 0.3,  # 0 and 0.04, but one tie that comes or goes can move a minimum far
    "*": 8,  # the counts of ties: 3 and 4, of about 60
}


def tolerances(keys: Iterable[str], patterns: dict[str, float]) -> dict[str, float]:
    """Each key takes the first pattern that it matches. Any other must agree exactly."""
    limits = tuple(patterns.items())
    return {key: _limit(key, limits) for key in keys}


@cache  # Every check asks again, for hundreds of keys.
def _limit(key: str, limits: tuple[tuple[str, float], ...]) -> float:
    return next((size for pattern, size in limits if fnmatchcase(key, pattern)), 0)
