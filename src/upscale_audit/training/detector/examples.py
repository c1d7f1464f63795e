"""Invents a history for a picture, and keeps the features that it leaves with the true rates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from upscale_audit.detection.features import MOST_FACTOR, gather
from upscale_audit.images.read import Pixels
from upscale_audit.training.codecs import compress
from upscale_audit.training.detector import effects
from upscale_audit.training.detector.effects import pick, resize

NATIVE, CANNOT_TELL = 1.0, 0.0  # in place of a rate
LARGE_PHOTO = 1200 * 1200


@dataclass(frozen=True)
class Stock:
    photos: Sequence[Pixels]
    learned: Sequence[Sequence[Pixels]]  # by upscaler


def examples(stock: Stock, rng: Generator) -> Iterator[dict[str, NDArray[Any]]]:
    """One picture, saved in two ways."""
    kind = rng.random()
    make = native if kind < 0.42 else learned if kind < 0.49 and stock.learned else enlarged
    picture, rates = make(stock, *_size(rng), rng)
    if rng.random() < 0.5:
        picture = effects.crop_anywhere(picture, rng)
    if rng.random() < 0.04:
        picture = np.pad(picture, ((int(rng.integers(8, 120)),) * 2, (0, 0)), constant_values=pick(rng, (0, 16)))
    for _ in range(2):
        stored, codec = saved(np.ascontiguousarray(picture), rng)
        yield from _example([stored], rates, f"{make.__name__} {codec}")


def clip_examples(stock: Stock, rng: Generator) -> Iterator[dict[str, NDArray[Any]]]:
    """A short pan, through H.264. Predicted frames leave other marks than a single frame does."""
    width, height = (min(side, most) // 2 * 2 for side, most in zip(_size(rng), (1400, 900), strict=True))
    factor = 1 if rng.random() < 0.4 else _factor(rng)
    small = [max(12, round(side / factor)) for side in (width, height)]
    count, speed = int(rng.integers(3, 9)), rng.integers(0, 6, size=2)
    scene = _scene(stock, width + 40, height + 40, rng)
    if factor == 1 and rng.random() < 0.25:
        scene = effects.defocus(scene, rng.uniform(0.6, 2), rng)
    frames = [scene[top : top + height, left : left + width] for top, left in np.outer(range(count), speed)]
    if noise := pick(rng, (0, 0, 0, 1.5)):
        frames = [effects.noisy(frame, noise, rng) for frame in frames]
    if factor > 1:
        reducer, enlarger = pick(rng, effects.REDUCERS), pick(rng, effects.ENLARGERS)
        frames = [resize(resize(frame, small[0], small[1], reducer), width, height, enlarger) for frame in frames]
    rates = (small[0] / width, small[1] / height) if factor < MOST_FACTOR else (CANNOT_TELL, CANNOT_TELL)
    stored = effects.h264(frames, int(rng.integers(18, 28)), pick(rng, ("veryfast", "fast", "medium")))
    for some in (stored, stored[:1], stored[1:]):
        yield from _example(some, rates, f"{'native' if factor == 1 else 'enlarged'} clip")


def _example(frames: list[Pixels], rates: tuple[float, float], history: str) -> Iterator[dict[str, NDArray[Any]]]:
    if features := gather(*frames):
        yield {
            "candidates": features.candidates.astype(np.float16),
            "overall": features.overall.astype(np.float16),
            "rates": features.rates.astype(np.float32),
            "truth": np.array(rates, np.float32),
            "length": np.array([one.length for one in features.traces]),
            "history": np.array(history),  # for looking into mistakes
        }


def _size(rng: Generator) -> tuple[int, int]:
    low, high = pick(rng, [(110, 400)] * 3 + [(400, 900)] * 14 + [(900, 2000)] * 7 + [(2000, 4000)])
    width = int(np.exp(rng.uniform(np.log(low), np.log(high))))
    return width, max(100, int(width * rng.uniform(0.5, 0.9)))


def _window(photo: Pixels, width: int, height: int, rng: Generator, step: int = 1) -> Pixels:
    top, left = rng.integers(np.maximum(np.subtract(photo.shape, (height, width)), 0) + 1) // step * step
    return photo[top : top + height, left : left + width]


def _mosaic(photos: Sequence[Pixels], width: int, height: int, rng: Generator, step: int = 1) -> Pixels:
    """Small photographs side by side stand in for a large one. Every seam lies on a multiple of `step`."""
    canvas, top = np.empty((height, width), np.uint8), 0
    while top < height:
        left, tall = 0, 0
        while left < width:
            photo = pick(rng, photos)[:: pick(rng, (1, -1)), :: pick(rng, (1, -1))]
            tall = tall or min(len(photo), height - top)
            piece = _window(photo, width - left, tall, rng, step)
            piece = np.pad(piece, ((0, tall - len(piece)), (0, 0)), "symmetric")
            canvas[top : top + tall, left : left + piece.shape[1]] = piece
            left += piece.shape[1]
        top += tall
    return canvas


def _scene(stock: Stock, width: int, height: int, rng: Generator) -> Pixels:
    """A picture that was never enlarged. Large photographs are few, so they are drawn more often."""
    large = [photo for photo in stock.photos if photo.size >= LARGE_PHOTO]
    photos = large if large and rng.random() < 0.3 else stock.photos
    shrink = rng.uniform(1.05, 2.6) if rng.random() < 0.25 and width < 1500 else 1
    if rng.random() < 0.5:
        photos = [pick(rng, photos)]
    scene = _mosaic(photos, round(width * shrink), round(height * shrink), rng)
    if rng.random() < 0.1:
        scene = effects.with_pattern(scene, rng)
    elif rng.random() < 0.03:
        scene = effects.with_text(scene, rng)
    if shrink > 1:
        scene = resize(scene, width, height, pick(rng, effects.REDUCERS + effects.ALIASING_REDUCERS))
    if rng.random() < 0.3:
        scene = effects.to_levels(scene * np.float32(rng.uniform(0.25, 1)))
    if rng.random() < 0.3:
        scene = effects.camera(scene, rng)
    if rng.random() < 0.3:
        scene = compress(scene, int(rng.integers(65, 99)))
    return scene


def native(stock: Stock, width: int, height: int, rng: Generator) -> tuple[Pixels, tuple[float, float]]:
    picture = _scene(stock, width, height, rng)
    if rng.random() < 0.22:
        sigma = float(np.exp(rng.uniform(np.log(0.6), np.log(6))))
        picture = effects.noisy(effects.defocus(picture, sigma, rng), pick(rng, (0, 0, 1, 2)), rng)
        if sigma > 2:  # Nothing is left that could tell it from an enlargement.
            return picture, (CANNOT_TELL, CANNOT_TELL)
    return picture, (NATIVE, NATIVE)


def _factor(rng: Generator) -> float:
    if (kind := rng.random()) < 0.55:
        return pick(rng, (1.5, 1.5, 1.5, 2, 2, 2, 3, 3, 4, 4, 4 / 3, 2.25, 8 / 3, 6))
    return float(np.exp(rng.uniform(np.log(1.18), np.log(6.2)))) if kind < 0.98 else pick(rng, (7, 8, 8, 10))


def enlarged(stock: Stock, width: int, height: int, rng: Generator) -> tuple[Pixels, tuple[float, float]]:
    factors = [_factor(rng)] * 2
    if rng.random() < 0.1:
        factors[int(rng.integers(2))] = pick(rng, (1, _factor(rng), factors[0] * rng.uniform(1.1, 1.4)))
    small = [max(12, round(side / factor)) for side, factor in zip((width, height), factors, strict=True)]
    if rng.random() < 0.6:
        width, height = (round(side * factor) for side, factor in zip(small, factors, strict=True))
    if rng.random() < 0.65:
        reducer = pick(rng, effects.ALIASING_REDUCERS if rng.random() < 0.08 else effects.REDUCERS)
        source = resize(_scene(stock, width, height, rng), small[0], small[1], reducer)
        if rng.random() < 0.15:
            source, _ = saved(source, rng, crop=False)
    else:
        source = _scene(stock, small[0], small[1], rng)
    picture = resize(
        source, width, height, pick(rng, effects.RARE_ENLARGERS if rng.random() < 0.12 else effects.ENLARGERS)
    )
    if rng.random() < 0.08:
        picture = effects.sharpen(picture, rng.uniform(0.3, 1.5), rng.uniform(0.8, 2.5))
    if rng.random() < 0.06:
        picture = effects.noisy(picture, rng.uniform(0.5, 4), rng)
    across, down = (
        rate if rate > 1 / MOST_FACTOR else CANNOT_TELL for rate in np.divide(source.shape, picture.shape)[::-1]
    )
    return picture, (across, down)


def learned(stock: Stock, width: int, height: int, rng: Generator) -> tuple[Pixels, tuple[float, float]]:
    picture = _mosaic(pick(rng, stock.learned), min(width, 2000), min(height, 1500), rng, step=4)
    if min(picture.shape) > 200 and rng.random() < 0.35:  # Upscalers reach other factors by reducing their 4× output.
        smaller = np.rint(np.multiply(picture.shape, pick(rng, (0.5, 0.5, 0.75)))).astype(int)
        down, across = picture.shape / smaller / 4
        return resize(picture, int(smaller[1]), int(smaller[0]), pick(rng, effects.REDUCERS)), (across, down)
    return picture, (0.25, 0.25)


def saved(picture: Pixels, rng: Generator, *, crop: bool = True) -> tuple[Pixels, str]:
    if (kind := rng.random()) < 0.24:
        return picture, "lossless"
    if kind < 0.73:
        quality = pick(
            rng, (75, 75, 90, int(rng.integers(45, 80)), int(rng.integers(70, 99)), int(rng.integers(70, 99)))
        )
        picture, codec = compress(picture, quality), f"jpeg{quality // 10 * 10}"
    elif kind < 0.97:
        picture, codec = (
            effects.h264([picture], int(rng.integers(16, 29)), pick(rng, ("veryfast", "medium")))[0],
            "h264",
        )
    else:
        picture, codec = compress(picture, int(rng.integers(60, 96)), "WEBP"), "webp"
    if crop and rng.random() < 0.15:
        picture = effects.crop_anywhere(picture, rng)
    return (compress(picture, int(rng.integers(70, 96))), "twice") if rng.random() < 0.05 else (picture, codec)
