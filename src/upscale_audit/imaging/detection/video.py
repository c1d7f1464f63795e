"""Classifies a video piece by piece, allowing for interlacing and for black bars."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np

from upscale_audit.base.parallel import stream
from upscale_audit.imaging.detection.classify import Examination
from upscale_audit.imaging.detection.files import Pipe
from upscale_audit.imaging.detection.frames import few_frames, is_cut_short, read_video
from upscale_audit.imaging.detection.shots import (
    UNREADABLE,
    ClassifiedPiece,
    Frame,
    Piece,
    Shot,
    Video,
    as_shot,
    conclude,
    pieces,
)
from upscale_audit.imaging.detection.verdict import (
    CLEAR,
    LIKE_INTERLACING,
    SAME_RATE,
    Detection,
    simplest_rate,
    undetermined,
)
from upscale_audit.imaging.images.read import Pixels

Classify: TypeAlias = Callable[[Sequence[Pixels]], Examination]

COMBED = 0.9  # how much a row differs from the next, against the next but one; 0.5 to 0.8 in a whole image
FIELD_ODDS = 0.1  # Nine in ten of the enlargements that the classifier learned had one factor on both axes.
BLOCK, STILL = 8, 6  # In a still scene, no mean over so many pixels a side moves by more than so many grey levels.
MAX_BAR_LEVEL, BAR_NOISE = 32, 4  # in grey levels
BAR_STEP, BAR_BLUR = 12, 6  # A bar ends in a step of so many grey levels, within so many pixels.
UNEVEN_BARS = 8  # in pixels


def examine_quickly(path: Path, classify: Classify) -> Examination:
    frames = few_frames(path)
    last = frames[-1]
    alike = [frame for frame in frames if (frame.pixels.shape, frame.turns) == (last.pixels.shape, last.turns)]
    found = classify_footage(alike, classify)
    detection = found.detection
    is_damaged = is_cut_short(path)
    if is_damaged and detection.verdict != "upscaled":
        detection = undetermined(UNREADABLE)
    return replace(found, detection=Video(**asdict(detection), quick=True, is_damaged=is_damaged))


def examine_video(
    source: Path | Pipe, classify: Classify, advance: Callable[[float], None] | None = None
) -> Examination:
    """The frame and the features are those of a piece that gives the video's answer."""

    def one(piece: Piece) -> tuple[ClassifiedPiece, Examination | None]:
        found = classify_footage(piece.frames, classify) if piece.frames else None
        shot = as_shot(found.detection if found else undetermined(UNREADABLE), piece.start, piece.end)
        return ClassifiedPiece(shot, piece.after_cut, piece.after_step, piece.moments), found

    classified = []
    examples = _Examples()
    video = read_video(source, advance or (lambda share: None))
    for piece, found in stream(one, pieces(video), ahead=1, pixels=_pixels):
        classified.append(piece)
        if found:
            examples.add(piece.shot, found)
    answer = conclude(classified)
    return replace(examples.of(answer), detection=answer)


class _Examples:
    """For each verdict, one piece with the factor that has lasted longest so far."""

    def __init__(self) -> None:
        self.seconds: dict[tuple[str, float], float] = defaultdict(float)
        self.best: dict[str, tuple[float, Examination]] = {}

    def add(self, shot: Shot, found: Examination) -> None:
        answer = shot.verdict, round(shot.factor or 1, 2)
        self.seconds[answer] += shot.seconds
        if shot.verdict not in self.best or self.seconds[answer] > self.best[shot.verdict][0]:
            self.best[shot.verdict] = self.seconds[answer], found

    def of(self, video: Video) -> Examination:
        verdict = "upscaled" if video.verdict == "mixed" else video.verdict
        _, found = self.best.get(verdict) or next(iter(self.best.values()))
        return found


def _pixels(piece: Piece) -> int:
    return sum(frame.pixels.size for frame in piece.frames)


def classify_footage(frames: Sequence[Frame], classify: Classify) -> Examination:
    images = [frame.upright for frame in frames]
    found = _allowing_for_fields(frames, classify(images), classify)
    detection = found.detection
    if detection.factor is None:
        return found
    width, height = _size_inside_bars(images)
    across, down = detection.factor_x, detection.factor_y
    source = (round(width / across) if across else None, round(height / down) if down else None)
    return replace(found, detection=replace(detection, source_size=source))


def _allowing_for_fields(frames: Sequence[Frame], whole: Examination, classify: Classify) -> Examination:
    """Corrects a verdict for interlacing: two woven fields of a moving scene leave the trace of rows enlarged 2×."""
    along, across = _along_and_across(whole.detection, frames[0].is_sideways)
    doubled = _same(across, 2)
    if _enlarged(along) and not doubled:
        return whole
    if any(frame.interlaced or _is_combed(frame.pixels) for frame in frames):
        # Even if the whole passes for native, since combing can look like detail.
        return _by_fields(frames[0], whole, _classify_fields(frames, classify))
    if _enlarged(along) and _stands_still(frames):  # Then both fields show one moment.
        return whole
    # Slow motion combs nothing, and the rows' trace can carry the other axis with it. The fields lack that trace.
    if doubled and (not _enlarged(along) or _is_clearly_native(_classify_fields(frames, classify).detection)):
        return replace(whole, detection=undetermined(LIKE_INTERLACING))
    return whole


def _by_fields(frame: Frame, whole: Examination, fields: Examination) -> Examination:
    """Gives interlaced frames the verdict on their fields."""
    sideways = frame.is_sideways
    along, across = _along_and_across(whole.detection, sideways)
    field_along, field_across = _along_and_across(fields.detection, sideways)
    if fields.detection.verdict != "upscaled":
        return whole if whole.detection.verdict == "native" else replace(fields, frame=whole.frame)
    if field_along is None or field_along <= 1:
        return replace(whole, detection=undetermined(LIKE_INTERLACING))
    if _same(along, field_along) and _same(across, along):
        return whole
    if _same(field_across, field_along) and _may_be_twice(fields, field_along, axis=int(sideways)):
        length = frame.pixels.shape[1]
        field_along = round(1 / simplest_rate(1 / (2 * field_along), length), 3)
    # A field has half the rows, so its factor is the frame's only if the fields were enlarged one by one.
    known = field_across if _same(field_across, field_along) else None
    x, y = (known, field_along) if sideways else (field_along, known)
    detection = replace(fields.detection, factor=max(field_along, known or 1), factor_x=x, factor_y=y)
    return replace(fields, detection=detection, frame=whole.frame)


def _is_clearly_native(fields: Detection) -> bool:
    """The fields of a true 2× keep its trace on one axis only, so after strong compression they lean to native too."""
    return fields.verdict == "native" and fields.confidence >= CLEAR


def _may_be_twice(fields: Examination, factor: float, axis: int) -> bool:
    """The classifier expects one factor on both axes, so a field's halved one can draw the other axis along."""
    posterior = fields.posterior
    return posterior is not None and posterior.of(2 * factor, axis) > FIELD_ODDS * posterior.of(factor, axis)


def _along_and_across(detection: Detection, sideways: bool) -> tuple[float | None, float | None]:
    """The factors along the stored rows, and across them."""
    return (detection.factor_y, detection.factor_x) if sideways else (detection.factor_x, detection.factor_y)


def _enlarged(factor: float | None) -> bool:
    return factor is not None and factor > 1


def _same(one: float | None, other: float | None) -> bool:
    return one is not None and other is not None and abs(one / other - 1) < 2 * SAME_RATE


def _classify_fields(frames: Sequence[Frame], classify: Classify) -> Examination:
    fields = [replace(frame, pixels=frame.pixels[rows]) for frame in frames for rows in (np.s_[:-1:2], np.s_[1::2])]
    return classify([field.upright for field in fields])


def _stands_still(frames: Sequence[Frame]) -> bool:
    """A codec's noise differs between frames too, so this compares means over blocks."""
    first, *others = (cv2.blur(frame.pixels, (BLOCK, BLOCK)) for frame in frames)
    return bool(others) and all(cv2.norm(first, other, cv2.NORM_INF) <= STILL for other in others)


def _is_combed(pixels: Pixels) -> bool:
    if len(pixels) < 3:
        return False
    next_row, next_but_one = (cv2.norm(pixels[gap:], pixels[:-gap], cv2.NORM_L1) for gap in (1, 2))
    return next_row > COMBED * next_but_one


def _size_inside_bars(images: Sequence[Pixels]) -> tuple[int, int]:
    image = np.maximum.reduce(images)
    # Wide bars at the sides hide those above and below, and the other way round. So the rows get a second turn.
    image = _without_dark_rows(image)
    image = _without_dark_rows(image.T).T
    image = _without_dark_rows(image)
    return image.shape[1], image.shape[0]


def _without_dark_rows(image: Pixels) -> Pixels:
    levels = np.median(image[:, :: max(1, image.shape[1] // 64)], axis=1)  # It passes over a subtitle in a bar.
    (top, top_is_bar), (bottom, bottom_is_bar) = _dark_edge(levels), _dark_edge(levels[::-1])
    if abs(top - bottom) > UNEVEN_BARS:  # Bars come in pairs, so the rest of the wider one is a dark scene.
        top_is_bar = bottom_is_bar = top_is_bar if top < bottom else bottom_is_bar
        top = bottom = min(top, bottom)
    return image[top : len(image) - bottom] if top_is_bar or bottom_is_bar else image


def _dark_edge(levels: Pixels) -> tuple[int, bool]:
    """How many rows are dark and even, and whether they end in a step."""
    black = levels[0]
    first = int(np.argmax(levels > black + BAR_NOISE))
    if black > MAX_BAR_LEVEL or not first:
        return 0, False
    rise = levels[first : first + BAR_BLUR] - black
    # The edge is halfway up, since a bar that was enlarged with its image is blurred too.
    return first + int(np.argmax(rise >= rise[-1] / 2)), bool(rise[-1] >= BAR_STEP)
