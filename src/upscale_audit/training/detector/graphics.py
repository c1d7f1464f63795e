"""Pictures that no camera took: text, drawings and plots."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from upscale_audit.images.read import Pixels
from upscale_audit.training.detector.effects import REDUCERS, resize, to_levels
from upscale_audit.training.detector.stock import pick

LETTERS = list("etaoinshrdlu  TMW0123.,")
FONT = cv2.FONT_HERSHEY_SIMPLEX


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
