"""Which sizes of picture a network takes. A file seldom says, so we try a few."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

Size: TypeAlias = tuple[int, int]  # rows, columns
Fixed: TypeAlias = tuple[int | None, int | None]  # None for a side that may vary
Trial: TypeAlias = Callable[[Size], Size]  # the size that the network answers with; it raises if it cannot run

# Multiples of the usual strides and attention windows, the quickest to try first.
TRIAL_SIDES = (32, 48, 56, 60, 64, 96, 128, 256)
SMALLEST_PIECE = 21  # one pixel and its margins


@dataclass(frozen=True)
class Sizes:
    fixed: Fixed = (None, None)
    multiple: int = 1
    smallest: int = 1
    trim: int = 0  # pixels missing at each edge of the output, from convolutions without padding

    def holding(self, size: Size) -> Size:
        """The smallest size that the network takes and that holds `size`."""
        rows, columns = (math.ceil(max(side, self.smallest) / self.multiple) * self.multiple for side in size)
        return self.fixed[0] or rows, self.fixed[1] or columns


def find_sizes(trial: Trial, fixed: Fixed) -> tuple[Sizes, int]:
    """The sizes and the scale."""
    sizes = Sizes(fixed)
    side, answer = _first_that_runs(trial, sizes)
    first, second = sizes.holding((side, side)), sizes.holding((2 * side, 2 * side))
    larger = None if first == second else _attempt(trial, second)
    if larger is None:  # An export can name its sides as free, and yet have one size built in.
        return Sizes(first), whole_scale(first, answer)

    scale = (sum(larger) - sum(answer)) // (sum(second) - sum(first))
    trim = (scale * first[0] - answer[0]) // 2

    def takes(rows: int, columns: int) -> bool:
        size = sizes.holding((rows, columns))
        return _attempt(trial, size) == _enlarged(size, scale, trim)

    if scale < 1 or trim < 0 or (answer, larger) != (_enlarged(first, scale, trim), _enlarged(second, scale, trim)):
        raise _no_upscaler(first, answer)
    steps = (step for step in range(1, side) if side % step == 0)
    multiple = next((n for n in steps if takes(side + n, side + 2 * n) and takes(side + 3 * n, side + n)), side)
    sizes = replace(sizes, multiple=multiple, trim=trim)
    return sizes if takes(SMALLEST_PIECE, SMALLEST_PIECE) else replace(sizes, smallest=side), scale


def whole_scale(size: Size, answer: Size) -> int:
    scale = answer[0] // size[0]
    if scale < 1 or answer != _enlarged(size, scale, 0):
        raise _no_upscaler(size, answer)
    return scale


def _first_that_runs(trial: Trial, sizes: Sizes) -> tuple[int, Size]:
    for side in TRIAL_SIDES[:-1]:
        if answer := _attempt(trial, sizes.holding((side, side))):
            return side, answer
    side = TRIAL_SIDES[-1]
    return side, trial(sizes.holding((side, side)))  # Its error is the one to show.


def _attempt(trial: Trial, size: Size) -> Size | None:
    try:
        return trial(size)
    except Exception:  # ONNX Runtime's exceptions share no base class.
        return None


def _enlarged(size: Size, scale: int, trim: int) -> Size:
    return size[0] * scale - 2 * trim, size[1] * scale - 2 * trim


def _no_upscaler(size: Size, answer: Size) -> ValueError:
    return ValueError(f"a {size[1]}×{size[0]} picture came back as {answer[1]}×{answer[0]}, which is no whole scale")
