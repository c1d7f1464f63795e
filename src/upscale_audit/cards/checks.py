"""Compares a model with its card's figures. Each `check_` function records findings in a claim's `check`."""

import math
import os
from bisect import bisect_left
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from upscale_audit.base.distributions import f_sf
from upscale_audit.base.errors import InputError
from upscale_audit.cards.checksums import compare_checksums, printed_checksums
from upscale_audit.cards.onnx_file import model_files
from upscale_audit.cards.parameters import count_parameters
from upscale_audit.cards.search import TOLERANCE, parity
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.units import NUMBER, unit_of
from upscale_audit.claims.sampling import Estimate, Share

if TYPE_CHECKING:
    import torch

FLOAT32_ROUNDING = 2e-7  # relative: a card's tools print every digit of a float, and the last ones are noise
MAX_SHOWN = 5  # labels in a message
STEPS = 10**9  # between 0 and 1, for an interval's ends


def check_parity(
    check: Check,
    module: "torch.nn.Module",
    path: Path | str,
    examples: list[Any],
    tolerance: float = TOLERANCE,
    agreement: float | None = None,
) -> None:
    """Records the result of `parity` as a finding. `agreement` is for quantised files."""
    result = parity(module, path, examples, tolerance, agreement)
    check.finding(result.holds, result.text)


def check_parameters(
    check: Check, model: "Path | str | torch.nn.Module", name: str = "parameters", *, unit: str = ""
) -> None:
    """Compares the parameter count. Only a module can refute it, since a file does not mark buffers or tied weights.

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
        return
    advice = "A file may also hold buffers and copies of tied weights, so pass the PyTorch module to decide"
    check.finding(None, f"{text}. {advice}", about=name).waits_for = "the PyTorch module"


def check_size(check: Check, path: Path | str, name: str = "size", *, unit: str = "") -> None:
    """Compares the size, including external data files. A KB may be 1000 or 1024 bytes, and so on."""
    size = sum(file.stat().st_size for file in model_files(path))
    holds = any(check.admits(name, size / scale) for scale in _scales(check, name, unit, "bytes"))
    printed = f"{check.printed(name)} {unit}".strip()
    check.finding(holds, f"Size: printed {printed}, found {size:,} bytes", about=name)


def check_checksum(check: Check, path: Path | str, card: Path | str) -> None:
    """Compares the SHA-256 of the file, and of each external data file, with the card's. Eight digits are enough."""
    from upscale_audit.papers.reading.read import read_paper

    printed = printed_checksums(read_paper(Path(card)))
    for holds, text in compare_checksums(model_files(path), printed):
        finding = check.finding(holds, text)
        if holds is None:
            finding.waits_for = "a checksum for each file"


def accuracy(labels: ArrayLike, answers: ArrayLike, *, of_class: object = None) -> Share:
    """Computes the share of right answers, overall or within one class. The items must be independent."""
    labels, answers = _classes(labels), _classes(answers)
    if labels.ndim != 1 or labels.shape != answers.shape:
        raise InputError(f"give one label and one answer for each item, not shapes {labels.shape} and {answers.shape}")
    if not len(labels):
        raise InputError("there are no items")
    if (labels.dtype.kind == "U") != (answers.dtype.kind == "U"):
        raise InputError("the labels and the answers must both be names, or both be numbers")
    asked = np.full(len(labels), True) if of_class is None else labels == of_class
    if not asked.any():
        examples = ", ".join(map(repr, np.unique(labels)[:MAX_SHOWN].tolist()))
        raise InputError(f"no item has the label {of_class!r}; the labels include {examples}")
    return Share.of(asked & (labels == answers), asked)


def check_accuracy(
    check: Check, share: Share, name: str = "accuracy", *, of: str | None = None, label: str = ""
) -> None:
    """Compares an accuracy with the card's.

    On the card's own test set it must round to the figure. On `independent` data its interval must meet the margin.
    """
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
        check.finding(None, f"{left_out:,} of the test set's {estimate.unit} are neither recorded nor available")
    elif not figure.bound and math.isclose(estimate.value, printed, rel_tol=FLOAT32_ROUNDING):
        check.matches(name, figure.number, of=of, label=label)
    else:
        check.matches(name, estimate.value, of=of, label=label)


def _classes(values: ArrayLike) -> NDArray[Any]:
    """Gives all class names one dtype. ONNX Runtime and pandas return them as objects, and HDF5 as bytes."""
    classes = np.array(np.asarray(values).tolist())
    return np.char.decode(classes, "utf-8") if classes.dtype.kind == "S" else classes


def _estimate(share: Share, scale: int) -> Estimate:
    """Gives the share an interval: the exact one if each item is right or wrong, and otherwise the bootstrap's."""
    (weight, part, whole), *others = share.terms
    is_plain_share = not others and weight == 1
    is_binary = np.isin([part, whole], (0, 1)).all() and (part <= whole).all()
    if not (is_plain_share and is_binary and whole.any()):
        return (share * scale).estimate()
    right, asked = int(part.sum()), int(whole.sum())

    def interval(tail: float) -> tuple[float, float]:
        return scale * _lower_bound(right, asked, tail), scale * (1 - _lower_bound(asked - right, asked, tail))

    return Estimate(scale * right / asked, *interval(0.025), units=asked, narrow=interval(0.05))


def _lower_bound(successes: int, trials: int, tail: float) -> float:
    """Finds Clopper and Pearson's (1934) bound: the rate at which P(at least `successes`) equals `tail`."""
    a, b = successes, trials - successes + 1

    def chance(step: int) -> float:
        return f_sf(a * (STEPS - step) / (b * step), 2 * b, 2 * a)

    return bisect_left(range(STEPS), tail, lo=1, key=chance) / STEPS if successes else 0


def _scales(check: Check, name: str, unit: str, dimension: str) -> tuple[Fraction, ...]:
    """Lists the possible sizes of the figure's unit, such as 1000 and 1024 for a KB."""
    figure = check.printed(name)
    unit = unit or figure.unit
    if not unit and dimension == NUMBER and figure.places <= 0:
        return (Fraction(1),)
    known = unit_of(unit)
    if known is None or known.dimension != dimension:
        example = "M" if dimension == NUMBER else "MB"
        raise InputError(f"{check.result.claim}/{name}: {figure} needs a unit, such as {example}, in it or in unit=")
    return known.sizes
