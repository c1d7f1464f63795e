"""Pictures that were never enlarged, and the ways in which pictures are saved.

The bare numbers here are the shares and strengths of an invented world. None is a measurement.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from upscale_audit.images.read import Pixels
from upscale_audit.training.codecs import compress, through_video
from upscale_audit.training.detector import effects, graphics
from upscale_audit.training.detector.stock import Stock, photograph, pick, pick_folder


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


def scene(stock: Stock, width: int, height: int, rng: Generator) -> Pixels:
    folder = pick_folder(stock.photos, rng)
    photos = [photograph(pick(rng, folder)) for _ in range(pick(rng, (1, 12)))]
    shrink = rng.uniform(1.05, 2.6) if rng.random() < 0.22 and width < 1100 else 1
    picture = mosaic(photos, round(width * shrink), round(height * shrink), rng)
    if rng.random() < 0.08:
        picture = effects.with_pattern(picture, rng)
    elif rng.random() < 0.03:
        picture = graphics.with_text(picture, rng)
    if shrink > 1:
        picture = effects.resize(picture, width, height, pick(rng, effects.REDUCERS + effects.ALIASING_REDUCERS))
    if rng.random() < 0.3:
        picture = effects.to_levels(picture * np.float32(rng.uniform(0.25, 1)))
    if rng.random() < 0.3:
        picture = effects.camera(picture, rng)
    if rng.random() < 0.3:
        picture = compress(picture, int(rng.integers(65, 99)))
    return picture


def saved(picture: Pixels, rng: Generator) -> tuple[Pixels, str]:
    """The picture after one way of saving it, and that way's name."""
    if (kind := rng.random()) < 0.25:
        return picture, "lossless"
    if kind < 0.62:
        quality = pick(rng, (75, 75, 90, int(rng.integers(35, 80)), *rng.integers(70, 99, 2).tolist()))
        return compress(picture, quality), "jpeg"
    if kind < 0.87:
        frames, codec = filmed([picture], rng)
        return frames[0], codec
    if kind < 0.96:
        return compress(picture, int(rng.integers(10, 96)), "WEBP"), "webp"
    return compress(picture, int(rng.integers(20, 80)), "AVIF"), "avif"


def filmed(frames: Sequence[Pixels], rng: Generator) -> tuple[list[Pixels], str]:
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
