"""Invents a history for an image: a scene, what resamples it, and how it is saved.

The bare numbers here are the shares and strengths of an invented world. None is a measurement.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from upscale_audit.imaging.detection.features import MAX_USUAL_FACTOR
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training.codecs import compress, through_video
from upscale_audit.imaging.training.detector import effects
from upscale_audit.imaging.training.detector.dataset import (
    Dataset,
    UpscalerOutputs,
    between,
    photograph,
    pick,
    pick_folder,
    pick_weighted,
)
from upscale_audit.imaging.training.detector.effects import resize

NATIVE, CANNOT_TELL = 1.0, 0.0  # in place of a rate


def _window(photo: Pixels, width: int, height: int, rng: Generator, step: int = 1) -> Pixels:
    top, left = rng.integers(np.maximum(np.subtract(photo.shape, (height, width)), 0) + 1) // step * step
    return photo[top : top + height, left : left + width]


def mosaic(photos: Sequence[Pixels], width: int, height: int, rng: Generator, step: int = 1) -> Pixels:
    """Small photographs side by side stand in for a large one. Every seam lies on a multiple of `step`."""
    canvas, top = np.empty((height, width), np.uint8), 0
    while top < height:
        left, tall = 0, 0
        while left < width:
            photo = pick(rng, photos)
            if step == 1:  # A mirror would move a learned upscaler's pattern.
                photo = photo[:: pick(rng, (1, -1)), :: pick(rng, (1, -1))]
            tall = tall or min(len(photo), height - top)
            piece = _window(photo, width - left, tall, rng, step)
            piece = np.pad(piece, ((0, tall - len(piece)), (0, 0)), "symmetric")
            canvas[top : top + tall, left : left + piece.shape[1]] = piece
            left += piece.shape[1]
        top += tall
    return canvas


def scene(dataset: Dataset, width: int, height: int, rng: Generator) -> Pixels:
    folder = pick_folder(dataset.photos, rng)
    photos = [photograph(pick(rng, folder)) for _ in range(pick(rng, (1, 12)))]
    shrink = rng.uniform(1.05, 2.6) if rng.random() < 0.22 and width < 1100 else 1
    image = mosaic(photos, round(width * shrink), round(height * shrink), rng)
    if rng.random() < 0.08:
        image = effects.with_pattern(image, rng)
    elif rng.random() < 0.03:
        image = effects.with_text(image, rng)
    if shrink > 1:
        image = effects.resize(image, width, height, pick(rng, effects.REDUCERS + effects.ALIASING_REDUCERS))
    if rng.random() < 0.3:
        image = effects.to_levels(image * np.float32(rng.uniform(0.25, 1)))
    if rng.random() < 0.3:
        image = effects.camera(image, rng)
    if rng.random() < 0.3:
        image = compress(image, int(rng.integers(65, 99)))
    return image


def saved(image: Pixels, rng: Generator) -> tuple[Pixels, str]:
    """The image after one way of saving it, and that way's name."""
    if (kind := rng.random()) < 0.25:
        return image, "lossless"
    if kind < 0.62:
        quality = pick(rng, (75, 75, 90, int(rng.integers(35, 80)), *rng.integers(70, 99, 2).tolist()))
        return compress(image, quality), "jpeg"
    if kind < 0.87:
        frames, codec = video_encoded([image], rng)
        return frames[0], codec
    if kind < 0.96:
        return compress(image, int(rng.integers(10, 96)), "WEBP"), "webp"
    return compress(image, int(rng.integers(20, 80)), "AVIF"), "avif"


def video_encoded(frames: Sequence[Pixels], rng: Generator) -> tuple[list[Pixels], str]:
    """Through a video codec. A single frame of H.265 is also what a HEIC file holds."""
    if (kind := rng.random()) < 0.72:
        options = {"crf": str(rng.integers(16, 30)), "preset": pick(rng, ("veryfast", "veryfast", "medium"))}
        return through_video(frames, "libx264", options), "h264"
    if kind < 0.86:
        settings = "log-level=none:pools=none:bframes=0"  # With B-frames, a very short clip gets broken time stamps.
        options = {"crf": str(rng.integers(20, 38)), "preset": "superfast", "x265-params": settings}
        return through_video(frames, "libx265", options), "h265"
    if kind < 0.93:
        options = {"crf": str(rng.integers(25, 50)), "b": "0", "deadline": "realtime", "cpu-used": "7"}
        return through_video(frames, "libvpx-vp9", options), "vp9"
    step = str(rng.integers(2, 9))
    return through_video(frames, "mpeg2video", {"qmin": step, "qmax": step}), "mpeg2"


@dataclass(frozen=True)
class Sample:
    image: Pixels
    rates: tuple[float, float] = (NATIVE, NATIVE)  # across and down
    last_rate: float = CANNOT_TELL  # Of two enlargements, the last one alone is a right answer too.
    origin: tuple[int, int] = (0, 0)  # where the image's first pixel was when it was enlarged: across and down
    upscaler: UpscalerOutputs | None = None
    in_part: bool = False

    def cropped(self, rng: Generator) -> "Sample":
        top, left, bottom, right = rng.integers(1, min(self.image.shape) // 12 + 2, size=4).tolist()
        origin = self.origin[0] + left, self.origin[1] + top
        return replace(self, image=self.image[top:-bottom, left:-right], origin=origin)

    def letterboxed(self, rng: Generator) -> "Sample":
        bar = int(rng.integers(8, 120))
        image = np.pad(self.image, ((bar, bar), (0, 0)), constant_values=pick(rng, (0, 16)))
        return replace(self, image=image, origin=(self.origin[0], self.origin[1] - bar))


def any_size(rng: Generator) -> tuple[int, int]:
    widths = [(110, 400)] * 6 + [(400, 900)] * 34 + [(900, 2000)] * 9 + [(2000, 4000)]
    width = int(between(*pick(rng, widths), rng))
    return width, max(100, int(width * rng.uniform(0.45, 0.85)))


def any_factor(rng: Generator) -> float:
    if (kind := rng.random()) < 0.54:
        return pick(rng, (1.5, 1.5, 1.5, 1.5, 2, 2, 2, 2, 3, 3, 4, 4, 4 / 3, 2.25, 8 / 3, 6))
    if kind < 0.81:
        return between(1.2, 6.2, rng)
    if kind < 0.93:
        return between(1.09, 1.25, rng)
    return pick(rng, (7, 8, 8, 10, between(6, 10.4, rng), between(6, 10.4, rng), between(10.6, 16, rng)))


def native(dataset: Dataset, width: int, height: int, rng: Generator) -> Sample:
    image = scene(dataset, width, height, rng)
    if (kind := rng.random()) < 0.22:
        sigma = between(0.6, 6, rng)
        image = effects.noisy(effects.defocus(image, sigma, rng), pick(rng, (0, 0, 1, 2)), rng)
        if sigma > 2:  # Nothing is left that could tell it from an enlargement.
            return Sample(image, (CANNOT_TELL, CANNOT_TELL))
    elif kind < 0.32:
        image = effects.denoised(image, rng)
    return Sample(effects.interlace(image, rng) if rng.random() < 0.08 else image)


def reduced(dataset: Dataset, width: int, height: int, rng: Generator) -> Sample:
    """As most images on the web: compressed, and then made smaller."""
    share = pick(rng, (rng.uniform(0.55, 0.97),) * 4 + (0.75, 0.8, 0.9, 2 / 3, 0.5, rng.uniform(0.35, 0.6)))
    width, height = min(width, 1400), min(height, 1000)
    large = scene(dataset, round(width / share), round(height / share), rng)
    large = compress(large, int(rng.integers(40, 96))) if rng.random() < 0.8 else saved(large, rng)[0]
    reducer = pick(rng, effects.REDUCERS * 2 + effects.ALIASING_REDUCERS + ("pillow lanczos", "pillow bicubic"))
    return Sample(resize(large, round(large.shape[1] * share), round(len(large) * share), reducer))


def graphic(dataset: Dataset, width: int, height: int, rng: Generator) -> Sample:
    draw = pick(rng, (effects.plot, effects.plot, effects.plot, effects.drawing, effects.with_text))
    return Sample(draw(scene(dataset, min(width, 1400), min(height, 900), rng), rng))


def enlarged(dataset: Dataset, width: int, height: int, rng: Generator) -> Sample:
    factors = [any_factor(rng)] * 2
    if rng.random() < 0.1:
        factors[int(rng.integers(2))] = pick(rng, (1, any_factor(rng), factors[0] * rng.uniform(1.1, 1.4)))
    small = [max(12, round(side / factor)) for side, factor in zip((width, height), factors, strict=True)]
    if rng.random() < 0.6:
        width, height = (round(side * factor) for side, factor in zip(small, factors, strict=True))
    source = _source(dataset, small[0], small[1], min(factors), rng)
    rare = rng.random() < 0.12 and max(factors) < MAX_USUAL_FACTOR  # Larger squares are a heat map's, or pixel art's.
    image = resize(source, width, height, pick(rng, effects.RARE_ENLARGERS if rare else effects.ENLARGERS))
    if rng.random() < 0.08:
        image = effects.sharpen(image, rng.uniform(0.3, 1.5), rng.uniform(0.8, 2.5))
    if rng.random() < 0.06:
        image = effects.noisy(image, rng.uniform(0.5, 4), rng)
    return Sample(image, (source.shape[1] / width, len(source) / height))


def standard_sizes(dataset: Dataset, width: int, height: int, rng: Generator) -> Sample:
    """Such as 900p to 1080p. The harmonics of so simple a ratio form a comb, as those of a reduced JPEG do."""
    small, large = pick(rng, ((5, 6), (5, 6), (5, 6), (4, 5), (3, 4), (3, 4), (3, 4), (8, 9), (5, 8), (3, 8)))
    across, down = min(width, 1400) // large, min(height, 900) // large
    rows = large if (small, large) == (3, 4) and rng.random() < 0.4 else small  # HDV is enlarged only across.
    if rng.random() < 0.7:
        whole = scene(dataset, across * large, down * large, rng)
        source = resize(whole, across * small, down * rows, pick(rng, effects.REDUCERS))
    else:
        source = scene(dataset, across * small, down * rows, rng)
    image = resize(source, across * large, down * large, pick(rng, effects.ENLARGERS))
    return Sample(image, (small / large, rows / large))


def _source(dataset: Dataset, width: int, height: int, factor: float, rng: Generator) -> Pixels:
    """What is about to be enlarged by `factor`. Often it was first reduced by as much."""
    if rng.random() < 0.04:
        return effects.drawing(scene(dataset, width, height, rng), rng)
    if rng.random() < 0.38:
        return scene(dataset, width, height, rng)
    reducer = pick(rng, effects.ALIASING_REDUCERS if rng.random() < 0.08 else effects.REDUCERS)
    whole = scene(dataset, round(width * factor), round(height * factor), rng)
    if rng.random() < 0.2:  # Otherwise every soft image would be taken for a native one.
        whole = effects.defocus(whole, between(0.6, 2, rng), rng)
    source = resize(whole, width, height, reducer)
    return saved(source, rng)[0] if rng.random() < 0.15 and min(width, height) >= 64 else source


def resized_twice(dataset: Dataset, width: int, height: int, rng: Generator) -> Sample:
    """Enlarged, and then enlarged again or made a little smaller."""
    first = pick(rng, (1.5, 2, 2, 3, between(1.25, 4, rng)))
    again = between(1.2, 2.5, rng), between(1.2, 2.5, rng)
    second = pick(rng, (1.5, 2, *again, rng.uniform(max(0.6, 1.3 / first), 1.1)))
    small = [max(16, round(side / first / second)) for side in (width, height)]
    source = _source(dataset, small[0], small[1], first, rng)
    middle = resize(source, round(source.shape[1] * first), round(len(source) * first), pick(rng, effects.ENLARGERS))
    if rng.random() < 0.3:
        middle = compress(middle, int(rng.integers(75, 96)))
    image = resize(middle, round(middle.shape[1] * second), round(len(middle) * second), pick(rng, effects.ENLARGERS))
    across, down = source.shape[1] / image.shape[1], len(source) / len(image)
    return Sample(image, (across, down), middle.shape[1] / image.shape[1] if second >= 1.2 else CANNOT_TELL)


def imitated(dataset: Dataset, width: int, height: int, rng: Generator) -> Sample:
    scale = pick(rng, (2, 3, 3, 4))
    source = _source(dataset, min(width, 1400) // scale, min(height, 900) // scale, scale, rng)
    return Sample(effects.subpixel_upscale(source, scale, rng), (1 / scale, 1 / scale))


def in_part(dataset: Dataset, width: int, height: int, rng: Generator) -> Sample:
    """An enlargement beside a native image, around one, or inside one."""
    sample = enlarged(dataset, max(width, 300), max(height, 200), rng)
    height, width = sample.image.shape
    other = scene(dataset, width, height, rng)
    if rng.random() < 0.5:  # the same scene on both sides, as in a comparison
        small = np.rint(np.multiply((width, height), sample.rates)).astype(int).tolist()
        source = resize(other, small[0], small[1], pick(rng, effects.REDUCERS))
        sample = replace(sample, image=resize(source, width, height, pick(rng, effects.ENLARGERS)))
    share = rng.uniform(0.25, 0.75)
    down = pick(rng, (1, share, share**0.5))
    tall, wide = round(height * down), round(width * share / down)
    top, left = (round(room * pick(rng, (0, 1, rng.random()))) for room in (height - tall, width - wide))
    inside = np.zeros((height, width), bool)
    inside[top : top + tall, left : left + wide] = True
    if rng.random() < 0.5:
        inside = ~inside
    return replace(sample, image=np.where(inside, sample.image, other), in_part=True)


def learned(dataset: Dataset, width: int, height: int, rng: Generator) -> Sample:
    upscaler = pick_weighted(rng, dataset.learned, [len(one.numbers) for one in dataset.learned])
    scale = upscaler.scale
    some = [upscaler.image(pick(rng, upscaler.numbers)) for _ in range(4)]
    image = mosaic(some, min(width, 2000) // scale * scale, min(height, 1500) // scale * scale, rng, step=scale)
    # Turned, mirrored or negated, one upscaler's marks stand in for those of upscalers that we lack.
    if rng.random() < (0.15 if upscaler.look_only else 0.7):
        image = np.rot90(pick(rng, (image, image.T)), int(rng.integers(4)))
        image = np.ascontiguousarray(255 - image if rng.random() < 0.3 else image)
    if scale == 4 and min(image.shape) > 200 and rng.random() < 0.4:
        # Upscalers reach other factors by reducing their 4× output.
        smaller = np.rint(np.multiply(image.shape, pick(rng, (0.5, 0.5, 0.75, rng.uniform(0.5, 0.9))))).astype(int)
        down, across = image.shape / smaller / scale
        image = resize(image, int(smaller[1]), int(smaller[0]), pick(rng, (*effects.REDUCERS, "pillow lanczos")))
        return Sample(image, (across, down), upscaler=upscaler)
    return Sample(image, (1 / scale, 1 / scale), upscaler=upscaler)


MAKERS: dict[str, Callable[[Dataset, int, int, Generator], Sample]] = {
    make.__name__: make
    for make in (native, reduced, graphic, enlarged, standard_sizes, resized_twice, imitated, in_part, learned)
}
