"""How the scores are taken, in the words that every output states."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Channel: TypeAlias = Literal["luma", "luma-unrounded", "rgb"]

CHANNELS = {
    "luma": "studio-range BT.601 luma, rounded to 8 bits as MATLAB does (16 for deep images)",
    "luma-unrounded": "studio-range BT.601 luma, not rounded",
    "rgb": "all three of R, G and B",
}


@dataclass(frozen=True)
class Metric:
    key: str  # in `scores`, JSON and CSV
    title: str
    unit: str
    digits: int  # that tables show


PAPER_METRICS = (Metric("psnr", "PSNR", "dB", 2), Metric("ssim", "SSIM", "", 4))
# Under names of their own, so that no script or table takes them for the paper's.
INPUT_METRICS = (Metric("lr_psnr", "LR-PSNR", "dB", 2), Metric("lr_ssim", "LR-SSIM", "", 4))


@dataclass(frozen=True)
class Protocol:
    channel: Channel = "luma"
    shave: int = 0
    from_inputs: bool = False

    @property
    def metrics(self) -> tuple[Metric, Metric]:
        return INPUT_METRICS if self.from_inputs else PAPER_METRICS

    @property
    def text(self) -> str:
        steps = [
            f"Colour images on {CHANNELS[self.channel]}",
            "grey images as they are",
            f"{self.shave} px shaved from each edge" if self.shave else "no edge shaved",
            "SSIM with an 11×11 Gaussian window (σ = 1.5) over valid positions and population variance",
            "the mean over images.",
        ]
        if not self.from_inputs:
            return "; ".join(steps)
        return (
            "Consistency with the low-resolution inputs, not fidelity to originals: each output is first reduced "
            "(bicubic) to its input's size. Not comparable with published PSNR or SSIM, and no ranking of quality. "
            + "; ".join(steps)
        )
