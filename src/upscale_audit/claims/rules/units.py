"""Parses printed units, such as ms or MB, into a dimension and a size."""

import re
from dataclasses import dataclass
from fractions import Fraction

NUMBER = "number"  # the dimension of K, M and G
SI_PREFIXES = {"n": -9, "µ": -6, "μ": -6, "u": -6, "m": -3, "c": -2, "": 0, "k": 3, "K": 3, "M": 6, "G": 9, "T": 12}
SI_BASES = {"s": "time", "m": "length", "g": "mass", "l": "volume", "L": "volume", "FLOPS": "FLOPs", "FLOP": "FLOPs"}
SI_BASES |= {base: base for base in ("Hz", "W", "J", "bps", "FLOPs", "MACs")}
# Each spelling's size, in the dimension's base unit
OTHER_UNITS: dict[str, dict[str, Fraction | int]] = {
    NUMBER: {"k K thousand": 10**3, "M million": 10**6, "G B billion": 10**9, "T trillion": 10**12},
    "time": {
        "millisecond milliseconds": Fraction(1, 1000),
        "sec secs second seconds": 1,
        "min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "day days": 86_400,
        "week weeks": 604_800,
    },
    "bytes": {"byte bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40},
    "%": {"% percent pp": 1},
    "fps": {"fps FPS": 1},
    "bits": {"bit bits": 1},
    "px": {"px": 1},
    "bpp": {"bpp": 1},
}
BYTE_POWERS = {"kB": 1, "KB": 1, "MB": 2, "GB": 3, "TB": 4}


@dataclass(frozen=True)
class Unit:
    dimension: str
    sizes: tuple[Fraction, Fraction]  # where a KB is 1000 bytes, and where it is 1024

    @classmethod
    def of(cls, dimension: str, size: Fraction | int) -> "Unit":
        return cls(dimension, (Fraction(size), Fraction(size)))


def _known_units() -> dict[str, Unit]:
    units = {}
    for base, dimension in SI_BASES.items():
        for prefix, power in SI_PREFIXES.items():
            units[prefix + base] = Unit.of(dimension, Fraction(10) ** power)
    for dimension, sizes in OTHER_UNITS.items():
        for spellings, size in sizes.items():
            units |= dict.fromkeys(spellings.split(), Unit.of(dimension, size))
    for spelling, power in BYTE_POWERS.items():
        units[spelling] = Unit("bytes", (Fraction(1000**power), Fraction(1024**power)))
    return units


KNOWN = _known_units()


def unit_of(text: str) -> Unit | None:
    """Parse a figure's `unit`. Return None for no unit or a plain word, such as "images"."""
    first, slash, per = text.partition(" ")[0].removesuffix(".").partition("/")
    if first in KNOWN:
        return Unit(KNOWN[first].dimension + slash + per, KNOWN[first].sizes)
    if not slash and re.fullmatch(r"|[a-z]+|[A-Z][a-z]{2,}", first):
        return None
    return Unit.of(first + slash + per, 1)
