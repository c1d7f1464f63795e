"""What a comparison finds. It holds no pixels, so it stays small however many images there are."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from upscale_audit.compare.protocol import Protocol

Kind: TypeAlias = Literal["erased", "invented", "changed"]
Brightness: TypeAlias = Literal["brighter", "darker"]


@dataclass(frozen=True)
class Region:
    """A box in the upscaled image, from its top left."""

    kind: Kind  # `changed` unless one picture clearly holds what the other lacks
    x: int
    y: int
    width: int
    height: int
    score: float
    brightness: Brightness  # of the output, after any shift that the surroundings share


@dataclass(frozen=True)
class Scored:
    scores: dict[str, float]  # by the keys of `Protocol.metrics`. PSNR is infinite for identical pictures.

    @property
    def psnr(self) -> float | None:
        """None with `from_inputs`, whose scores are not these."""
        return self.scores.get("psnr")

    @property
    def ssim(self) -> float | None:
        return self.scores.get("ssim")


@dataclass(frozen=True)
class ImageResult(Scored):
    image: str
    regions: list[Region] = field(default_factory=list)  # worst first
    masked_share: float | None = None  # None unless regions were asked for, and with `from_inputs`

    @property
    def worst_score(self) -> float:
        return self.regions[0].score if self.regions else 0

    @property
    def identical(self) -> bool:
        """In what was scored: two pictures may still differ in colour, or at a shaved edge."""
        return math.inf in self.scores.values()


@dataclass(frozen=True)
class Method(Scored):
    name: str
    images: list[ImageResult]  # the same images, in the same order, for every method

    @property
    def ranked(self) -> list[ImageResult]:
        """Worst first: by the worst region, and then by PSNR."""
        return sorted(self.images, key=lambda image: (-image.worst_score, *image.scores.values()))


@dataclass(frozen=True)
class Difference:
    """`first` minus `second`, image by image. What the images cannot support is None, and `note` says why."""

    first: str
    second: str
    metric: str  # a `Metric.key`
    images: int
    mean: float | None
    low: float | None  # of the 95% interval, corrected for the number of pairs
    high: float | None
    p_value: float | None  # corrected likewise
    note: str | None = None
    higher: str | None = None  # the method that scores higher, where the images show that


@dataclass(frozen=True)
class Comparison:
    protocol: Protocol
    methods: list[Method]  # in the order given
    differences: list[Difference]
    files: dict[str, tuple[Path, ...]] = field(default_factory=dict)  # image -> the reference, then each method's
    problems: list[str] = field(default_factory=list)  # images that could not be used, for any method
    unpaired: list[str] = field(default_factory=list)
    cropped: list[str] = field(default_factory=list)  # compared on their common top left part
    mismatched: list[str] = field(default_factory=list)  # admitted by `allow_mismatch`
    left_out: list[Path] = field(default_factory=list)  # files that are no images, or are our own outputs
    rules: list[str] = field(default_factory=list)  # how the names were paired
    from_colour: int = 0  # images whose reference is in colour. The others are scored as grey.
    deep_whites: list[int] = field(default_factory=list)  # the values of white in references of more than 8 bits

    @property
    def count(self) -> int:
        """The images that every mean and every difference is over."""
        return len(self.methods[0].images)

    @property
    def remarks(self) -> list[str]:
        """What a reader of the table must know. They name no file, so they can be shared."""
        counts = {
            "Files left out for want of a partner on every side": self.unpaired,
            "Images left out of every method, because a file could not be used": self.problems,
            "Images compared on their common top left part": self.cropped,
            "Images admitted although their files do not show one picture": self.mismatched,
        }
        remarks = [f"{what}: {len(names):,}." for what, names in counts.items() if names]
        if self.unpaired or self.problems:
            remarks.append(f"Every mean and every difference is over the images that all methods have: {self.count:,}.")
        if 0 < self.from_colour < self.count:
            remarks.append(f"Grey images among the colour ones, scored as they are: {self.count - self.from_colour:,}.")
        if self.deep_whites:
            whites = " or ".join(map(str, self.deep_whites))
            remarks.append(f"Deep images are scored at their full depth, with white at {whites}.")
        for method in self.methods:
            if identical := sum(image.identical for image in method.images):
                remarks.append(
                    f"Images that {method.name} matches exactly, so that its mean in dB is infinite: {identical:,}."
                )
        return remarks
