"""Each file's answer as JSON, as rows of text and as CSV, and the totals of a run."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from upscale_audit.base.output import CHECKSUM, Kind, sealed, starts_with, text_cell, unedited
from upscale_audit.imaging.detection.shots import UNREADABLE, Shot, Video, same_answer, share
from upscale_audit.imaging.detection.verdict import TOO_LITTLE, Detection

VERDICTS = ("upscaled", "mixed", "undetermined", "native", "error")
KEYS = ("verdict", "factor", "factor_x", "factor_y", "source_size", "confidence")
HEADINGS = ("verdict", "factor", "source", "confidence", "path")
CSV_HEADER = (
    "path,verdict,factor,factor_x,factor_y,source_width,source_height,confidence,upscaled_share,quick,reason,checksum\n"
)
CSV_TABLE = Kind("unedited table of verdicts", unedited(starts_with(CSV_HEADER)))
QUICK = "quick: a few frames were classified together, so a single upscaled or native shot can be missed"
MAX_STRETCHES = 20  # of one video, in the terminal


@dataclass(frozen=True)
class Answer:
    path: str
    detection: Detection | None = None
    error: str | None = None

    @property
    def verdict(self) -> str:
        return self.detection.verdict if self.detection else "error"

    @property
    def is_damaged(self) -> bool:
        return isinstance(self.detection, Video) and self.detection.is_damaged

    @property
    def shots(self) -> tuple[Shot, ...]:
        return self.detection.shots if isinstance(self.detection, Video) else ()


def as_json(answer: Answer) -> dict[str, Any]:
    found = answer.detection
    if found is None:
        return {"path": answer.path, **dict.fromkeys(KEYS), "verdict": "error", "error": answer.error}
    line = {"path": answer.path, **_json_keys(found)}
    if isinstance(found, Video) and found.quick:
        line |= {"quick": True}
    elif isinstance(found, Video):
        shots = [{"start": shot.start, "end": shot.end, **_json_keys(shot)} for shot in found.shots]
        line |= {"upscaled_share": found.upscaled_share, "shots": shots}
    return line


def as_rows(answer: Answer) -> list[tuple[str, ...]]:
    """The file's own row, and indented ones that explain it."""
    if answer.detection is None:
        return [("error", "", "", "", answer.path)]
    rows: list[tuple[str, ...]] = [(answer.verdict, *figures(answer.detection), answer.path)]
    rows += [("", "", "", "", f"  {remark}") for remark in remarks(answer.detection)]
    parts = stretches(answer.shots)
    if len(parts) > 1:
        for part in parts[:MAX_STRETCHES]:
            when = f"  {span(part)}: {part.reason}" if part.reason else f"  {span(part)}"
            rows.append((f"  {part.verdict}", *figures(part), when))
        if len(parts) > MAX_STRETCHES:
            rows.append(("", "", "", "", f"  and {len(parts) - MAX_STRETCHES:,} more, which --json and --html list"))
    return rows


def as_csv(answers: Sequence[Answer]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for answer in answers:
        line = as_json(answer)
        factors = line["factor"], line["factor_x"], line["factor_y"]
        source = line["source_size"] or (None, None)
        confidence = None if answer.verdict == "undetermined" else line["confidence"]
        video = line.get("upscaled_share"), "yes" if line.get("quick") else ""
        reason = text_cell(answer.error or line.get("reason", ""))
        writer.writerow(
            [text_cell(answer.path), answer.verdict, *factors, *source, confidence, *video, reason, CHECKSUM]
        )
    return sealed(CSV_HEADER + text.getvalue())


def totals(answers: Sequence[Answer]) -> str:
    counts = Counter(answer.verdict for answer in answers)
    names = {"error": "not read"}
    parts = [f"{counts[verdict]:,} {names.get(verdict, verdict)}" for verdict in VERDICTS if counts[verdict]]
    return f"{len(answers):,} {'file' if len(answers) == 1 else 'files'}: {', '.join(parts)}"


def caught(answers: Sequence[Answer], verdicts: Collection[str]) -> list[str]:
    """Names the files that fail the gate, each with the cause."""
    causes = ((_why_caught(answer, verdicts), answer.path) for answer in answers)
    return [f"{cause}: {path}" for cause, path in causes if cause]


def _why_caught(answer: Answer, verdicts: Collection[str]) -> str | None:
    """A video also fails for any of its shots but a blank one. A damaged video may hide any verdict."""
    if verdicts and answer.is_damaged:
        return f"{answer.verdict}, damaged or cut short"
    if answer.verdict in verdicts:
        return answer.verdict
    for shot in answer.shots:
        if shot.verdict in verdicts and shot.reason != TOO_LITTLE:
            return f"{answer.verdict}, with {shot.verdict} shots"
    return None


def figures(found: Detection) -> tuple[str, str, str]:
    """The factor, the source size and the confidence, each empty where there is none."""
    factor = source = ""
    if found.source_size:
        across, down = (f"{each:.2f}×" if each else "?" for each in (found.factor_x, found.factor_y))
        factor = across if across == down else f"{across} wide, {down} high"
        source = "×".join(str(side or "?") for side in found.source_size)
    elif found.verdict in ("upscaled", "mixed"):
        factor = source = "?"
    return factor, source, "" if found.verdict == "undetermined" else f"{found.confidence:.3f}"


def remarks(found: Detection) -> list[str]:
    said = [found.reason] if found.reason else []
    if isinstance(found, Video) and found.quick:
        if found.is_damaged and not found.reason:
            said.append(UNREADABLE)
        said.append(QUICK)
    elif isinstance(found, Video):
        shares = {verdict: share(found.shots, verdict) for verdict in ("upscaled", "native", "undetermined")}
        parts = [f"{_percent(part)} {verdict}" for verdict, part in shares.items() if part]
        count = f"{len(found.shots):,} {'shot' if len(found.shots) == 1 else 'shots'}"
        said.append(f"{count} in {clock(found.shots[-1].end)}: {', '.join(parts)}")
    return said


def stretches(shots: Sequence[Shot]) -> list[Shot]:
    """Neighbouring shots with one answer as one, with the lowest of their confidences."""
    joined: list[Shot] = []
    for shot in shots:
        last = joined[-1] if joined else None
        if last and same_answer(last, shot) and (last.source_size, last.reason) == (shot.source_size, shot.reason):
            joined[-1] = replace(last, end=shot.end, confidence=min(last.confidence, shot.confidence))
        else:
            joined.append(shot)
    return joined


def span(shot: Shot) -> str:
    return f"{clock(shot.start)}–{clock(shot.end)}"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"


def _percent(part: float) -> str:
    """A part is never rounded to nothing, or to the whole."""
    if part < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < part < 1 else f"{part:.0%}"


def _json_keys(found: Detection) -> dict[str, Any]:
    values = asdict(found)
    return {key: values[key] for key in KEYS} | ({"reason": found.reason} if found.reason else {})
