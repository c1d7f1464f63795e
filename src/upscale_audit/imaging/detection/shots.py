"""Divides a video into pieces of a few seconds, and joins their answers into shots and one answer for the video.

A piece has one history: no cut, and no step in sharpness. Classifying costs far more than decoding, so those two cheap
signs choose the frames that go together. A needless division only costs time.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.detection.verdict import SAME_RATE, WEAK_PEAK, Detection, undetermined
from upscale_audit.imaging.images.read import Pixels

MAX_PIECE_FRAMES = 24  # in frames that were kept, of which there are about 6 a second
MIN_PIECE_FRAMES = 3
FRAMES_PER_PIECE = 4  # of a piece
SKETCH = (16, 9)  # in cells, so coarse that motion changes it little
CUT_CHANGE = 0.25  # as a share of the sketches' contrast
CUT_RATIO = 2.5  # to the change just before
MIN_CONTRAST = 4  # in grey levels
MEASURED_ROWS = 128
FINE = np.array([[1, -4, 6, -4, 1]], np.float32)  # passes what an enlargement lacks
COARSE = np.array([[1, 0, 0, 0, -2, 0, 0, 0, 1]], np.float32)  # passes what it keeps
SHARPNESS_STEP = 0.1  # as a natural logarithm

# Every piece is a chance of a false alarm. So one that most of the video does not support must be surer, and last.
SURE_ALONE = 0.99
MIN_SECONDS_ALONE = 1  # in seconds
SURE_IF_SEEN_ELSEWHERE = 0.9  # for a factor that another shot has made sure of
CHANCE_ALARMS = 0.05  # of a native video's time; the classifier calls 1% to 2% of natives upscaled
WEAK_ALONE = "a trace of resampling too weak or too brief to single out a part of a video"
UNREADABLE = "a part could not be decoded: the file is damaged or cut short"


@dataclass(frozen=True)
class Frame:
    pixels: Pixels  # as stored, so that the fields are its rows
    turns: int  # the quarter turns that make it upright
    interlaced: bool  # by its flag, which may be wrong either way
    start: float = 0  # in seconds from the first frame

    @property
    def is_sideways(self) -> bool:
        return self.turns % 2 == 1

    @property
    def upright(self) -> Pixels:
        return np.ascontiguousarray(np.rot90(self.pixels, self.turns))


@dataclass(frozen=True)
class Stop:
    """From here there is no image: the video ends, or cannot be decoded."""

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
    frames: list[Frame]  # none where the video cannot be decoded


def pieces(video: Iterable[Frame | Stop]) -> Iterator[Piece]:
    waiting = _Waiting()
    cuts = _Cuts()
    hole = None
    for item in video:
        if hole is not None:
            yield Piece(hole, item.start, True, False, [], [])
        hole = item.start if isinstance(item, Stop) else None
        if isinstance(item, Stop) or cuts.is_at(item):
            while waiting.frames:
                yield waiting.take(end=item.start)
            waiting = _Waiting()
        if isinstance(item, Frame):
            waiting.add(item)
        if len(waiting.frames) >= MAX_PIECE_FRAMES + 2 * MIN_PIECE_FRAMES:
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
        count = step or (MAX_PIECE_FRAMES if end is None else len(self.frames))
        if end is None or count < len(self.frames):
            end = self.frames[count].start
        # The middle of each part, since a piece's very edges may belong to its neighbours.
        places = sorted({int((part + 0.5) * count / FRAMES_PER_PIECE) for part in range(FRAMES_PER_PIECE)})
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
        contrast = max(float(sketch.std() + self.sketch.std()) / 2, MIN_CONTRAST)
        change = float(np.abs(sketch - self.sketch).mean()) / contrast
        layout = (*frame.pixels.shape, frame.turns)
        is_cut = layout != self.layout or change > max(CUT_CHANGE, CUT_RATIO * self.change)
        self.sketch, self.layout, self.change = sketch, layout, change
        return is_cut


def _first_step(moments: Sequence[Moment]) -> int | None:
    """The first place where the sharpness jumps and stays. A drift, or one crisp key frame, does not count."""
    values = np.array([moment.sharpness for moment in moments])
    for place in range(MIN_PIECE_FRAMES, len(values) - MIN_PIECE_FRAMES + 1):
        before, after = values[place - MIN_PIECE_FRAMES : place], values[place : place + MIN_PIECE_FRAMES]
        if max(before.min() - after.max(), after.min() - before.max()) > SHARPNESS_STEP:
            return place
    return None


def _sharpness(pixels: Pixels) -> float:
    rows = np.ascontiguousarray(pixels[:: max(1, len(pixels) // MEASURED_ROWS)])
    fine, coarse = (cv2.norm(cv2.filter2D(rows, cv2.CV_16S, taps), cv2.NORM_L1) + 1 for taps in (FINE, COARSE))
    return float(np.log(fine / coarse))


@dataclass(frozen=True, kw_only=True)
class Shot(Detection):
    start: float  # in seconds from the first frame
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, kw_only=True)
class Video(Detection):
    """The factors and the source size are those of the enlargement that lasts longest."""

    upscaled_share: float | None = None  # of the running time
    quick: bool = False  # Only a few frames were classified, together, so there is no share and there are no shots.
    shots: tuple[Shot, ...] = ()
    is_damaged: bool = False  # A part is missing, or cannot be decoded.


@dataclass(frozen=True)
class ClassifiedPiece:
    """A piece, without its frames."""

    shot: Shot
    after_cut: bool
    after_step: bool
    moments: list[Moment]


def same_answer(one: Detection, other: Detection) -> bool:
    if one.verdict != other.verdict:
        return False
    return not one.factor or not other.factor or abs(one.factor / other.factor - 1) < 2 * SAME_RATE


def as_shot(detection: Detection, start: float, end: float) -> Shot:
    return Shot(**asdict(detection), start=round(start, 3), end=round(end, 3))


def conclude(pieces: Sequence[ClassifiedPiece]) -> Video:
    """Joins the pieces into shots, and those into one answer for the video."""
    runs = _steady_runs(_without_weak_alarms(pieces))
    pieces = [piece for run in runs for piece in _settled(run)]
    shots = _joined(pieces)
    doubted = [piece.shot for piece in pieces if _is_doubted(piece)]
    answer = _overall_answer(shots, doubted)
    whole = {key: value for key, value in asdict(answer).items() if key not in ("start", "end")}
    is_damaged = any(piece.shot.reason == UNREADABLE for piece in pieces)
    return Video(**whole, upscaled_share=share(shots, "upscaled"), shots=tuple(shots), is_damaged=is_damaged)


def _overall_answer(shots: Sequence[Shot], doubted: Sequence[Shot]) -> Shot:
    upscaled = _with_verdict(shots, "upscaled")
    native = _with_verdict(shots, "native")
    unknown = _with_verdict(shots, "undetermined")
    if upscaled and native:
        confidence = min(max(shot.confidence for shot in side) for side in (upscaled, native))
        return replace(_summary(_longest_answer(upscaled)), verdict="mixed", confidence=confidence)
    if upscaled:
        return _summary(_longest_answer(upscaled))
    if unreadable := [shot for shot in unknown if shot.reason == UNREADABLE]:
        return _summary(unreadable)  # What is missing may be upscaled.
    if _seconds(doubted) > CHANCE_ALARMS * _seconds(shots):
        return _summary(doubted)
    if native and _seconds(native) >= _seconds(unknown):
        return _summary(native)
    return _summary(unknown)


def _with_verdict(shots: Sequence[Shot], verdict: str) -> list[Shot]:
    return [shot for shot in shots if shot.verdict == verdict]


def share(shots: Sequence[Shot], verdict: str) -> float:
    """Computes the share of the running time that has this verdict."""
    part = _seconds(_with_verdict(shots, verdict))
    return round(part / _seconds(shots), 5) if part else 0.0


def _is_doubted(piece: ClassifiedPiece) -> bool:
    """A soft shot may just be soft. But an unclear part that begins with a jump in sharpness was probably changed."""
    if piece.shot.verdict != "undetermined":
        return False
    return piece.after_step or piece.shot.reason in (WEAK_ALONE, WEAK_PEAK)


def _without_weak_alarms(pieces: Sequence[ClassifiedPiece]) -> list[ClassifiedPiece]:
    shots = [piece.shot for piece in pieces]
    usual = _longest_answer(_with_verdict(shots, "upscaled"))
    most_of_video = usual[:1] if _seconds(usual) > _seconds(shots) / 2 else []
    groups = _alike(pieces)
    sure = [group[0].shot for group in groups if _stands_alone(group)]
    kept = []
    for group in groups:
        first = group[0].shot
        witnesses = most_of_video
        if max(piece.shot.confidence for piece in group) >= SURE_IF_SEEN_ELSEWHERE:
            witnesses = most_of_video + sure
        if first.verdict != "upscaled" or any(same_answer(first, shot) for shot in witnesses):
            kept += group
        else:
            for piece in group:
                kept.append(replace(piece, shot=as_shot(undetermined(WEAK_ALONE), piece.shot.start, piece.shot.end)))
    return kept


def _stands_alone(group: Sequence[ClassifiedPiece]) -> bool:
    sure = [piece.shot for piece in group if piece.shot.verdict == "upscaled" and piece.shot.confidence >= SURE_ALONE]
    return _seconds(sure) >= MIN_SECONDS_ALONE


def _alike(pieces: Sequence[ClassifiedPiece]) -> list[list[ClassifiedPiece]]:
    """Neighbours with one answer and no cut between them."""
    groups: list[list[ClassifiedPiece]] = []
    for piece in pieces:
        if piece.after_cut or not same_answer(piece.shot, groups[-1][0].shot):
            groups.append([])
        groups[-1].append(piece)
    return groups


def _steady_runs(pieces: Sequence[ClassifiedPiece]) -> Iterator[Sequence[ClassifiedPiece]]:
    """Pieces that were divided only for their length."""
    starts = [place for place, piece in enumerate(pieces) if piece.after_cut or piece.after_step]
    for start, stop in pairwise([*starts, len(pieces)]):
        yield pieces[start:stop]


def _settled(run: Sequence[ClassifiedPiece]) -> list[ClassifiedPiece]:
    """Where nothing was seen to change, an answer that most of the run gives also holds for its unclear pieces."""
    shots = [piece.shot for piece in run]
    clear = [shot for shot in shots if shot.verdict != "undetermined"]
    if clear and all(same_answer(shot, clear[0]) for shot in clear) and _seconds(clear) >= _seconds(shots) / 2:
        return [replace(run[0], shot=replace(_summary(clear), start=shots[0].start, end=shots[-1].end))]
    settled = list(run)
    for place in range(1, len(run)):
        before, after = settled[place - 1], settled[place]
        if before.shot.verdict == "upscaled" or after.shot.verdict == "upscaled":
            settled[place - 1 : place + 1] = _divided_anew(before, after)
    return settled


def _divided_anew(before: ClassifiedPiece, after: ClassifiedPiece) -> tuple[ClassifiedPiece, ClassifiedPiece]:
    """If the answer changes between them, it does so where the sharpness changes most, however little that is."""
    if same_answer(before.shot, after.shot):
        return before, after
    moments = before.moments + after.moments
    place = largest_step(moments)
    time = round(moments[place].start, 3)
    return (
        replace(before, shot=replace(before.shot, end=time), moments=moments[:place]),
        replace(after, shot=replace(after.shot, start=time), moments=moments[place:]),
    )


def _joined(pieces: Sequence[ClassifiedPiece]) -> list[Shot]:
    groups = [[piece.shot for piece in group] for group in _alike(pieces)]
    return [replace(_summary(group), start=group[0].start, end=group[-1].end) for group in groups]


def _longest_answer(shots: Sequence[Shot]) -> list[Shot]:
    """Those of the upscaled shots whose factor lasts longest."""
    groups: list[list[Shot]] = []
    for shot in shots:
        group = next((group for group in groups if same_answer(shot, group[0])), None)
        if group is None:
            groups.append([shot])
        else:
            group.append(shot)
    return max(groups, key=_seconds, default=[])


def _summary(shots: Sequence[Shot]) -> Shot:
    """Of shots with one verdict: the size or reason that lasts longest, and the mean confidence over their time."""
    alike = defaultdict(list)
    for shot in shots:
        alike[shot.source_size, shot.reason].append(shot)
    usual = max(alike.values(), key=_seconds)[0]
    if not _seconds(shots):
        return usual
    confidence = sum(shot.confidence * shot.seconds for shot in shots) / _seconds(shots)
    return replace(usual, confidence=round(confidence, 3))


def _seconds(shots: Sequence[Shot]) -> float:
    return sum(shot.seconds for shot in shots)
