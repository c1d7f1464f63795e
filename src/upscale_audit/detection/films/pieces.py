"""Divides a film into pieces of a few seconds that each have one history: no cut, and no step in sharpness.

Judging costs far more than decoding a frame, so these two cheap signs choose the frames to judge together. A needless
division only costs time, since pieces with the same answer are joined again.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.images.read import Pixels

LONGEST_PIECE = 24  # in frames that were kept, of which there are about 6 a second
SHORTEST_PIECE = 3
JUDGED_FRAMES = 4  # of a piece
SKETCH = (16, 9)  # in cells, so coarse that motion changes it little
CUT_CHANGE = 0.25  # as a share of the sketches' contrast
CUT_RATIO = 2.5  # to the change just before
LEAST_CONTRAST = 4  # in grey levels
MEASURED_ROWS = 128
FINE = np.array([[1, -4, 6, -4, 1]], np.float32)  # passes what an enlargement lacks
COARSE = np.array([[1, 0, 0, 0, -2, 0, 0, 0, 1]], np.float32)  # passes what it keeps
SHARPNESS_STEP = 0.1  # as a natural logarithm


@dataclass(frozen=True)
class Frame:
    pixels: Pixels  # as stored, so that the fields are its rows
    turns: int  # the quarter turns that make it upright
    interlaced: bool  # by its flag, which may be wrong either way
    start: float = 0  # in seconds from the first frame

    @property
    def upright(self) -> Pixels:
        return np.ascontiguousarray(np.rot90(self.pixels, self.turns))


@dataclass(frozen=True)
class Stop:
    """From here there is no picture: the film ends, or cannot be decoded."""

    start: float


@dataclass(frozen=True)
class Moment:
    start: float
    sharpness: float


@dataclass(frozen=True)
class Piece:
    start: float
    end: float
    after_cut: bool
    after_step: bool
    moments: list[Moment]
    frames: list[Frame]  # none where the film cannot be decoded


def pieces(film: Iterable[Frame | Stop]) -> Iterator[Piece]:
    waiting = _Waiting()
    cuts = _Cuts()
    hole = None
    for item in film:
        if hole is not None:
            yield Piece(hole, item.start, True, False, [], [])
        hole = item.start if isinstance(item, Stop) else None
        if isinstance(item, Stop) or cuts.is_at(item):
            while waiting.frames:
                yield waiting.take(end=item.start)
            waiting = _Waiting()
        if isinstance(item, Frame):
            waiting.add(item)
        if len(waiting.frames) >= LONGEST_PIECE + 2 * SHORTEST_PIECE:
            yield waiting.take(end=None)


def largest_step(moments: Sequence[Moment]) -> int:
    """Where two levels fit the sharpness best."""
    values = np.array([moment.sharpness for moment in moments])
    places = np.arange(1, len(values))
    sums = np.cumsum(values - values.mean())[:-1]
    return int(places[np.argmax(sums**2 / (places * (len(values) - places)))])


class _Waiting:
    """The frames since the last cut that are in no piece yet."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.moments: list[Moment] = []
        self.after_cut, self.after_step = True, False

    def add(self, frame: Frame) -> None:
        self.frames.append(frame)
        self.moments.append(Moment(frame.start, _sharpness(frame.pixels)))

    def take(self, end: float | None) -> Piece:
        """The first piece. `end` is that of the last frame, or None if more of the shot is to come."""
        step = _first_step(self.moments)
        count = step or (LONGEST_PIECE if end is None else len(self.frames))
        if end is None or count < len(self.frames):
            end = self.frames[count].start
        # The middle of each part, since a piece's very edges may belong to its neighbours.
        places = sorted({int((part + 0.5) * count / JUDGED_FRAMES) for part in range(JUDGED_FRAMES)})
        chosen = [self.frames[place] for place in places]
        piece = Piece(self.frames[0].start, end, self.after_cut, self.after_step, self.moments[:count], chosen)
        del self.frames[:count], self.moments[:count]
        self.after_cut, self.after_step = False, bool(step)
        return piece


class _Cuts:
    def __init__(self) -> None:
        self.sketch: NDArray[Any] = np.zeros(SKETCH[::-1], np.float32)
        self.layout: tuple[int, ...] = ()
        self.change = 0.0

    def is_at(self, frame: Frame) -> bool:
        """Takes each frame in turn. A new size counts as a cut."""
        stride = max(1, min(frame.pixels.shape) // MEASURED_ROWS)
        sketch = cv2.resize(frame.pixels[::stride, ::stride].astype(np.float32), SKETCH, interpolation=cv2.INTER_AREA)
        contrast = max(float(sketch.std() + self.sketch.std()) / 2, LEAST_CONTRAST)
        change = float(np.abs(sketch - self.sketch).mean()) / contrast
        layout = (*frame.pixels.shape, frame.turns)
        is_cut = layout != self.layout or change > max(CUT_CHANGE, CUT_RATIO * self.change)
        self.sketch, self.layout, self.change = sketch, layout, change
        return is_cut


def _first_step(moments: Sequence[Moment]) -> int | None:
    """The first place where the sharpness jumps and stays. A drift, or one crisp key frame, does not count."""
    values = np.array([moment.sharpness for moment in moments])
    for place in range(SHORTEST_PIECE, len(values) - SHORTEST_PIECE + 1):
        before, after = values[place - SHORTEST_PIECE : place], values[place : place + SHORTEST_PIECE]
        if max(before.min() - after.max(), after.min() - before.max()) > SHARPNESS_STEP:
            return place
    return None


def _sharpness(pixels: Pixels) -> float:
    rows = np.ascontiguousarray(pixels[:: max(1, len(pixels) // MEASURED_ROWS)])
    fine, coarse = (cv2.norm(cv2.filter2D(rows, cv2.CV_16S, taps), cv2.NORM_L1) + 1 for taps in (FINE, COARSE))
    return float(np.log(fine / coarse))
