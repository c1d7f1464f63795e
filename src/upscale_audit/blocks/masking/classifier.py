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
from upscale_audit.blocks.masking.threshold import resolve_sigma_stat
from upscale_audit.blocks.sums import AREA, SIDE, block_sums
from upscale_audit.images.read import Grey, Source, read_grey
from upscale_audit.images.white import check_max_value
from upscale_audit.images.write import save_picture

TINT, TINT_STRENGTH = (255, 120, 0), 0.35


def at_risk(comp_contrast_notta: Any, sigma_stat: Any) -> Any:
    return comp_contrast_notta / 255 <= sigma_stat


@dataclass(frozen=True)
class Mask:
    at_risk: NDArray[np.bool_]  # rows × columns of blocks
    sigma_stat: float
    image: Grey

    @property
    def share(self) -> float:
        return float(self.at_risk.mean())

    @property
    def dropped_pixels(self) -> int:
        """Pixels in the right and bottom margins, which fill no whole block."""
        return self.image.pixels.size - self.at_risk.size * AREA

    def overlay(self) -> Image.Image:
        """The image with its blocks at risk tinted orange."""
        picture = Image.fromarray(self.image.eight_bit()).convert("RGB")
        strength = (self.at_risk * np.uint8(255 * TINT_STRENGTH)).repeat(SIDE, 0).repeat(SIDE, 1)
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
    return Mask(at_risk(formulas.comp_contrast(root, AREA, peak), threshold), threshold, grey)
