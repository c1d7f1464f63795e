"""Applies the rule to a reconstruction alone, and draws its answer."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.base.errors import InputError, check_path
from upscale_audit.blocks import formulas
from upscale_audit.blocks.masking.masked import MASKING
from upscale_audit.blocks.masking.threshold import resolve_sigma_stat
from upscale_audit.blocks.sums import AREA, SIDE, block_sums
from upscale_audit.images.read import Grey, Source, read_grey
from upscale_audit.images.white import check_max_value
from upscale_audit.images.write import save_picture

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
        return float((self.at_risk & (self.blindness >= MASKING.least_structure)).mean())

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


def mask(image: Source, sigma_stat: float | str, *, max_value: float | None = None) -> Mask:
    """Which blocks of a reconstruction are at risk. `sigma_stat` is a number or a published model's name."""
    threshold = resolve_sigma_stat(sigma_stat)
    grey = read_grey(image, max_value=check_max_value(max_value))
    try:
        (total, squares), peak = block_sums([grey])
    except InputError as error:
        raise InputError(f"{image if isinstance(image, str | os.PathLike) else 'the image'}: {error}") from None
    root = np.sqrt(formulas.comoment(AREA, squares, total, total))
    flagged = at_risk(formulas.comp_contrast(root, AREA, peak), threshold)
    return Mask(flagged, threshold, grey, blindness(formulas.sigma(root, AREA, peak)))
