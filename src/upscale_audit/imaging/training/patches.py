"""64×64 patches, resampled as the card describes."""

from collections.abc import Callable
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.images.patches import crops
from upscale_audit.imaging.images.read import Pixels

MADE_BY = "upscale-audit train"  # marks our own ONNX files, which must never pass for the authors'
FACTORS = (2, 3, 4)
# OpenCV's INTER_ flags, as numbers, so that the card can be judged from its records without OpenCV.
KERNELS = {"nearest": 0, "linear": 1, "cubic": 2, "lanczos4": 4, "area": 3}


class Task(StrEnum):
    FACTOR = "factor"
    BINARY = "binary"

    @property
    def factors(self) -> tuple[int, ...]:
        """The factors of one balanced round; 1 is native."""
        return FACTORS if self is Task.FACTOR else (1, 1, 1, *FACTORS)

    def label(self, factor: int) -> int:
        return FACTORS.index(factor) if self is Task.FACTOR else int(factor > 1)


class Reading(StrEnum):
    """The card does not say whether it crops or resamples first."""

    CROP = "crop"
    WHOLE = "whole"

    @property
    def meaning(self) -> str:
        return "crops resampled alone" if self is Reading.CROP else "crops from anywhere in an image resampled whole"


def resample(image: Pixels, factor: int, kernel: str) -> Pixels:
    import cv2

    if factor == 1:
        return image
    height, width = image.shape
    small = cv2.resize(image, (width // factor, height // factor), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, (width, height), interpolation=KERNELS[kernel]), np.uint8)


def trim(image: Pixels) -> Pixels:
    """Sides that 2, 3 and 4 divide, so that each factor is exact."""
    return image[: image.shape[0] // 12 * 12, : image.shape[1] // 12 * 12]


def draw(
    image: Pixels,
    factor: int,
    kernel: str,
    reading: Reading,
    count: int,
    rng: np.random.Generator,
    *,
    flat: bool = False,
    after: Callable[[Pixels], Pixels] = np.asarray,
) -> Pixels:
    """Patches upscaled by `factor`. `after` is applied to the image once it is upscaled."""
    if reading is Reading.CROP:
        return crops(image, count, rng, flat=flat, change=lambda patch: after(resample(patch, factor, kernel)))
    return crops(after(resample(trim(image), factor, kernel)), count, rng, flat=flat)


def normalise(patches: Pixels) -> NDArray[np.float32]:
    """Zero mean and unit spread, as the network's n × 1 × 64 × 64 input."""
    values = patches.astype(np.float32)[:, None]
    mean, spread = values.mean((2, 3), keepdims=True), values.std((2, 3), keepdims=True)
    return np.asarray((values - mean) / (spread + 1e-8), np.float32)
