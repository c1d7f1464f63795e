"""A film in, its shots out. Only a few seconds of frames are held at a time."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from upscale_audit.base.parallel import stream
from upscale_audit.detection.films.files import Pipe
from upscale_audit.detection.films.footage import Judge, judge_footage
from upscale_audit.detection.films.pieces import Piece, pieces
from upscale_audit.detection.films.shots import UNREADABLE, Film, Judged, Shot, as_shot, conclude
from upscale_audit.detection.frames import Examination
from upscale_audit.detection.verdict import undetermined
from upscale_audit.detection.video import few_frames, is_cut_short, read_film


def examine_quickly(path: Path, judge: Judge) -> Examination:
    frames = few_frames(path)
    last = frames[-1]
    alike = [frame for frame in frames if (frame.pixels.shape, frame.turns) == (last.pixels.shape, last.turns)]
    found = judge_footage(alike, judge)
    detection = found.detection
    if detection.verdict != "upscaled" and is_cut_short(path):
        detection = undetermined(UNREADABLE)
    return replace(found, detection=Film(**asdict(detection), quick=True))


def examine_film(source: Path | Pipe, judge: Judge, advance: Callable[[float], None] | None = None) -> Examination:
    """The frame and the features are those of a piece that gives the film's answer."""

    def one(piece: Piece) -> tuple[Judged, Examination | None]:
        found = judge_footage(piece.frames, judge) if piece.frames else None
        shot = as_shot(found.detection if found else undetermined(UNREADABLE), piece.start, piece.end)
        return Judged(shot, piece.after_cut, piece.after_step, piece.moments), found

    judged = []
    examples = _Examples()
    film = read_film(source, advance or (lambda share: None))
    for piece, found in stream(one, pieces(film), ahead=1, pixels=_pixels):
        judged.append(piece)
        if found:
            examples.add(piece.shot, found)
    answer = conclude(judged)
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

    def of(self, film: Film) -> Examination:
        verdict = "upscaled" if film.verdict == "mixed" else film.verdict
        _, found = self.best.get(verdict) or next(iter(self.best.values()))
        return found


def _pixels(piece: Piece) -> int:
    return sum(frame.pixels.size for frame in piece.frames)
