"""Small pictures from learned upscalers. They are slow to make, so they are kept and used many times."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image

from upscale_audit.base.console import progress
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import replacing
from upscale_audit.images.read import Pixels, read_grey
from upscale_audit.training.detector.stock import Learned, Photos, pick_photo
from upscale_audit.upscalers.networks import LOADERS, Network
from upscale_audit.upscalers.pipeline import load_upscaler

SIDE = 384  # of each picture
SCALES = (2, 3, 4)
VALIDATE_EVERY = 8
PROBES = (48, 56)  # two input sides, which tell a network's scale and the border that it drops
WINDOWS_TRIED = 4


@dataclass(frozen=True)
class Teacher:
    name: str
    network: Network
    scale: int
    border: int = 0  # in input pixels, both edges together; waifu2x's networks do not pad their input


def load_teacher(model: str, data: Path) -> Teacher:
    """`model` is one of the reports' models, or a file."""
    if (path := Path(model)).suffix == ".param":
        network = LOADERS[path.suffix](path)
        try:
            smaller, larger = (network.trial((side, side))[0] for side in PROBES)
        except ValueError as error:
            raise InputError(f"{path}: is not an upscaler that we can run ({error})") from None
        scale = max(1, (larger - smaller) // (PROBES[1] - PROBES[0]))
        teacher = Teacher(path.stem, network, scale, PROBES[0] - smaller // scale)
    elif (upscaler := load_upscaler(model, data)).network:
        teacher = Teacher(upscaler.name, upscaler.network, upscaler.scale)
    else:
        raise InputError(f"--upscaler {model}: is not a learned upscaler")
    if teacher.scale not in SCALES:
        raise InputError(f"--upscaler {model}: is not a 2×, 3× or 4× network")
    return teacher


def check_names(teachers: Sequence[Teacher]) -> None:
    checksums: dict[str, list[str]] = {}
    for teacher in teachers:
        if checksums.setdefault(teacher.name, teacher.network.checksums) != teacher.network.checksums:
            raise InputError(f"two upscalers are named {teacher.name}, and would share their pictures; rename one")


def learned_pictures(
    training: Photos, validation: Photos, teacher: Teacher, count: int, folder: Path
) -> tuple[Learned, Learned]:
    """The pictures for training, and those for validation. Each side is made from its own photographs."""
    sides: tuple[list[Pixels], list[Pixels]] = [], []
    with progress(f"Upscaling with {teacher.name}", count) as advance:
        for number in range(count):
            held_out = number % VALIDATE_EVERY == VALIDATE_EVERY - 1
            if not (path := folder / f"{teacher.name}-{number}.png").exists():
                rng = np.random.default_rng([number, *teacher.name.encode()])
                with replacing(path) as draft:
                    _upscale(pick_photo(validation if held_out else training, rng), teacher, rng).save(draft)
            sides[held_out].append(read_grey(path).eight_bit())
            advance(1)
    return Learned(teacher.scale, sides[0]), Learned(teacher.scale, sides[1])


def _upscale(photo: Pixels, teacher: Teacher, rng: Generator) -> Image.Image:
    side = SIDE // teacher.scale + teacher.border
    reach = min(side * int(rng.choice([1, 2, 2, 4])), *photo.shape)
    corners = rng.integers(np.subtract(photo.shape, reach) + 1, size=(WINDOWS_TRIED, 2))
    busiest = max((photo[top : top + reach, left : left + reach] for top, left in corners), key=np.std)
    small = Image.fromarray(busiest).resize((side, side), Image.Resampling.BICUBIC)
    grey = np.asarray(small, np.float32) / np.float32(255)
    planes = teacher.network.forward(np.stack([grey] * 3)) if teacher.border else teacher.network(grey)
    levels = np.rint(planes.clip(0, 1) * 255).astype(np.uint8)
    return Image.fromarray(np.dstack(list(levels)).squeeze()).convert("L")
