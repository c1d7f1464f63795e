"""What a comparison finds. It holds no pixels, so it stays small however many images there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from upscale_audit.base.errors import option
from upscale_audit.imaging.compare.metrics import METRICS
from upscale_audit.imaging.compare.protocol import Protocol
from upscale_audit.imaging.images.alignment import Shift
from upscale_audit.imaging.images.data_range import Window

MAX_FOLDERS = 12  # More are taken for patients or clips, and get no tests and no LaTeX columns of their own.
MAX_WINDOWS = 3  # that a remark names

RegionKind: TypeAlias = Literal["erased", "invented", "changed"]
Brightness: TypeAlias = Literal["brighter", "darker"]


@dataclass(frozen=True)
class Region:
    """A box in the upscaled image, from its top left."""

    kind: RegionKind  # `changed` unless one image clearly holds what the other lacks
    x: int
    y: int
    width: int
    height: int
    score: float
    brightness: Brightness  # of the output, after any shift that the surroundings share


@dataclass(frozen=True)
class Scored:
    scores: dict[str, float]  # by the keys of `Protocol.metrics`. PSNR is infinite for identical images.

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
    shift: Shift | None = None  # in the reference's pixels
    swapped: bool = False  # red and blue
    y_plane: bool = False  # The file held the studio-range Y plane alone.

    @property
    def worst_score(self) -> float:
        return self.regions[0].score if self.regions else 0

    @property
    def identical(self) -> bool:
        """In what was scored: two images may still differ in colour, or at a shaved edge."""
        return math.inf in self.scores.values()


@dataclass(frozen=True)
class Method(Scored):
    name: str
    images: list[ImageResult]  # the same images, in the same order, for every method
    folders: dict[str, "Method"] = field(default_factory=dict)  # empty unless the images lie in several

    @property
    def units(self) -> Sequence[Scored]:
        """What its scores are the means of, and what a test takes as independent."""
        return list(self.folders.values()) or self.images

    @property
    def saving_errors(self) -> dict[str, int]:
        """The signs that its outputs were saved wrongly, each with its count of images."""
        found = {}
        if shifts := [image.shift for image in self.images if image.shift]:
            usual = sorted(shifts, key=lambda shift: shift.size)[len(shifts) // 2]
            found[f"are shifted by about {usual}"] = len(shifts)
        if swapped := sum(image.swapped for image in self.images):
            found["have red and blue swapped"] = swapped
        return found

    @property
    def ranked(self) -> list[ImageResult]:
        """Worst first: by the worst region, and then by PSNR."""

        def place(image: ImageResult) -> list[float]:
            merits = (metric.merit(score) for metric, score in zip(METRICS, image.scores.values(), strict=True))
            return [-image.worst_score, *merits]

        return sorted(self.images, key=place)


@dataclass(frozen=True)
class PairedDifference:
    """`first` minus `second`, unit by unit. What the units cannot support is None, and `note` says why."""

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
    better: str | None = None  # the same method, or the other if the metric is better when lower
    folder: str | None = None  # None for a test over all the images


@dataclass(frozen=True)
class Comparison:
    protocol: Protocol
    methods: list[Method]  # in the order given
    differences: list[PairedDifference]
    files: dict[str, tuple[Path, ...]] = field(default_factory=dict)  # image -> the reference, then each method's
    problems: list[str] = field(default_factory=list)  # images that could not be used, for any method
    unpaired: list[str] = field(default_factory=list)
    cropped: list[str] = field(default_factory=list)  # compared on their common top left part
    mismatched: list[str] = field(default_factory=list)  # admitted by `allow_mismatch`
    left_out: list[Path] = field(default_factory=list)  # files that are no images, or are our own outputs
    rules: list[str] = field(default_factory=list)  # how the names were paired
    from_colour: int = 0  # images whose reference is in colour. The others are scored as grey.
    deep_ranges: list[int] = field(default_factory=list)  # of references with more than 8 bits and no units
    windows: list[Window] = field(default_factory=list)  # of references that are scans
    clipped_pixels: int = 0  # that lay outside those, on any side
    folder_differences: list[PairedDifference] = field(default_factory=list)
    grey_rgb_as_grey: int = 0  # grey references that were saved as RGB, and scored as grey

    @property
    def count(self) -> int:
        """The images that every mean and every difference is over."""
        return len(self.methods[0].images)

    @property
    def folders(self) -> list[str]:
        """Empty unless the images lie in several."""
        return list(self.methods[0].folders)

    @property
    def remarks(self) -> list[str]:
        """What a reader of the table must know. They name no file, so they can be shared."""
        counts = {
            "Files left out because a side has no counterpart": self.unpaired,
            "Images left out of every method, because a file is missing or could not be used": self.problems,
            "Images compared on their common top left part": self.cropped,
            "Images accepted although they failed the pair check": self.mismatched,
        }
        remarks = [f"{what}: {len(names):,}." for what, names in counts.items() if names]
        if self.unpaired or self.problems:
            remarks.append(f"Every mean and every difference is over the images that all methods have: {self.count:,}.")
        if 0 < self.from_colour < self.count:
            remarks.append(f"Grey images among the colour ones, scored as they are: {self.count - self.from_colour:,}.")
        if self.grey_rgb_as_grey and self.protocol.channel != "rgb":
            remarks.append(
                f"Grey images saved as RGB and scored as grey, which is about 1.3 dB below their score as colour "
                f"({option('grey_rgb', 'colour')}): {self.grey_rgb_as_grey:,}."
            )
        remarks += self._range_remarks()
        for method in self.methods:
            remarks += self._method_remarks(method)
        return remarks

    def _range_remarks(self) -> list[str]:
        remarks = []
        if self.deep_ranges:
            ranges = " or ".join(map(str, self.deep_ranges))
            floats = " Floats are first scaled from their own range to 65535." if 65535 in self.deep_ranges else ""
            remarks.append(f"Images of over 8 bits are scored at full depth, with white at {ranges}.{floats}")
        if len(self.windows) > MAX_WINDOWS:
            remarks.append("Scans are scored in their own units, each over the range that its original can store.")
        elif self.windows:
            remarks.append(f"Scans are scored in their own units, from {' or '.join(map(str, self.windows))}.")
        if self.clipped_pixels:
            remarks.append(f"Pixels outside that range, and clipped to it: {self.clipped_pixels:,}.")
        return remarks

    def _method_remarks(self, method: Method) -> list[str]:
        remarks = [
            f"Outputs of {method.name} that {error}, which lowers its scores, so that no winner is named: {count:,}."
            for error, count in method.saving_errors.items()
        ]
        if y_planes := sum(image.y_plane for image in method.images):
            remarks.append(f"Outputs of {method.name} that are the Y plane alone, and scored as Y: {y_planes:,}.")
        if identical := sum(image.identical for image in method.images):
            where = " in luma" if self.from_colour and self.protocol.channel != "rgb" else ""
            where += " within the shaved edge" if self.protocol.shave else ""
            remarks.append(
                f"Images that {method.name} matches exactly{where}, so that its mean in dB is infinite: {identical:,}."
            )
        return remarks
