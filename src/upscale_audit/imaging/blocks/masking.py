"""The masking report's rule, that a block is at risk where its deviation is at most σ_stat, and how it scores."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.base.errors import InputError, check_path, option
from upscale_audit.imaging.blocks import formulas
from upscale_audit.imaging.blocks.terms import AREA, SIDE, block_sums, terms_from_sums
from upscale_audit.imaging.images.data_range import Limits, Ranges, check_max_value, check_window
from upscale_audit.imaging.images.loading import no_units
from upscale_audit.imaging.images.models import MODELS, TITLES
from upscale_audit.imaging.images.range_check import RangeCheck
from upscale_audit.imaging.images.read import Grey, Source, read_grey
from upscale_audit.imaging.images.write import save_picture

# From the masking report's Table 2. A guard keeps them equal to the ledger's.
PUBLISHED = {"standard": 0.101, "swinir": 0.08, "high-fidelity": 0.086, "digital-art": 0.075}
MAX_SIGMA = 0.5  # half black and half white


def resolve_sigma_stat(given: float | str) -> float:
    if (name := str(given).lower()) in MODELS:
        return PUBLISHED[name]
    shown = option("sigma_stat", given)
    try:
        value = float(given)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{shown}: is neither a number nor one of {', '.join(MODELS)}") from None
    if isinstance(given, bool) or not 0 <= value <= MAX_SIGMA:
        raise InputError(f"{shown}: must lie in 0 to {MAX_SIGMA}; divide an 8-bit value by 255")
    return value


def caveat(given: float | str) -> str | None:
    if (name := str(given).lower()) not in MODELS:
        return None
    return (
        f"σ_stat = {resolve_sigma_stat(name):g} is the published value for {TITLES[name]}. It was calibrated on "
        "NIH X-rays only; `upscale-audit calibrate` finds one for your images."
    )


@dataclass(frozen=True)
class Masking:
    """A block is masked when its structure term looks good although its pixels barely correlate."""

    min_structure: float = 0.9
    max_rho: float = 0.5

    @property
    def name(self) -> str:
        return f"S ≥ {self.min_structure} though ρ < {self.max_rho}"

    def holds(
        self, structure: NDArray[Any], rho: NDArray[Any], sigma_gt: NDArray[Any], sigma_notta: NDArray[Any]
    ) -> NDArray[np.bool_]:
        """One flat block has lost, or been given, all of the detail. Two flat blocks have none to hide."""
        both_flat = (sigma_gt == 0) & (sigma_notta == 0)
        unrelated = np.nan_to_num(rho) < self.max_rho
        return np.asarray((structure >= self.min_structure) & unrelated & ~both_flat)


MASKING = Masking()


def masked_share(original: Grey, upscaled: Grey) -> float | None:
    """None if the images hold no whole block."""
    if min(original.pixels.shape) < SIDE:
        return None
    terms = terms_from_sums(*block_sums([original, upscaled]))
    return float(MASKING.holds(terms.structure, terms.rho, terms.sigma_gt, terms.sigma_notta).mean())


MEANING = "This marks flatness, not damage: a flat part of an untouched original is marked too."
TINT, FAINTEST, STRONGEST = (255, 120, 0), 0.03, 0.6
STEEPNESS = 6  # Most flagged blocks of an X-ray lie above 0.5, so an even scale would shade them all alike.


def at_risk(comp_contrast_notta: Any, sigma_stat: Any) -> Any:
    return comp_contrast_notta / 255 <= sigma_stat


def blindness(sigma: NDArray[np.float64]) -> NDArray[np.float64]:
    """The structure term of two blocks that both have this deviation, and no correlation at all."""
    return np.asarray(formulas.structure(0, sigma**2, float(formulas.C3)))


@dataclass(frozen=True)
class Mask:
    at_risk: NDArray[np.bool_]  # rows × columns of blocks
    sigma_stat: float
    image: Grey
    blindness: NDArray[np.float64]  # for every block, the S that unrelated content would still score

    @property
    def share(self) -> float:
        return float(self.at_risk.mean())

    @property
    def blind_share(self) -> float:
        """Of all blocks, those at risk where unrelated content would pass for a good match."""
        return float((self.at_risk & (self.blindness >= MASKING.min_structure)).mean())

    @property
    def dropped_pixels(self) -> int:
        """Pixels in the right and bottom margins, which fill no whole block."""
        return self.image.pixels.size - self.at_risk.size * AREA

    def overlay(self) -> Image.Image:
        """The image with its blocks at risk tinted orange, the more strongly the blinder SSIM is there."""
        picture = Image.fromarray(self.image.eight_bit()).convert("RGB")
        shade = FAINTEST + (STRONGEST - FAINTEST) * self.blindness**STEEPNESS
        strength = np.where(self.at_risk, 255 * shade, 0).astype(np.uint8).repeat(SIDE, 0).repeat(SIDE, 1)
        picture.paste(TINT, (0, 0), Image.fromarray(strength))
        return picture

    def save_overlay(self, path: str | Path) -> None:
        """Write the overlay as a PNG. Only an earlier overlay is replaced."""
        save_picture(self.overlay(), check_path(path, "path"), kind="mask")


def mask(image: Source, sigma_stat: float | str, *, max_value: float | None = None, window: Limits = None) -> Mask:
    """Which blocks of a reconstruction are at risk. `sigma_stat` is a number or a published model's name."""
    ranges = Ranges(check_max_value(max_value), window=check_window(window))
    return mask_in_set(image, resolve_sigma_stat(sigma_stat), ranges, RangeCheck([], ranges))


def mask_in_set(image: Source, threshold: float, ranges: Ranges, range_check: RangeCheck) -> Mask:
    """Mask one of the images that `range_check` covers."""
    grey = read_grey(image, max_value=ranges.original, window=ranges.window, check_range=False)
    name = image if isinstance(image, str | os.PathLike) else "the image"
    range_check.check(name, grey.usage)
    if ranges.window and not grey.window:
        raise no_units(name)
    try:
        (total, squares), data_range = block_sums([grey])
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    root = np.sqrt(formulas.comoment(AREA, squares, total, total))
    flagged = at_risk(formulas.comp_contrast(root, AREA, data_range), threshold)
    return Mask(flagged, threshold, grey, blindness(formulas.sigma(root, AREA, data_range)))


CELLS = ("true_positive", "false_negative", "false_positive", "true_negative")
LABELS = {
    "accuracy_pct": "accuracy, %",
    "recall_masking_pct": "masking recall, %",
    "recall_non_masking_pct": "non-masking recall, %",
    "constant_accuracy_pct": "constant answer, %",
    "balanced_accuracy_pct": "balanced accuracy, %",
    "mcc": "MCC",
}


@dataclass(frozen=True)
class Confusion:
    """Counts, or arrays of counts. Positive means masking. Shares are in percent, and NaN where undefined."""

    tp: Any
    fn: Any
    fp: Any
    tn: Any

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        return cls(*(row[cell] for cell in CELLS))

    @property
    def total(self) -> Any:
        return self.tp + self.fn + self.fp + self.tn

    @property
    def accuracy_pct(self) -> Any:
        return 100 * _ratio(self.tp + self.tn, self.total)

    @property
    def recall_masking_pct(self) -> Any:
        return 100 * _ratio(self.tp, self.tp + self.fn)

    @property
    def recall_non_masking_pct(self) -> Any:
        return 100 * _ratio(self.tn, self.fp + self.tn)

    @property
    def masking_pct(self) -> Any:
        return 100 * _ratio(self.tp + self.fn, self.total)

    @property
    def constant_accuracy_pct(self) -> Any:
        """What always giving the commoner answer scores."""
        return np.maximum(self.masking_pct, 100 - self.masking_pct)

    @property
    def gain_pct(self) -> Any:
        """Points of accuracy over the constant answer."""
        return self.accuracy_pct - self.constant_accuracy_pct

    @property
    def balanced_accuracy_pct(self) -> Any:
        return (self.recall_masking_pct + self.recall_non_masking_pct) / 2

    @property
    def mcc(self) -> Any:
        """Matthews' correlation: 1 is perfect, and 0 is no better than a guess."""
        tp, fn, fp, tn = (np.asarray(cell, np.float64) for cell in (self.tp, self.fn, self.fp, self.tn))
        return _ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))

    def context(self) -> dict[str, float | None]:
        """What belongs beside the report's three figures."""
        return self._rounded("constant_accuracy_pct", "balanced_accuracy_pct", "mcc")

    def scores(self) -> dict[str, float | None]:
        return self._rounded(*LABELS)

    def _rounded(self, *names: str) -> dict[str, float | None]:
        values = {name: float(getattr(self, name)) for name in names}
        return {name: None if np.isnan(value) else round(value, 4) for name, value in values.items()}


def _ratio(part: Any, whole: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(part, np.float64) / np.asarray(whole, np.float64)
