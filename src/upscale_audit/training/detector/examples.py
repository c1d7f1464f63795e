"""Invents a history for a picture, and keeps the features that it leaves with the true rates.

The bare numbers here are the shares and strengths of an invented world. None is a measurement.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from upscale_audit.detection.features import MOST_FACTOR, UTMOST_FACTOR, gather
from upscale_audit.images.read import Pixels
from upscale_audit.training.codecs import compress
from upscale_audit.training.detector import effects, graphics
from upscale_audit.training.detector.effects import resize
from upscale_audit.training.detector.scenes import filmed, mosaic, saved, scene
from upscale_audit.training.detector.stock import Stock, pick

Example: TypeAlias = dict[str, NDArray[Any]]

NATIVE, CANNOT_TELL = 1.0, 0.0  # in place of a rate
SAVES = 3  # of each picture, since a history costs more to make than a file


class Made(NamedTuple):
    picture: Pixels
    rates: tuple[float, float] = (NATIVE, NATIVE)  # across and down
    last_rate: float = CANNOT_TELL  # Of two enlargements, the last one alone is a right answer too.


def examples(kind: str, stock: Stock, rng: Generator) -> Iterator[Example]:
    """Of one picture, or one clip."""
    if kind == "clip":
        yield from _clip_examples(stock, rng)
        return
    made = MAKERS[kind](stock, *_size(rng), rng)
    picture = effects.crop_anywhere(made.picture, rng) if rng.random() < 0.5 else made.picture
    if rng.random() < 0.03:
        picture = graphics.with_subtitle(picture, rng)
    if rng.random() < 0.03:
        picture = np.pad(picture, ((int(rng.integers(8, 120)),) * 2, (0, 0)), constant_values=pick(rng, (0, 16)))
    saves = {codec: stored for stored, codec in (saved(np.ascontiguousarray(picture), rng) for _ in range(SAVES))}
    for codec, stored in saves.items():
        yield from _example([stored], made, f"{kind} {codec}")


def _clip_examples(stock: Stock, rng: Generator) -> Iterator[Example]:
    """A short pan. Predicted frames leave other marks than a single frame does."""
    width, height = (min(side, most) // 2 * 2 for side, most in zip(_size(rng), (1280, 720), strict=True))
    factor = 1 if rng.random() < 0.45 else _factor(rng)
    small = [max(12, round(side / factor)) for side in (width, height)]
    count, speed = int(rng.integers(3, 7)), rng.integers(0, 6, size=2)
    whole = scene(stock, width + 40, height + 40, rng)
    if factor == 1 and rng.random() < 0.25:
        whole = effects.defocus(whole, rng.uniform(0.6, 2), rng)
    frames = [whole[top : top + height, left : left + width] for top, left in np.outer(range(count), speed)]
    if noise := pick(rng, (0, 0, 0, 1.5)):
        frames = [effects.noisy(frame, noise, rng) for frame in frames]
    if factor > 1:
        reducer, enlarger = pick(rng, effects.REDUCERS), pick(rng, effects.ENLARGERS)
        frames = [resize(resize(frame, small[0], small[1], reducer), width, height, enlarger) for frame in frames]
    stored, _ = filmed(frames, rng)
    made = Made(frames[0], (small[0] / width, small[1] / height))
    for some in (stored, stored[:1], stored[-1:]):
        yield from _example(some, made, f"clip {len(some)}")


def _example(frames: list[Pixels], made: Made, history: str) -> Iterator[Example]:
    if features := gather(*frames):
        truth = [rate if rate > 1 / UTMOST_FACTOR else CANNOT_TELL for rate in made.rates]
        yield {
            "candidates": features.candidates.astype(np.float16),
            "overall": features.overall.astype(np.float16),
            "rates": features.rates.astype(np.float32),
            "truth": np.array(truth, np.float32),
            "last_rate": np.array(made.last_rate, np.float32),
            "length": np.array([one.length for one in features.traces]),
            "history": np.array(history),  # for looking into mistakes
        }


def _between(low: float, high: float, rng: Generator) -> float:
    """Evenly spread on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _size(rng: Generator) -> tuple[int, int]:
    widths = [(110, 400)] * 6 + [(400, 900)] * 34 + [(900, 2000)] * 9 + [(2000, 4000)]
    width = int(_between(*pick(rng, widths), rng))
    return width, max(100, int(width * rng.uniform(0.45, 0.85)))


def _factor(rng: Generator) -> float:
    if (kind := rng.random()) < 0.5:
        return pick(rng, (1.5, 1.5, 1.5, 2, 2, 2, 3, 3, 4, 4, 4 / 3, 2.25, 8 / 3, 6))
    if kind < 0.78:
        return _between(1.2, 6.2, rng)
    if kind < 0.91:
        return _between(1.09, 1.25, rng)
    return pick(rng, (7, 8, 8, 10, _between(6, 10.4, rng), _between(6, 10.4, rng), _between(10.6, 16, rng)))


def native(stock: Stock, width: int, height: int, rng: Generator) -> Made:
    picture = scene(stock, width, height, rng)
    if rng.random() < 0.22:
        sigma = _between(0.6, 6, rng)
        picture = effects.noisy(effects.defocus(picture, sigma, rng), pick(rng, (0, 0, 1, 2)), rng)
        if sigma > 2:  # Nothing is left that could tell it from an enlargement.
            return Made(picture, (CANNOT_TELL, CANNOT_TELL))
    return Made(effects.interlace(picture, rng) if rng.random() < 0.08 else picture)


def reduced(stock: Stock, width: int, height: int, rng: Generator) -> Made:
    """As most pictures on the web: compressed, and then made smaller."""
    share = pick(rng, (rng.uniform(0.55, 0.97),) * 4 + (0.75, 0.8, 0.9, 2 / 3, 0.5, rng.uniform(0.35, 0.6)))
    width, height = min(width, 1400), min(height, 1000)
    large = scene(stock, round(width / share), round(height / share), rng)
    large = compress(large, int(rng.integers(40, 96))) if rng.random() < 0.8 else saved(large, rng)[0]
    reducer = pick(rng, effects.REDUCERS * 2 + effects.ALIASING_REDUCERS + ("pillow lanczos", "pillow bicubic"))
    return Made(resize(large, round(large.shape[1] * share), round(len(large) * share), reducer))


def graphic(stock: Stock, width: int, height: int, rng: Generator) -> Made:
    draw = pick(rng, (graphics.plot, graphics.plot, graphics.plot, graphics.drawing, graphics.with_text))
    return Made(draw(scene(stock, min(width, 1400), min(height, 900), rng), rng))


def enlarged(stock: Stock, width: int, height: int, rng: Generator) -> Made:
    factors = [_factor(rng)] * 2
    if rng.random() < 0.1:
        factors[int(rng.integers(2))] = pick(rng, (1, _factor(rng), factors[0] * rng.uniform(1.1, 1.4)))
    small = [max(12, round(side / factor)) for side, factor in zip((width, height), factors, strict=True)]
    if rng.random() < 0.6:
        width, height = (round(side * factor) for side, factor in zip(small, factors, strict=True))
    source = _source(stock, small[0], small[1], min(factors), rng)
    rare = rng.random() < 0.12 and max(factors) < MOST_FACTOR  # Larger squares are a heat map's, or pixel art's.
    picture = resize(source, width, height, pick(rng, effects.RARE_ENLARGERS if rare else effects.ENLARGERS))
    if rng.random() < 0.08:
        picture = effects.sharpen(picture, rng.uniform(0.3, 1.5), rng.uniform(0.8, 2.5))
    if rng.random() < 0.06:
        picture = effects.noisy(picture, rng.uniform(0.5, 4), rng)
    return Made(picture, (source.shape[1] / width, len(source) / height))


def standard_sizes(stock: Stock, width: int, height: int, rng: Generator) -> Made:
    """Such as 900p to 1080p. The harmonics of so simple a ratio form a comb, as those of a reduced JPEG do."""
    small, large = pick(rng, ((5, 6), (5, 6), (5, 6), (4, 5), (3, 4), (3, 4), (3, 4), (8, 9), (5, 8), (3, 8)))
    across, down = min(width, 1400) // large, min(height, 900) // large
    rows = large if (small, large) == (3, 4) and rng.random() < 0.4 else small  # HDV is enlarged only across.
    if rng.random() < 0.7:
        whole = scene(stock, across * large, down * large, rng)
        source = resize(whole, across * small, down * rows, pick(rng, effects.REDUCERS))
    else:
        source = scene(stock, across * small, down * rows, rng)
    picture = resize(source, across * large, down * large, pick(rng, effects.ENLARGERS))
    return Made(picture, (small / large, rows / large))


def _source(stock: Stock, width: int, height: int, factor: float, rng: Generator) -> Pixels:
    """What is about to be enlarged by `factor`. Often it was first reduced by as much."""
    if rng.random() < 0.04:
        return graphics.drawing(scene(stock, width, height, rng), rng)
    if rng.random() < 0.38:
        return scene(stock, width, height, rng)
    reducer = pick(rng, effects.ALIASING_REDUCERS if rng.random() < 0.08 else effects.REDUCERS)
    source = resize(scene(stock, round(width * factor), round(height * factor), rng), width, height, reducer)
    return saved(source, rng)[0] if rng.random() < 0.15 and min(width, height) >= 64 else source


def resized_twice(stock: Stock, width: int, height: int, rng: Generator) -> Made:
    """Enlarged, and then enlarged again or made a little smaller."""
    first = pick(rng, (1.5, 2, 2, 3, _between(1.25, 4, rng)))
    again = _between(1.2, 2.5, rng), _between(1.2, 2.5, rng)
    second = pick(rng, (1.5, 2, *again, rng.uniform(max(0.6, 1.3 / first), 1.1)))
    small = [max(16, round(side / first / second)) for side in (width, height)]
    source = _source(stock, small[0], small[1], first, rng)
    middle = resize(source, round(source.shape[1] * first), round(len(source) * first), pick(rng, effects.ENLARGERS))
    if rng.random() < 0.3:
        middle = compress(middle, int(rng.integers(75, 96)))
    picture = resize(middle, round(middle.shape[1] * second), round(len(middle) * second), pick(rng, effects.ENLARGERS))
    across, down = source.shape[1] / picture.shape[1], len(source) / len(picture)
    return Made(picture, (across, down), middle.shape[1] / picture.shape[1] if second >= 1.2 else CANNOT_TELL)


def imitated(stock: Stock, width: int, height: int, rng: Generator) -> Made:
    scale = pick(rng, (2, 3, 3, 4))
    source = _source(stock, min(width, 1400) // scale, min(height, 900) // scale, scale, rng)
    return Made(effects.subpixel_upscale(source, scale, rng), (1 / scale, 1 / scale))


def learned(stock: Stock, width: int, height: int, rng: Generator) -> Made:
    upscaler = pick(rng, stock.learned)
    some = [pick(rng, upscaler.pictures) for _ in range(3)]
    picture = mosaic(some, min(width, 2000), min(height, 1500), rng, step=upscaler.scale)
    picture = np.ascontiguousarray(np.rot90(picture, int(rng.integers(4))))
    if upscaler.scale == 4 and min(picture.shape) > 200 and rng.random() < 0.35:
        # Upscalers reach other factors by reducing their 4× output.
        smaller = np.rint(np.multiply(picture.shape, pick(rng, (0.5, 0.5, 0.75, rng.uniform(0.5, 0.9))))).astype(int)
        down, across = picture.shape / smaller / upscaler.scale
        return Made(resize(picture, int(smaller[1]), int(smaller[0]), pick(rng, effects.REDUCERS)), (across, down))
    return Made(picture, (1 / upscaler.scale, 1 / upscaler.scale))


MAKERS: dict[str, Callable[[Stock, int, int, Generator], Made]] = {
    make.__name__: make
    for make in (native, reduced, graphic, enlarged, standard_sizes, resized_twice, imitated, learned)
}
# How many to make, for each picture that is asked for.
SHARES = {
    "native": 0.25,
    "reduced": 0.13,
    "graphic": 0.04,
    "enlarged": 0.39,
    "standard_sizes": 0.05,
    "resized_twice": 0.04,
    "imitated": 0.02,
    "learned": 0.07,
    "clip": 0.06,
}
