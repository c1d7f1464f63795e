"""Upscayl's way of resizing a network's output: `stbir_resize_uint8_srgb`, from stb_image_resize2."""

import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.images.read import Pixels

# B and C of Mitchell and Netravali's cubics (1988). stb reduces with the first, and enlarges with the second.
MITCHELL, CATMULL_ROM = (1 / 3, 1 / 3), (0, 1 / 2)
RADIUS = 2  # of either cubic, in pixels of the smaller image


def resize_as_upscayl(plane: Pixels, height: int, width: int) -> Pixels:
    """Resize one 8-bit sRGB channel in linear light, with its edge pixels repeated."""
    light = _to_light(np.arange(256) / 255).astype(np.float32)[plane]
    light = _resize_rows(light, height)
    light = _resize_rows(light.T, width).T
    return np.rint(_to_srgb(light.clip(0, 1)) * 255).astype(np.uint8)


def _resize_rows(light: NDArray[np.float32], rows: int) -> NDArray[np.float32]:
    step = len(light) / rows
    if step == 1:  # stb copies, where Mitchell's cubic would blur.
        return light
    stretch = max(step, 1)
    reach = int(np.ceil(RADIUS * stretch))
    centres = (np.arange(rows) + 0.5) * step - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-reach, reach + 1)[:, None]
    weights = _cubic(abs(taps - centres) / stretch, *(MITCHELL if step > 1 else CATMULL_ROM))
    weights /= weights.sum(axis=0)
    resized = np.zeros((rows, light.shape[1]), np.float32)
    for tap, weight in zip(taps.clip(0, len(light) - 1), weights.astype(np.float32), strict=True):
        resized += weight[:, None] * light[tap]
    return resized


def _cubic(x: NDArray[np.float64], b: float, c: float) -> NDArray[np.float64]:
    near = (12 - 9 * b - 6 * c) * x**3 + (-18 + 12 * b + 6 * c) * x**2 + (6 - 2 * b)
    far = (-b - 6 * c) * x**3 + (6 * b + 30 * c) * x**2 + (-12 * b - 48 * c) * x + (8 * b + 24 * c)
    return np.select([x < 1, x < RADIUS], [near, far]) / 6


def _to_light(srgb: NDArray[np.floating]) -> NDArray[np.floating]:
    """The sRGB curve of IEC 61966-2-1. `_to_srgb` is its inverse."""
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def _to_srgb(light: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
