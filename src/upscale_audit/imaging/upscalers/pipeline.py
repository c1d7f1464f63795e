"""Reconstructs one image: reduces it, upscales it tile by tile, and resizes it back."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.base.errors import InputError
from upscale_audit.imaging.images.models import WEIGHT_FILES
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.upscalers.networks import Network, Planes, first_line, load_network
from upscale_audit.imaging.upscalers.resize import resize_as_upscayl

KERNELS = {
    "nearest": Image.Resampling.NEAREST,
    "area": Image.Resampling.BOX,
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
}
# Each way of resizing a network's output back, and its steps as reconstruction.json lists them.
RESIZE_BACK = {
    "lanczos": ["round to 8 bits and make grey", "resize to the extended size with Pillow's lanczos filter"],
    "upscayl": [
        "round to 8 bits",
        "resize each channel to the extended size in linear light, as stbir_resize_uint8_srgb does",
        "make grey",
    ],
}
TILE, MARGIN = 200, 10  # as in Upscayl


@dataclass(frozen=True)
class Upscaler:
    name: str
    network: Network | None = None  # None for a classical kernel
    scale: int = 1


def load_upscaler(model: str, data: Path) -> Upscaler:
    """Load `model`: a kernel, one of the reports' models under `data`/weights, or a file."""
    if model in KERNELS:
        return Upscaler(model)
    path = data / "weights" / WEIGHT_FILES[model] if model in WEIGHT_FILES else Path(model)
    if path.is_file():
        return Upscaler(model if model in WEIGHT_FILES else path.stem, *load_network(path))
    if model in WEIGHT_FILES:
        raise InputError(f"{path}: not found; get it with `upscale-audit download {model}`")
    raise InputError(f"--model {model}: is neither a file nor one of {', '.join([*WEIGHT_FILES, *KERNELS])}")


@dataclass(frozen=True)
class Pipeline:
    upscaler: Upscaler
    reduce: int = 2
    filter: str = "bicubic"
    tta: bool = False
    resize_back: str = "lanczos"

    def __post_init__(self) -> None:
        if self.filter not in KERNELS:
            raise InputError(f"--filter {self.filter}: is not one of {', '.join(KERNELS)}")
        if self.tta and self.upscaler.network is None:
            raise InputError(
                f"--tta needs a network: the {self.upscaler.name} kernel is the same in all 8 orientations"
            )
        if self.resize_back not in RESIZE_BACK:
            raise InputError(f"--resize-back {self.resize_back}: is not one of {', '.join(RESIZE_BACK)}")
        if self.resize_back != "lanczos" and self.upscaler.network is None:
            raise InputError(
                f"--resize-back needs a network: the {self.upscaler.name} kernel enlarges straight to the original size"
            )

    @property
    def record(self) -> dict[str, object]:
        """The settings and steps that determine the output, for reconstruction.json."""
        network = self.upscaler.network
        steps = [
            "make 8-bit grey (BT.601)",
            f"extend the edges to a multiple of {self.reduce}",
            f"reduce {self.reduce}× with Pillow's {self.filter} filter",
        ]
        if network is None:
            steps.append(f"enlarge {self.reduce}× with Pillow's {self.upscaler.name} filter")
        else:
            rows, columns, margin = self._tiling(network)
            tile = rows if rows == columns else f"{columns}×{rows}"
            steps += [
                f"run the {self.upscaler.scale}× network on [0, 1] in float32, in tiles of {tile} px "
                f"with {margin} px margins" + (", averaging 8 orientations" if self.tta else ""),
                *RESIZE_BACK[self.resize_back],
            ]
        return {
            "model": self.upscaler.name,
            "architecture": network.architecture if network else "kernel",
            "weights_sha256": network.checksums if network else [],
            "reduce": self.reduce,
            "filter": self.filter,
            "tta": self.tta,
            "resize_back": self.resize_back,
            "steps": [*steps, "crop to the original size"],
        }

    def __call__(self, image: Pixels, advance: Callable[[float], object] = float) -> Pixels:
        """Reconstruct an image at its own size. `advance` is called with each completed fraction of the work."""
        return self.each_way(image, [self.resize_back], advance)[self.resize_back]

    def each_way(
        self, image: Pixels, ways: Iterable[str], advance: Callable[[float], object] = float
    ) -> dict[str, Pixels]:
        """Reconstruct an image for each way of resizing back, with one pass of the network."""
        height, width = image.shape
        whole = Image.fromarray(np.pad(image, ((0, -height % self.reduce), (0, -width % self.reduce)), "edge"))
        small = whole.resize((whole.width // self.reduce, whole.height // self.reduce), KERNELS[self.filter])
        if self.upscaler.network is None:
            enlarged = np.asarray(small.resize(whole.size, KERNELS[self.upscaler.name]))
            restored = dict.fromkeys(ways, enlarged)
            advance(1)
        else:
            channels = self._channels(self.upscaler.network, np.asarray(small), advance)
            restored = {way: _resize_back(channels, way, whole.height, whole.width) for way in ways}
        return {way: pixels[:height, :width] for way, pixels in restored.items()}

    def enlarge(self, network: Network, image: Pixels, advance: Callable[[float], object] = float) -> Pixels:
        """Return the network's output in grey, without resizing it."""
        return _grey(self._channels(network, image, advance))

    def _channels(self, network: Network, image: Pixels, advance: Callable[[float], object]) -> list[Pixels]:
        """Run the network tile by tile, and return its output as 8-bit red, green and blue."""
        (height, width), scale = image.shape, self.upscaler.scale
        rows, columns, margin = self._tiling(network)
        fixed_rows, fixed_columns = network.sizes.fixed
        extra = (-height % rows if fixed_rows else 0, -width % columns if fixed_columns else 0)
        padded = np.pad(image / 255, [(margin, margin + more) for more in extra], "reflect").astype(np.float32)
        large = np.empty((3, (height + extra[0]) * scale, (width + extra[1]) * scale), np.uint8)
        for top, left in product(range(0, height, rows), range(0, width, columns)):
            planes = self._run(network, padded[top : top + rows + 2 * margin, left : left + columns + 2 * margin])
            inner = planes[:, margin * scale : -margin * scale, margin * scale : -margin * scale]
            if not np.isfinite(inner).all():
                raise InputError(f"{self.upscaler.name} gave values that are not numbers")
            levels = np.rint(inner.clip(0, 1) * 255)  # A grey network's one channel fills all three.
            large[:, top * scale : (top + rows) * scale, left * scale : (left + columns) * scale] = levels
            advance(min(rows, height - top) * min(columns, width - left) / image.size)
        return list(large[:, : height * scale, : width * scale])

    def _tiling(self, network: Network) -> tuple[int, int, int]:
        """Return a tile's rows and columns, and the margin around it."""
        trimmed = math.ceil(network.sizes.trim / self.upscaler.scale)
        rows, columns = (side or TILE + 2 * (MARGIN + trimmed) for side in network.sizes.fixed)
        shorter = min(rows, columns)
        if self.tta:  # A tile must also fit when it is rotated.
            rows = columns = shorter
        margin = trimmed + MARGIN if shorter > 2 * (trimmed + MARGIN) else max(trimmed, shorter // 4, 1)
        if shorter <= 2 * margin:
            raise InputError(f"{self.upscaler.name} takes only {shorter} pixels a side, too few for a tile")
        return rows - 2 * margin, columns - 2 * margin, margin

    def _run(self, network: Network, piece: NDArray[np.float32]) -> Planes:
        try:
            return _eight_ways(network, piece) if self.tta else network(piece)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Each runtime has its own exceptions.
            size = f"{piece.shape[1]}×{piece.shape[0]}"
            raise InputError(f"{self.upscaler.name} failed on a {size} tile ({first_line(error)})") from None


def _eight_ways(network: Network, piece: NDArray[np.float32]) -> Planes:
    answers = []
    for turns, step in product(range(4), (1, -1)):
        planes = network(np.rot90(piece, turns)[:, ::step])
        answers.append(np.rot90(planes[:, :, ::step], -turns, axes=(1, 2)))
    return np.asarray(np.mean(answers, axis=0), np.float32)


def _resize_back(channels: list[Pixels], way: str, height: int, width: int) -> Pixels:
    if way == "upscayl":
        return _grey([resize_as_upscayl(channel, height, width) for channel in channels])
    return np.asarray(Image.fromarray(_grey(channels)).resize((width, height), Image.Resampling.LANCZOS))


def _grey(channels: list[Pixels]) -> Pixels:
    """Convert to grey from all three channels, since the networks tint grey input."""
    colour = Image.merge("RGB", [Image.fromarray(channel) for channel in channels])
    return np.asarray(colour.convert("L"))
