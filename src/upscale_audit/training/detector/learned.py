"""Small pictures from learned upscalers. They are slow to make, so they are kept and used many times."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from upscale_audit.base.console import progress
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import replacing
from upscale_audit.images.read import Pixels, read_grey
from upscale_audit.upscalers.pipeline import Pipeline, Upscaler

WIDTH, HEIGHT, SCALE = 128, 96, 4


def check_upscalers(upscalers: Sequence[Upscaler]) -> None:
    names = [upscaler.name for upscaler in upscalers]
    for upscaler in upscalers:
        if upscaler.network is None or upscaler.scale != SCALE:
            raise InputError(f"--upscaler {upscaler.name}: is not a {SCALE}× network")
        if names.count(upscaler.name) > 1:
            raise InputError(f"two upscalers are named {upscaler.name}, and would share their pictures; rename one")


def learned_pictures(photos: Sequence[Path], upscaler: Upscaler, count: int, folder: Path) -> list[Pixels]:
    assert upscaler.network, "check_upscalers comes first"
    paths = [folder / f"{upscaler.name}-{number}.png" for number in range(count)]
    with progress(f"Upscaling with {upscaler.name}", count) as advance:
        for number, path in enumerate(paths):
            if not path.exists():
                rng = np.random.default_rng([number, *upscaler.name.encode()])
                photo = Image.fromarray(read_grey(photos[int(rng.integers(len(photos)))]).eight_bit())
                reduce = min(rng.choice([1, 2, 4, 4]), photo.width // WIDTH, photo.height // HEIGHT)
                left, top = (
                    rng.integers(room + 1) for room in np.subtract(photo.size, (WIDTH * reduce, HEIGHT * reduce))
                )
                box = (int(left), int(top), int(left + WIDTH * reduce), int(top + HEIGHT * reduce))
                small = photo.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC, box)
                with replacing(path) as draft:
                    Image.fromarray(Pipeline(upscaler).enlarge(upscaler.network, np.asarray(small))).save(draft)
            advance(1)
    return [read_grey(path).eight_bit() for path in paths]
