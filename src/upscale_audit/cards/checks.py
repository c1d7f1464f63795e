"""Holds a model against its card's figures. Each `check_` function records findings in a claim's `check`."""

import math
import os
import re
from bisect import bisect_left
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from upscale_audit.base.distributions import f_sf
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import sha256
from upscale_audit.cards.onnx_file import count_parameters, model_files
from upscale_audit.cards.search import TOLERANCE, parity
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.units import NUMBER, unit_of
from upscale_audit.claims.sampling import Estimate, Share

if TYPE_CHECKING:
    import torch

HEX = re.compile(r"\b[0-9a-f]{8,64}\b")  # A card may shorten a checksum.
FLOAT32_ROUNDING = 2e-7  # relative: a card's tools print every digit of a float, and the last ones are noise
STEPS = 10**9  # between 0 and 1, for an interval's ends


def check_parity(
    check: Check, module: "torch.nn.Module", path: Path | str, examples: list[Any], tolerance: float = TOLERANCE
) -> None:
    result = parity(module, path, examples, tolerance)
    check.finding(result.holds, result.text)


def check_parameters(
    check: Check, model: "Path | str | torch.nn.Module", name: str = "parameters", *, unit: str = ""
) -> None:
    """A module gives the exact count. An ONNX file gives a few readings, since exporters fold BatchNorm away.

    `unit` is for a figure whose label holds it, such as "Params (M)".
    """
    scale = _scales(check, name, unit, NUMBER)[0]
    printed = f"Parameters: printed {check.printed(name)}{unit}"
    if not isinstance(model, str | os.PathLike):
        total = sum(parameter.numel() for parameter in model.parameters())
        check.finding(check.admits(name, total / scale), f"{printed}, found {total:,}", about=name)
        return
    count = count_parameters(Path(model))
    text = f"{printed}, found {count.stored:,} in the file"
    if count.biases:
        text += ", or {1:,} or {2:,} with the BatchNorm that may be folded into it".format(*count.readings)
    if any(check.admits(name, reading / scale) for reading in count.readings):
        check.finding(True, text, about=name)
    elif check.printed(name).high * scale < count.layer_weights:
        check.finding(False, text, about=name)
    else:
        advice = "An exporter may drop or add numbers, so only the PyTorch module would decide"
        check.finding(None, f"{text}. {advice}", about=name).waits_for = "the PyTorch module"


def check_size(check: Check, path: Path | str, name: str = "size", *, unit: str = "") -> None:
    """With the files that hold its weights. A KB may be 1000 or 1024 bytes, and so on."""
    size = sum(file.stat().st_size for file in model_files(path))
    holds = any(check.admits(name, size / scale) for scale in _scales(check, name, unit, "bytes"))
    printed = f"{check.printed(name)} {unit}".strip()
    check.finding(holds, f"Size: printed {printed}, found {size:,} bytes", about=name)


def check_checksum(check: Check, path: Path | str, card: Path | str) -> None:
    """The card must print the file's SHA-256, or at least its first 8 digits."""
    from upscale_audit.papers.reading.read import read_paper

    file = model_files(path)[0]
    found, printed = sha256(file), HEX.findall(read_paper(Path(card)).text.lower())
    holds = any(map(found.startswith, printed))
    check.finding(holds, f"{file.name} has the SHA-256 {found}, which the card {'prints' if holds else 'lacks'}")


def accuracy(labels: ArrayLike, answers: ArrayLike, *, of_class: object = None) -> Share:
    """The share of right answers, overall or among the items of one class. The items must be independent."""
    labels, answers = np.asarray(labels), np.asarray(answers)
    if labels.ndim != 1 or labels.shape != answers.shape:
        raise InputError(f"give one label and one answer for each item, not shapes {labels.shape} and {answers.shape}")
    if (labels.dtype.kind in "US") != (answers.dtype.kind in "US"):
        raise InputError("the labels and the answers must both be names, or both be numbers")
    asked = np.full(len(labels), True) if of_class is None else labels == of_class
    if not asked.any():
        raise InputError("there are no items" if of_class is None else f"no item has the label {of_class!r}")
    return Share.of(asked & (labels == answers), asked)


def check_accuracy(
    check: Check, share: Share, name: str = "accuracy", *, of: str | None = None, label: str = ""
) -> None:
    """On the card's own test set it must round to the figure. On `independent` data its interval meets the margin."""
    figure = check.printed(name, of=of)
    scale = 100 if figure.unit in ("%", "percent") or figure.number > 1 else 1
    estimate, printed = _estimate(share, scale), float(figure.number)
    if check.result.evidence == "independent":
        errors = f"{1 - estimate.value / scale:.1%} wrong, against the card's {1 - printed / scale:.1%}"
        better = ", so better than printed" if estimate.low > printed else ""
        check.measured(name, estimate, of=of, label=label, aside=errors + better)
        return
    check.note(f"{label or name}, with its 95% interval: {estimate.show()}, on {estimate.units:,} {estimate.unit}.")
    if left_out := sum(use.left_out for use in check.result.records):
        check.finding(None, f"{left_out:,} of the test set's {estimate.unit} are neither recorded nor at hand")
    elif not figure.bound and math.isclose(estimate.value, printed, rel_tol=FLOAT32_ROUNDING):
        check.matches(name, figure.number, of=of, label=label)
    else:
        check.matches(name, estimate.value, of=of, label=label)


def _estimate(share: Share, scale: int) -> Estimate:
    """Items that are each right or wrong have an exact interval, which is narrower than the bootstrap's."""
    (weight, part, whole), *others = share.terms
    if others or weight != 1 or not np.isin([part, whole], (0, 1)).all() or (part > whole).any() or not whole.any():
        return (share * scale).estimate()
    right, asked = int(part.sum()), int(whole.sum())

    def interval(tail: float) -> tuple[float, float]:
        return scale * _lower_bound(right, asked, tail), scale * (1 - _lower_bound(asked - right, asked, tail))

    return Estimate(scale * right / asked, *interval(0.025), units=asked, narrow=interval(0.05))


def _lower_bound(successes: int, trials: int, tail: float) -> float:
    """Clopper and Pearson's (1934): the rate that gives at least so many successes with the chance `tail`."""
    a, b = successes, trials - successes + 1

    def chance(step: int) -> float:
        return f_sf(a * (STEPS - step) / (b * step), 2 * b, 2 * a)

    return bisect_left(range(STEPS), tail, lo=1, key=chance) / STEPS if successes else 0


def _scales(check: Check, name: str, unit: str, dimension: str) -> tuple[Fraction, ...]:
    """What one of the figure's units may stand for."""
    figure = check.printed(name)
    unit = unit or figure.unit
    if not unit and dimension == NUMBER and figure.places <= 0:
        return (Fraction(1),)
    known = unit_of(unit)
    if known is None or known.dimension != dimension:
        example = "M" if dimension == NUMBER else "MB"
        raise InputError(f"{check.result.claim}/{name}: {figure} needs a unit, such as {example}, in it or in unit=")
    return known.sizes
