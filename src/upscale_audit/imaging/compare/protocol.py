"""How the scores are taken: the words that every output states, and the planes that are scored."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.imaging.compare.metrics import METRICS, Metric, PlanePairs, psnr, ssim
from upscale_audit.imaging.images.data_range import Ranges
from upscale_audit.imaging.images.pair_check import STUDIO_BLACK, STUDIO_RANGE
from upscale_audit.imaging.images.read import Grey

Channel: TypeAlias = Literal["luma", "luma-unrounded", "pyiqa", "rgb"]
GreyRgb: TypeAlias = Literal["auto", "grey", "colour"]  # how to score a grey image that was saved as RGB

CHANNELS = {
    "luma": "studio-range BT.601 luma, rounded to 8 bits as MATLAB does (16 for deeper images)",
    "luma-unrounded": "studio-range BT.601 luma, not rounded",
    "pyiqa": "studio-range BT.601 luma as in pyiqa, rounded only for SSIM, whose contrast-structure term is at least 0",
    "rgb": "all three of R, G and B",
}
# How pyiqa 0.1.16 differs from the usual metrics, with `test_y_channel=True, color_space="ycbcr"`.
PYIQA: dict[str, dict[str, Any]] = {
    "psnr": {"measure": partial(psnr, epsilon=1e-8), "rounded_luma": False},
    "ssim": {"measure": partial(ssim, clamp=True), "rounded_luma": True},
}


@dataclass(frozen=True)
class Protocol:
    channel: Channel = "luma"
    shave: int = 0
    from_inputs: bool = False
    grey_rgb: GreyRgb = "auto"
    grey_as_colour: int = 0  # grey images that were scored as colour
    folders: int = 1

    @property
    def metrics(self) -> list[Metric]:
        metrics = [self._on_channel(metric) for metric in METRICS]
        if not self.from_inputs:
            return metrics
        # Under names of their own, so that no script or table takes them for the paper's.
        return [replace(metric, key=f"lr_{metric.key}", title=f"LR-{metric.title}") for metric in metrics]

    def _on_channel(self, metric: Metric) -> Metric:
        if self.channel == "pyiqa" and metric.key in PYIQA:
            return replace(metric, **PYIQA[metric.key])
        return replace(metric, rounded_luma=self.channel == "luma")

    def takes_as_colour(self, reference: Grey) -> bool:
        """Whether a grey reference is scored as colour, whatever else its folder holds."""
        if self.grey_rgb != "auto":
            return self.grey_rgb == "colour" and reference.saved_as_rgb
        # pyiqa converts every file that it opens to 8-bit RGB.
        return self.channel == "pyiqa" and reference.data_range == 255 and not reference.window

    @property
    def _grey_text(self) -> str:
        if not self.grey_as_colour:
            return "grey images as they are"
        if self.grey_rgb == "colour":
            return f"grey images as they are, but as colour where saved as RGB ({self.grey_as_colour:,})"
        if self.channel == "pyiqa":
            return f"8-bit grey images as colour ({self.grey_as_colour:,})"
        return (
            f"grey images as they are, but as colour where saved as RGB among colour images ({self.grey_as_colour:,})"
        )

    @property
    def text(self) -> str:
        steps = [
            f"Colour images on {CHANNELS[self.channel]}",
            self._grey_text,
            f"{self.shave} px shaved from each edge" if self.shave else "no edge shaved",
            "SSIM with an 11×11 Gaussian window (σ = 1.5) over valid positions and population variance",
            "the mean over images." if self.folders == 1 else "the mean over each folder's images, then over folders.",
        ]
        if not self.from_inputs:
            return "; ".join(steps)
        return (
            "Consistency with the low-resolution inputs, not fidelity to originals: each output is first reduced "
            "(bicubic) to its input's size. Not comparable with published PSNR or SSIM, and not a measure of quality. "
            + "; ".join(steps)
        )


@dataclass(frozen=True)
class CompareOptions:
    protocol: Protocol
    regions: int = 0  # how many to find in each image
    ranges: Ranges = field(default_factory=Ranges)
    allow_mismatch: bool = False


Plane: TypeAlias = NDArray[Any]

# As in MATLAB's rgb2ycbcr: Y = 16 + 65.481 R + 128.553 G + 24.966 B, for R, G and B on [0, 1].
STUDIO_THOUSANDTHS = (65481, 128553, 24966)


def planes(reference: Grey, upscaled: Grey, channel: Channel, *, rounded: bool) -> tuple[PlanePairs, int]:
    """Pairs of planes of one type, and their data range.

    The reference says whether the image is grey, so all methods are scored alike, however they tint or save it.
    """
    if channel == "rgb" and (reference.from_colour or upscaled.from_colour):
        first, second = _rgb(reference), _rgb(upscaled)
    elif not reference.from_colour:
        first, second = [reference.pixels], [upscaled.pixels]
    else:
        data_range = 255 if reference.data_range <= 255 else 65535
        x, y = (_studio_luma(picture, data_range, rounded=rounded) for picture in (reference, upscaled))
        return [(x, y)], data_range
    if reference.data_range != upscaled.data_range:
        first = [plane.astype(np.float64) for plane in first]
        second = [plane.astype(np.float64) * reference.data_range / upscaled.data_range for plane in second]
    return list(zip(first, second, strict=True)), reference.data_range


def reduced(upscaled: Grey, small: Grey) -> Grey:
    """What would have been the input if this output had been the original: at the input's size, in its levels."""

    def reduce(plane: Plane) -> Plane:
        image = Image.fromarray(plane.astype(np.float32)).resize(small.pixels.shape[::-1], Image.Resampling.BICUBIC)
        levels = np.asarray(image) * np.float32(small.data_range / upscaled.data_range)
        return np.asarray(np.rint(levels.clip(0, small.data_range)), small.pixels.dtype)

    colour = np.dstack([reduce(plane) for plane in _rgb(upscaled)]) if upscaled.from_colour else None
    return Grey(reduce(upscaled.pixels), small.data_range, upscaled.from_colour, colour=colour)


def from_y_plane(picture: Grey) -> Grey:
    """A studio-range Y plane as the full-range luma that it stands for. `_studio_luma` gives the plane back exactly."""
    level = picture.data_range // 255
    return Grey(picture.pixels.astype(np.int32) - STUDIO_BLACK * level, STUDIO_RANGE * level)


def _rgb(picture: Grey) -> list[Plane]:
    if picture.colour is None:
        return [picture.pixels] * 3
    return [picture.colour[..., channel] for channel in range(3)]


def _studio_luma(picture: Grey, data_range: int, *, rounded: bool) -> Plane:
    """Whole numbers until the one division, so that an exact half stays one. MATLAB rounds it up, and NumPy to even."""
    weights = np.array(STUDIO_THOUSANDTHS, np.float64) * (data_range // 255)
    luma: Plane = (
        picture.pixels * weights.sum() if picture.colour is None else picture.colour.astype(np.float64) @ weights
    )
    luma /= 1000 * picture.data_range
    luma += STUDIO_BLACK * data_range // 255
    if not rounded:
        return luma
    luma += 0.5
    return luma.astype(np.uint8 if data_range == 255 else np.uint16)
