"""What happens to pictures in the wild: resamplers, cameras and codecs."""

import io
from collections.abc import Sequence
from typing import Any, TypeVar, cast

import av
import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.images.read import Pixels
from upscale_audit.training.patches import KERNELS

Choice = TypeVar("Choice")

ENLARGERS = (
    *("pillow bicubic", "pillow lanczos", "pillow bilinear", "opencv cubic", "opencv lanczos4", "opencv linear"),
    *("ffmpeg bicubic", "ffmpeg lanczos", "ffmpeg bilinear", "ffmpeg spline"),
)
RARE_ENLARGERS = ("pillow nearest", "pillow hamming", "opencv nearest", "opencv area", "ffmpeg gauss")
REDUCERS = ("opencv area", "opencv area", "pillow lanczos", "pillow bicubic", "pillow bilinear", "ffmpeg bicubic")
ALIASING_REDUCERS = ("opencv linear", "opencv cubic", "opencv nearest")


def pick(rng: Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def to_levels(values: NDArray[Any]) -> Pixels:
    return np.asarray(np.rint(values).clip(0, 255), np.uint8)


def resize(pixels: Pixels, width: int, height: int, resampler: str) -> Pixels:
    library, kernel = resampler.split()
    if library == "pillow":
        return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling[kernel.upper()]))
    if library == "opencv":
        return np.asarray(cv2.resize(pixels, (width, height), interpolation=KERNELS[kernel]), np.uint8)
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="gray")
    return np.asarray(frame.reformat(width, height, interpolation=kernel.upper()).to_ndarray(), np.uint8)


def write_h264(file: Any, frames: Sequence[Pixels], crf: int, preset: str = "medium") -> None:
    height, width = (side // 2 * 2 for side in frames[0].shape)
    with av.open(file, "w", format="mp4") as clip:
        stream = clip.add_stream("libx264", 25, {"crf": str(crf), "preset": preset, "threads": "1"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        for pixels in frames:
            colour = cv2.cvtColor(pixels[:height, :width], cv2.COLOR_GRAY2RGB)
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(cast(Pixels, colour), format="rgb24")))
        clip.mux(stream.encode())


def h264(frames: Sequence[Pixels], crf: int, preset: str) -> list[Pixels]:
    file = io.BytesIO()
    write_h264(file, frames, crf, preset)
    file.seek(0)
    with av.open(file, "r") as clip:
        return [np.asarray(frame.to_ndarray(format="gray"), np.uint8) for frame in clip.decode(video=0)]


def noisy(pixels: NDArray[Any], sigma: float, rng: Generator) -> Pixels:
    return to_levels(pixels + np.float32(sigma) * rng.standard_normal(pixels.shape, np.float32))


def sharpen(pixels: Pixels, amount: float, radius: float) -> Pixels:
    return np.asarray(
        cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), radius), -amount, 0), np.uint8
    )


def defocus(pixels: Pixels, sigma: float, rng: Generator) -> Pixels:
    """A Gaussian, a disc or a streak, each about as wide as `sigma`."""
    values, reach = pixels.astype(np.float32), int(2 * sigma) + 1
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    if (kind := rng.random()) < 0.6:
        return to_levels(cv2.GaussianBlur(values, (0, 0), sigma))
    kernel = np.clip(2 * sigma + 0.5 - np.hypot(x, y), 0, 1)
    if kind > 0.85:
        angle = rng.uniform(0, np.pi)
        kernel *= np.clip(1 - np.abs(x * np.sin(angle) - y * np.cos(angle)), 0, 1)
    return to_levels(cv2.filter2D(values, -1, kernel / kernel.sum()))


def demosaic(pixels: Pixels, rng: Generator) -> Pixels:
    """Through a Bayer sensor. Colour changes slowly, so each site sees the grey picture under a smooth tint."""
    sensor = pixels.astype(np.float32)
    for sites in (sensor[::2, ::2], sensor[1::2, 1::2]):
        sites *= cv2.resize(rng.uniform(0.6, 1.15, (5, 5)).astype(np.float32), sites.shape[::-1])
    method = pick(rng, (cv2.COLOR_BayerBG2RGB, cv2.COLOR_BayerBG2RGB_EA, cv2.COLOR_BayerBG2RGB_VNG))
    colour = cv2.demosaicing(noisy(sensor, rng.uniform(0, 4), rng), method)
    return np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), np.uint8)


def camera(pixels: Pixels, rng: Generator) -> Pixels:
    """A lens, a sensor, and the smoothing and sharpening that follow them."""
    pixels = defocus(pixels, rng.uniform(0.4, 1.6), rng)
    pixels = demosaic(pixels, rng) if rng.random() < 0.6 else noisy(pixels, rng.uniform(0, 4), rng)
    if (kind := rng.random()) < 0.4:
        pixels = np.asarray(cv2.bilateralFilter(pixels, 5, rng.uniform(4, 25), 2), np.uint8)
    elif kind < 0.55:
        pixels = np.asarray(cv2.medianBlur(pixels, 3), np.uint8)
    return sharpen(pixels, rng.uniform(0, 1.5), rng.uniform(0.7, 2.2))


def with_pattern(pixels: Pixels, rng: Generator) -> Pixels:
    """Bricks, blinds, a mesh or a repeated tile over part of the picture, as a lens would see them."""
    height, width = pixels.shape
    if rng.random() < 0.25:
        tile = pixels[: rng.integers(5, 64), : rng.integers(5, 64)]
        layer = np.tile(tile, (height // len(tile) + 1, width // tile.shape[1] + 1))[:height, :width].astype(np.float32)
    else:
        across, down = np.exp(rng.uniform(np.log(3), np.log(60))) * np.array([pick(rng, (1, 1, 2, 2.7)), 1])
        if rng.random() < 0.3:
            across, down = round(across), round(down)
        y = (np.arange(height, dtype=np.float32) / np.float32(down))[:, None]
        x = np.arange(width, dtype=np.float32) / np.float32(across) + np.floor(y) * np.float32(pick(rng, (0, 0.5)))
        thickness = rng.uniform(0.5, 0.2 * down + 0.5)
        joints = [np.clip(thickness - np.abs(v % 1 - 0.5) * period, 0, 1) for v, period in ((x, across), (y, down))]
        lines = pick(rng, (np.maximum(*joints), np.maximum(*joints), joints[0], joints[1] + 0 * x))
        smooth = cv2.GaussianBlur(lines.astype(np.float32), (0, 0), rng.uniform(0.3, 1))
        layer = 128 + (pixels - np.float32(128)) * np.float32(rng.uniform(0.1, 1)) + smooth * rng.uniform(-120, 120)
    result = pixels.copy()
    rows, columns = (slice(0, int(side * min(1, rng.uniform(0.3, 1.6)))) for side in pixels.shape)
    result[rows, columns] = to_levels(layer[rows, columns])
    return result


def with_text(pixels: Pixels, rng: Generator) -> Pixels:
    """Captions, or a page of them."""
    result = np.full_like(pixels, rng.integers(256)) if rng.random() < 0.5 else pixels.copy()
    scale, colour = rng.uniform(0.35, 1.2), 255 * int(result.mean() < 128)
    for top in range(int(rng.integers(len(pixels))) // 2, len(pixels), int(scale * 32)):
        words = "".join(rng.choice(list("etaoinshrdlu  TMW0123.,"), int(rng.integers(5, 200))))
        cv2.putText(result, words, (8, top), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)
    return result


def drawing(pixels: Pixels, rng: Generator) -> Pixels:
    """Flat or shaded shapes with outlines, as in a cartoon or an interface."""
    height, width = pixels.shape
    if rng.random() < 0.4:  # the photograph's own shapes, in a few flat tones
        large = cv2.GaussianBlur(cv2.resize(pixels, None, fx=3, fy=3), (0, 0), rng.uniform(2, 8))
        canvas: NDArray[Any] = large // (step := int(rng.integers(30, 90))) * np.uint8(step)
    else:
        canvas = cv2.resize(rng.integers(256, size=(2, 2), dtype=np.uint8), (3 * width, 3 * height))
        for _ in range(int(rng.integers(10, 60))):
            x, y, a, b, angle, fill, line = rng.integers([3 * width, 3 * height, width, width, 180, 256, 10]).tolist()
            for tone, thickness in ((fill, -1), (fill // 6, line))[: 1 + (line > 2)]:
                cv2.ellipse(canvas, (x, y), (a, b), angle, 0, 360, (tone,), thickness)
    return resize(np.asarray(canvas, np.uint8), width, height, pick(rng, REDUCERS))


def crop_anywhere(pixels: Pixels, rng: Generator) -> Pixels:
    top, left, bottom, right = rng.integers(1, min(pixels.shape) // 12 + 2, size=4)
    return pixels[top:-bottom, left:-right]
