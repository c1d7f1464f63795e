"""Features that tell an enlargement from the other things in a picture's history that leave peaks."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.detection.spectrum import Trace
from upscale_audit.images.read import Pixels

TEETH = np.arange(1, 9)  # A JPEG's blocks leave a comb of 8 peaks, and a later resize stretches it.
NEAR_NYQUIST = np.array([-4, -2, -1, 1, 2, 4]) / 64  # in cycles a pixel
WINDOW, WINDOW_STEP = 480, 24  # Sides that 24 divides put the rates of 2×, 3×, 4× and of blocks on whole bins.
# Along and across the axis, as multiples of a candidate's rate. Blocks reach the halves too, and a network does not.
LATTICE = np.array([(1, 0), (2, 0), (1, 1), (1, -1), (2, 1), (1, 2), (2, 2), (0.5, 0), (0.5, 0.5)])
SURROUNDINGS = 3  # in bins, either side of a peak


def lattice_spectra(picture: Pixels) -> NDArray[np.float32]:
    """The power spectra of the fine detail in the picture's middle, and of its energy: 2 × rows × columns."""
    height, width = (min(side, WINDOW) // WINDOW_STEP * WINDOW_STEP for side in picture.shape)
    top, left = (len(picture) - height) // 2, (picture.shape[1] - width) // 2
    detail = cv2.Laplacian(picture[top : top + height, left : left + width], cv2.CV_32F)
    evened = detail / (cv2.blur(detail * detail, (12, 12)) + 1)  # Flat areas show a faint pattern best.
    transforms = [
        cv2.dft(np.asarray(plane, np.float32), flags=cv2.DFT_COMPLEX_OUTPUT) for plane in (evened, evened * detail)
    ]
    return np.array([each[..., 0] ** 2 + each[..., 1] ** 2 for each in transforms], np.float32)


def history_columns(one: Trace, at: NDArray[np.intp], spectra: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """A row for each candidate. The last axis of `spectra` runs along the trace's own."""
    rates, frequencies = at / len(one.peaks), np.linspace(0, 0.5, len(one.log_power))
    nyquist = rates[:, None] / 2
    near, level = (np.interp(where, frequencies, one.log_power) for where in (nyquist + NEAR_NYQUIST, nyquist))
    return {
        "mirrored peak, by width": np.log1p(one.peaks[-at]),
        "spectrum close to the source's Nyquist frequency": near - level,
        "combs of resized blocks, by alias and tooth": _combs(one, rates),
        "two-dimensional peaks, which a network's upsampling leaves": _lattice(spectra, rates),
    }


def _combs(one: Trace, rates: NDArray[Any]) -> NDArray[Any]:
    """Takes the candidate for each tooth of a comb in turn, and gives the mean height of the other teeth."""
    strength = one.strength
    either_side = np.log1p(np.maximum(strength, np.roll(strength[::-1], 1)))
    heights = cv2.dilate(either_side[None], np.ones((1, 3)))[0]
    aliases = np.stack([rates, 1 - rates, 1 + rates], axis=1)
    spacings = aliases[:, :, None] / TEETH
    places = np.rint(spacings[..., None] * TEETH * len(heights)).astype(int) % len(heights)
    others = TEETH[:, None] != TEETH
    return np.asarray(heights[places].mean(axis=-1, where=others).reshape(len(rates), -1))


def _lattice(spectra: NDArray[Any], rates: NDArray[Any]) -> NDArray[Any]:
    _, height, width = spectra.shape
    offsets = np.arange(-SURROUNDINGS, SURROUNDINGS + 1)
    along, across = (np.outer(rates, multiples)[..., None, None] for multiples in LATTICE.T)
    columns = (np.rint(along * width).astype(int) + offsets) % width
    rows = (np.rint(across * height).astype(int) + offsets[:, None]) % height
    around = np.log(spectra[:, rows, columns] + 1e-3)
    heights = around[..., SURROUNDINGS, SURROUNDINGS] - around.mean(axis=(-2, -1))
    return np.hstack(list(heights.clip(0)))
