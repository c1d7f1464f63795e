"""What happens to images in the wild, from resamplers and cameras, and images that no camera took."""

from typing import Any

import av
import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training.detector.dataset import pick
from upscale_audit.imaging.training.patches import KERNELS

ENLARGERS = (
    *("pillow bicubic", "pillow lanczos", "pillow bilinear", "opencv cubic", "opencv lanczos4", "opencv linear"),
    *("ffmpeg bicubic", "ffmpeg lanczos", "ffmpeg bilinear", "ffmpeg spline"),
)
RARE_ENLARGERS = ("pillow nearest", "pillow hamming", "opencv nearest", "opencv area", "ffmpeg gauss")
REDUCERS = ("opencv area", "opencv area", "pillow lanczos", "pillow bicubic", "pillow bilinear", "ffmpeg bicubic")
ALIASING_REDUCERS = ("opencv linear", "opencv cubic", "opencv nearest")

LETTERS = list("etaoinshrdlu  TMW0123.,")
FONT = cv2.FONT_HERSHEY_SIMPLEX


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
    """Through a Bayer sensor. Colour changes slowly, so each site sees the grey image under a smooth tint."""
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
    """Bricks, blinds, a mesh or a repeated tile over part of the image, as a lens would see them."""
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


def with_text(pixels: Pixels, rng: Generator) -> Pixels:
    """Captions, or a page of them."""
    result = np.full_like(pixels, rng.integers(256)) if rng.random() < 0.5 else pixels.copy()
    scale, colour = rng.uniform(0.35, 1.2), 255 * int(result.mean() < 128)
    for top in range(int(rng.integers(len(pixels))) // 2, len(pixels), int(scale * 32)):
        words = "".join(rng.choice(LETTERS, int(rng.integers(5, 200))))
        cv2.putText(result, words, (8, top), FONT, scale, colour, 1, cv2.LINE_AA)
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


def with_overlay(pixels: Pixels, rng: Generator) -> Pixels:
    """White letters with a dark outline: a subtitle near the top or the bottom, or a short logo anywhere."""
    result, (height, width) = pixels.copy(), pixels.shape
    scale = height * rng.uniform(0.001, 0.002)
    if rng.random() < 0.6:
        letters, left, down = rng.integers(4, 40), rng.uniform(0, 0.4), pick(rng, (0.1, 0.85, 0.9, 0.95))
    else:
        letters, left, down = rng.integers(2, 9), rng.uniform(0, 0.9), rng.uniform(0.08, 1)
    words, corner = "".join(rng.choice(LETTERS, letters)), (int(width * left), int(height * down))
    for tone, thickness in ((0, 4), (255, 2)):
        cv2.putText(result, words, corner, FONT, scale, tone, max(1, round(thickness * scale)), cv2.LINE_AA)
    return result


def plot(pixels: Pixels, rng: Generator) -> Pixels:
    """A heat map, bars, a curve or scattered points, between labelled axes."""
    height, width = pixels.shape
    page = np.full_like(pixels, pick(rng, (255, 255, 255, 240, 20)))
    ink = 0 if page[0, 0] > 128 else 230
    left, top = int(width * rng.uniform(0.04, 0.2)), int(height * rng.uniform(0.04, 0.15))
    right, bottom = int(width * rng.uniform(0.75, 0.98)), int(height * rng.uniform(0.85, 0.95))
    pick(rng, (_heat_map, _heat_map, _heat_map, _bars, _curves))(page[top:bottom, left:right], rng)
    cv2.rectangle(page, (left, top), (right, bottom), ink)
    step, scale, grid = rng.uniform(0.04, 0.2) * width, rng.uniform(0.3, 0.6), rng.random() < 0.3
    for x in np.arange(left, right, step).astype(int).tolist():
        cv2.line(page, (x, top if grid else bottom), (x, bottom + 4), ink)
        cv2.putText(page, str(x), (x - 8, bottom + 18), FONT, scale, ink, 1, cv2.LINE_AA)
    for y in np.arange(top, bottom, step).astype(int).tolist():
        cv2.line(page, (left - 4, y), (right if grid else left, y), ink)
        cv2.putText(page, str(y), (left - 34, y + 4), FONT, scale, ink, 1, cv2.LINE_AA)
    return page


def _heat_map(panel: Pixels, rng: Generator) -> None:
    cell = np.exp(rng.uniform(np.log(4), np.log(80)))
    shape = [max(3, int(side / cell)) for side in (len(panel), panel.shape[1] * pick(rng, (1, 1, 0.7, 0.3)))]
    values = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), pick(rng, (0.1, 0.1, 1, 4)))
    cells = to_levels(128 + values / values.std() * rng.uniform(20, 60))
    kernel = pick(rng, ("nearest", "nearest", "nearest", "box", "bilinear" if cell > 12 else "nearest"))
    panel[:] = resize(cells, panel.shape[1], len(panel), f"pillow {kernel}")


def _bars(panel: Pixels, rng: Generator) -> None:
    step, tone, share = np.exp(rng.uniform(np.log(3), np.log(60))), int(rng.integers(60, 180)), rng.uniform(0.5, 1)
    for left in np.arange(0, panel.shape[1], step):
        panel[rng.integers(len(panel)) :, round(left) : round(left + step * share)] = tone


def _curves(panel: Pixels, rng: Generator) -> None:
    height, width = panel.shape
    for tone in rng.integers(30, 200, rng.integers(1, 5)).tolist():
        count = int(rng.integers(20, 400))
        walk = rng.standard_normal(count).cumsum() / np.sqrt(count)
        points = np.column_stack([np.linspace(0, width, count), height * (0.5 + walk / 4)])
        sixteenths = np.rint(points * 16).astype(np.int32)
        if rng.random() < 0.6:
            cv2.polylines(panel, [sixteenths], False, tone, int(rng.integers(1, 3)), cv2.LINE_AA, shift=4)
        else:
            for centre in sixteenths.tolist():
                cv2.circle(panel, centre, 48, tone, -1, cv2.LINE_AA, shift=4)
