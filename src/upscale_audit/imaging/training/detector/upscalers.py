"""Small images from learned upscalers. They are slow to make, so they are kept and used many times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import replacing
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training.codecs import compress
from upscale_audit.imaging.training.detector import effects
from upscale_audit.imaging.training.detector.dataset import Photos, UpscalerOutputs, photograph, pick, pick_folder
from upscale_audit.imaging.training.detector.histories import mosaic
from upscale_audit.imaging.upscalers.networks import LOADERS, Network
from upscale_audit.imaging.upscalers.pipeline import load_upscaler

SIDE = 480  # of each image
TINT = 0.15  # as a share of the brightness
SCALES = (2, 3, 4)
VALIDATE_EVERY = 8
PROBES = (48, 56)  # two input sides, which tell a network's scale and the border that it drops
WINDOWS_TRIED = 4


@dataclass(frozen=True)
class LearnedUpscaler:
    name: str
    network: Network
    scale: int
    border: int = 0  # in input pixels, both edges together; waifu2x's networks do not pad their input


def load_network(model: str, data: Path) -> LearnedUpscaler:
    """`model` is one of the reports' models, or a file."""
    if (path := Path(model)).suffix == ".param":
        network = LOADERS[path.suffix](path)
        try:
            smaller, larger = (network.trial((side, side))[0] for side in PROBES)
        except ValueError as error:
            raise InputError(f"{path}: is not an upscaler that we can run ({error})") from None
        scale = max(1, (larger - smaller) // (PROBES[1] - PROBES[0]))
        upscaler = LearnedUpscaler(path.stem, network, scale, PROBES[0] - smaller // scale)
    elif (loaded := load_upscaler(model, data)).network:
        upscaler = LearnedUpscaler(loaded.name, loaded.network, loaded.scale)
    else:
        raise InputError(f"--upscaler {model}: is not a learned upscaler")
    if upscaler.scale not in SCALES:
        raise InputError(f"--upscaler {model}: is not a 2×, 3× or 4× network")
    return upscaler


def check_names(upscalers: Sequence[LearnedUpscaler]) -> None:
    checksums: dict[str, list[str]] = {}
    for upscaler in upscalers:
        if checksums.setdefault(upscaler.name, upscaler.network.checksums) != upscaler.network.checksums:
            raise InputError(f"two upscalers are named {upscaler.name}, and would share their images; rename one")


def plan_images(
    upscaler: LearnedUpscaler, count: int, folder: Path, *, look_only: bool
) -> tuple[UpscalerOutputs, UpscalerOutputs]:
    """The images for training, and those for validation."""
    training = UpscalerOutputs(folder, upscaler.name, upscaler.scale, look_only, range(count // VALIDATE_EVERY, count))
    return training, replace(training, numbers=range(count // VALIDATE_EVERY))


def make_image(upscaler: LearnedUpscaler, photos: Photos, path: Path) -> None:
    if path.exists():
        return
    rng = np.random.default_rng(list(path.stem.encode()))
    source = _source(photograph(pick(rng, pick_folder(photos, rng))), SIDE // upscaler.scale + upscaler.border, rng)
    grey = source.astype(np.float32) / np.float32(255)
    if upscaler.network.architecture == "ncnn":  # Other kinds of network may need padding, or take one channel.
        planes = upscaler.network.forward(_tinted(grey, rng) if rng.random() < 0.5 else np.stack([grey] * 3))
    else:
        planes = upscaler.network(grey)
    levels = np.rint(planes.clip(0, 1) * 255).astype(np.uint8)
    with replacing(path) as draft:
        Image.fromarray(np.dstack(list(levels)).squeeze()).convert("L").save(draft, compress_level=1)


def _source(photo: Pixels, side: int, rng: Generator) -> Pixels:
    """A busy square of the photograph, as small images come: often reduced, and sometimes compressed."""
    reach = min(round(side * pick(rng, (1, 2, 2, 4, rng.uniform(1, 4)))), *photo.shape)
    if reach < side:
        photo, reach = mosaic([photo], side, side, rng), side
    corners = rng.integers(np.subtract(photo.shape, reach) + 1, size=(WINDOWS_TRIED, 2))
    windows = [photo[top : top + reach, left : left + reach] for top, left in corners]
    busiest = max(windows, key=lambda window: window[::8, ::8].std())
    mirrored = np.ascontiguousarray(busiest[:, :: pick(rng, (1, -1))])
    small = effects.resize(mirrored, side, side, pick(rng, ("pillow bicubic", "pillow bicubic", *effects.REDUCERS)))
    if rng.random() < 0.2:
        small = effects.to_levels(small * rng.uniform(0.4, 1))
    return compress(small, int(rng.integers(60, 96))) if rng.random() < 0.2 else small


def _tinted(grey: NDArray[np.float32], rng: Generator) -> NDArray[np.float32]:
    """We keep only luma, but a network's marks depend on the colours that it is given."""
    tints = [cv2.resize(rng.normal(1, TINT, (4, 4)), grey.shape, interpolation=cv2.INTER_CUBIC) for _ in range(3)]
    return np.asarray(np.rint(grey * tints * 255).clip(0, 255) / 255, np.float32)
