"""Splits a patch into its power at each radial frequency, which is how much detail it has, and all the rest."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.images.patches import SIDE
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training.patches import normalise

# The cosine transform, since a Fourier transform would add false detail where the patch's edges wrap around.
BASIS = cv2.dct(np.eye(SIDE, dtype=np.float32), flags=cv2.DCT_ROWS).T
RING_WIDTH = 2  # in cosine indices, which makes one cycle a patch
RING = (np.hypot(*np.indices((SIDE, SIDE))) // RING_WIDTH).astype(np.intp)
RING_MEANS = (np.eye(RING.max() + 1)[RING.ravel()] / np.bincount(RING.ravel())).astype(np.float32)
TINY = 1e-12
GREY, CONTRAST = 128, 32  # of the patches made here; the network ignores both


def ring_power(patches: Pixels) -> NDArray[Any]:
    """Patches × rings, once each patch has unit spread."""
    return _power(_spectra(patches))


def equalised(patches: Pixels, power: NDArray[Any]) -> NDArray[Any]:
    """Every patch gets the same power in each ring. Its pattern stays."""
    return _with_power(_spectra(patches), power)


def scrambled(patches: Pixels, rng: np.random.Generator) -> NDArray[Any]:
    """Noise with each patch's own power in each ring. Its pattern is gone."""
    noise = rng.standard_normal(patches.shape, np.float32)
    noise[:, 0, 0] = 0  # the mean
    return _with_power(noise, ring_power(patches))


def _spectra(patches: Pixels) -> NDArray[Any]:
    return np.asarray(BASIS @ normalise(patches)[:, 0] @ BASIS.T)


def _power(spectra: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((spectra**2).reshape(-1, SIDE * SIDE) @ RING_MEANS + TINY)


def _with_power(spectra: NDArray[Any], power: NDArray[Any]) -> NDArray[Any]:
    """Not rounded to whole levels, since rounding would change the weakest rings again."""
    gain = np.sqrt(power / _power(spectra))
    return np.asarray(GREY + CONTRAST * (BASIS.T @ (spectra * gain[:, RING]) @ BASIS))
