"""From the pieces' answers to shots, and to one answer for the film."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise

from upscale_audit.detection.films.pieces import Moment, largest_step
from upscale_audit.detection.verdict import SAME_RATE, WEAK_PEAK, Detection, undetermined

# Every piece is a chance of a false alarm. So one that most of the film does not bear out must be surer, and last.
SURE_ALONE = 0.99
SHORTEST_ALONE = 1  # in seconds
SURE_IF_SEEN_ELSEWHERE = 0.9  # for a factor that another shot has made sure of
CHANCE_ALARMS = 0.05  # of a native film's time; the judge accuses 1% to 2% of natives
WEAK_ALONE = "a trace of resampling too weak or too brief to single out a part of a film"
UNREADABLE = "a part could not be decoded: the file is damaged or cut short"


@dataclass(frozen=True, kw_only=True)
class Shot(Detection):
    start: float  # in seconds from the first frame
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, kw_only=True)
class Film(Detection):
    """The factors and the source size are those of the enlargement that lasts longest."""

    upscaled_share: float | None = None  # of the running time
    quick: bool = False  # Only a few frames were judged, together, so there is no share and there are no shots.
    shots: tuple[Shot, ...] = ()

    @property
    def is_damaged(self) -> bool:
        return any(part.reason == UNREADABLE for part in (self, *self.shots))


@dataclass(frozen=True)
class Judged:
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


def conclude(pieces: Sequence[Judged]) -> Film:
    pieces = [piece for run in _steady_runs(_without_weak_alarms(pieces)) for piece in _settled(run)]
    shots = _joined(pieces)
    upscaled, native, unknown = (
        [shot for shot in shots if shot.verdict == verdict] for verdict in ("upscaled", "native", "undetermined")
    )
    doubted = [piece.shot for piece in pieces if _is_doubted(piece)]
    if upscaled and native:
        confidence = min(max(shot.confidence for shot in side) for side in (upscaled, native))
        answer = replace(_summary(_longest_answer(upscaled)), verdict="mixed", confidence=confidence)
    elif upscaled:
        answer = _summary(_longest_answer(upscaled))
    elif unreadable := [shot for shot in unknown if shot.reason == UNREADABLE]:
        answer = _summary(unreadable)  # What is missing may be upscaled.
    elif _seconds(doubted) > CHANCE_ALARMS * _seconds(shots):
        answer = _summary(doubted)
    elif native and _seconds(native) >= _seconds(unknown):
        answer = _summary(native)
    else:
        answer = _summary(unknown)
    whole = {key: value for key, value in asdict(answer).items() if key not in ("start", "end")}
    return Film(**whole, upscaled_share=share(shots, "upscaled"), shots=tuple(shots))


def share(shots: Sequence[Shot], verdict: str) -> float:
    """Of the running time."""
    part = _seconds([shot for shot in shots if shot.verdict == verdict])
    return round(part / _seconds(shots), 5) if part else 0.0


def _is_doubted(piece: Judged) -> bool:
    """A soft shot may just be soft. But an unclear part that begins with a jump in sharpness was probably changed."""
    if piece.shot.verdict != "undetermined":
        return False
    return piece.after_step or piece.shot.reason in (WEAK_ALONE, WEAK_PEAK)


def _without_weak_alarms(pieces: Sequence[Judged]) -> list[Judged]:
    shots = [piece.shot for piece in pieces]
    usual = _longest_answer([shot for shot in shots if shot.verdict == "upscaled"])
    most_of_film = usual[:1] if _seconds(usual) > _seconds(shots) / 2 else []
    groups = _alike(pieces)
    sure = [group[0].shot for group in groups if _stands_alone(group)]
    kept = []
    for group in groups:
        first = group[0].shot
        witnesses = most_of_film
        if max(piece.shot.confidence for piece in group) >= SURE_IF_SEEN_ELSEWHERE:
            witnesses = most_of_film + sure
        if first.verdict != "upscaled" or any(same_answer(first, shot) for shot in witnesses):
            kept += group
        else:
            for piece in group:
                kept.append(replace(piece, shot=as_shot(undetermined(WEAK_ALONE), piece.shot.start, piece.shot.end)))
    return kept


def _stands_alone(group: Sequence[Judged]) -> bool:
    sure = [piece.shot for piece in group if piece.shot.verdict == "upscaled" and piece.shot.confidence >= SURE_ALONE]
    return _seconds(sure) >= SHORTEST_ALONE


def _alike(pieces: Sequence[Judged]) -> list[list[Judged]]:
    """Neighbours with one answer and no cut between them."""
    groups: list[list[Judged]] = []
    for piece in pieces:
        if piece.after_cut or not same_answer(piece.shot, groups[-1][0].shot):
            groups.append([])
        groups[-1].append(piece)
    return groups


def _steady_runs(pieces: Sequence[Judged]) -> Iterator[Sequence[Judged]]:
    """Pieces that were divided only for their length."""
    starts = [place for place, piece in enumerate(pieces) if piece.after_cut or piece.after_step]
    for start, stop in pairwise([*starts, len(pieces)]):
        yield pieces[start:stop]


def _settled(run: Sequence[Judged]) -> list[Judged]:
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


def _divided_anew(before: Judged, after: Judged) -> tuple[Judged, Judged]:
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


def _joined(pieces: Sequence[Judged]) -> list[Shot]:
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
