"""What happens to pictures in the wild: resamplers and cameras."""

from typing import Any

import av
import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.images.read import Pixels
from upscale_audit.training.detector.stock import pick
from upscale_audit.training.patches import KERNELS

ENLARGERS = (
    *("pillow bicubic", "pillow lanczos", "pillow bilinear", "opencv cubic", "opencv lanczos4", "opencv linear"),
    *("ffmpeg bicubic", "ffmpeg lanczos", "ffmpeg bilinear", "ffmpeg spline"),
)
RARE_ENLARGERS = ("pillow nearest", "pillow hamming", "opencv nearest", "opencv area", "ffmpeg gauss")
REDUCERS = ("opencv area", "opencv area", "pillow lanczos", "pillow bicubic", "pillow bilinear", "ffmpeg bicubic")
ALIASING_REDUCERS = ("opencv linear", "opencv cubic", "opencv nearest")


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
    method = pick(
        rng, (cv2.COLOR_BayerBG2RGB, cv2.COLOR_BayerBG2RGB_EA, cv2.COLOR_BayerBG2RGB_EA, cv2.COLOR_BayerBG2RGB_VNG)
    )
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


def denoised(pixels: Pixels, rng: Generator) -> Pixels:
    """As a phone leaves a dark scene: smooth between sharp edges, much as a learned upscaler does."""
    for _ in range(int(rng.integers(1, 4))):
        pixels = np.asarray(cv2.bilateralFilter(pixels, 7, rng.uniform(8, 35), 3), np.uint8)
    return sharpen(pixels, rng.uniform(0, 1.2), rng.uniform(0.7, 2))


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


def interlace(pixels: Pixels, rng: Generator) -> Pixels:
    """Two fields, between which the camera moved."""
    down, across = pick(rng, (1, 1, 2, 3, rng.uniform(0, 8))), pick(rng, (0, 0, rng.uniform(0, 8)))
    shift = np.array([[1, 0, across], [0, 1, down * pick(rng, (1, -1))]], np.float32)
    woven = pixels.copy()
    woven[1::2] = cv2.warpAffine(pixels, shift, pixels.shape[::-1], borderMode=cv2.BORDER_REFLECT)[1::2]
    return woven


def subpixel_upscale(pixels: Pixels, scale: int, rng: Generator) -> Pixels:
    """Stands in for networks that we lack: each position within a source pixel has a filter and a bias of its own."""
    height, width = pixels.shape
    large = resize(pixels, width * scale, height * scale, pick(rng, ("pillow bicubic", "pillow lanczos")))
    values = sharpen(large, rng.uniform(0, 1), scale * rng.uniform(0.3, 0.6)).astype(np.float32)
    for _ in range(int(rng.integers(3))):  # Each step of a shock filter steepens the edges.
        sides = np.tanh(cv2.Laplacian(cv2.GaussianBlur(values, (0, 0), 1), -1))
        slopes = cv2.magnitude(cv2.Sobel(values, -1, 1, 0), cv2.Sobel(values, -1, 0, 1))
        values -= np.float32(rng.uniform(0.01, 0.05)) * sides * slopes
    unevenness, pattern = rng.uniform(0, 0.02), rng.uniform(0, 0.3)
    for row, column in np.ndindex(scale, scale):
        taps = rng.normal(0, unevenness, (3, 3))
        values[row::scale, column::scale] += cv2.filter2D(pixels, cv2.CV_32F, taps - taps.mean())
        values[row::scale, column::scale] += rng.normal(0, pattern)
    return to_levels(values)
