"""How the scores are taken, in the words that every output states."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from upscale_audit.compare.metrics import METRICS, Metric
from upscale_audit.images.data_range import Ranges

Channel: TypeAlias = Literal["luma", "luma-unrounded", "rgb"]

CHANNELS = {
    "luma": "studio-range BT.601 luma, rounded to 8 bits as MATLAB does (16 for deep images)",
    "luma-unrounded": "studio-range BT.601 luma, not rounded",
    "rgb": "all three of R, G and B",
}


@dataclass(frozen=True)
class Protocol:
    channel: Channel = "luma"
    shave: int = 0
    from_inputs: bool = False
    grey_as_colour: int = 0  # grey pictures saved as RGB, in folders that are mostly in colour
    folders: int = 1

    @property
    def metrics(self) -> list[Metric]:
        if not self.from_inputs:
            return METRICS
        # Under names of their own, so that no script or table takes them for the paper's.
        return [replace(metric, key=f"lr_{metric.key}", title=f"LR-{metric.title}") for metric in METRICS]

    @property
    def text(self) -> str:
        steps = [
            f"Colour images on {CHANNELS[self.channel]}",
            f"grey images as they are, but as colour where saved as RGB among colour images ({self.grey_as_colour:,})"
            if self.grey_as_colour
            else "grey images as they are",
            f"{self.shave} px shaved from each edge" if self.shave else "no edge shaved",
            "SSIM with an 11×11 Gaussian window (σ = 1.5) over valid positions and population variance",
            "the mean over images." if self.folders == 1 else "the mean over each folder's images, then over folders.",
        ]
        if not self.from_inputs:
            return "; ".join(steps)
        return (
            "Consistency with the low-resolution inputs, not fidelity to originals: each output is first reduced "
            "(bicubic) to its input's size. Not comparable with published PSNR or SSIM, and no ranking of quality. "
            + "; ".join(steps)
        )


@dataclass(frozen=True)
class CompareOptions:
    protocol: Protocol
    regions: int = 0  # how many to find in each picture
    ranges: Ranges = field(default_factory=Ranges)
    allow_mismatch: bool = False
