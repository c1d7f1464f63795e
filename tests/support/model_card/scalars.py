"""The card's ten statistics of a patch. It gives only their names, so the definitions are ours."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.images.patches import SIDE, laplacians
from upscale_audit.imaging.images.read import Pixels

TINY = 1e-9
RADIUS = np.hypot(*np.meshgrid(np.fft.fftfreq(SIDE), np.fft.fftfreq(SIDE)))  # in cycles a pixel


def scalars(patches: Pixels) -> dict[str, NDArray[Any]]:
    x = patches.astype(np.float32)
    power = np.abs(np.fft.fft2(x - x.mean((1, 2), keepdims=True))) ** 2
    laplacian = laplacians(patches)[:, 1:-1, 1:-1]
    gradient = np.array([_gradient(patch)[1:-1, 1:-1] for patch in patches])
    centre = np.pad(np.ones((SIDE // 2, SIDE // 2), bool), SIDE // 4 - 1)
    return {
        "mean": x.mean((1, 2)),
        "std": x.std((1, 2)),
        "lapvar": laplacian.var((1, 2)),
        "hf": power[:, RADIUS > 0.25].sum(1) / (power.sum((1, 2)) + TINY),
        "grad": gradient.mean((1, 2)),
        "entropy": np.array([_entropy(patch) for patch in patches]),
        "centre_edge": gradient[:, centre].mean(1) / (gradient[:, ~centre].mean(1) + TINY),
        "radial_slope": _radial_slope(power),
        "row_fft_peak": _fft_peak(x),
        "col_fft_peak": _fft_peak(x.swapaxes(1, 2)),
    }


def singular_values(patches: Pixels) -> NDArray[Any]:
    """Largest first. A patch enlarged 2× has about half the rank, so its later values are rounding noise."""
    return np.linalg.svd(patches.astype(np.float64), compute_uv=False)


def _gradient(patch: Pixels) -> NDArray[Any]:
    return np.asarray(np.hypot(cv2.Sobel(patch, cv2.CV_32F, 1, 0), cv2.Sobel(patch, cv2.CV_32F, 0, 1)))


def _entropy(patch: Pixels) -> float:
    shares = np.unique_counts(patch).counts / patch.size
    return float(-(shares * np.log2(shares)).sum())


def _radial_slope(power: NDArray[Any]) -> NDArray[Any]:
    """The slope of log power against log frequency, over rings."""
    rings = np.arange(1, SIDE // 2 + 1)
    profile = np.array([power[:, np.rint(RADIUS * SIDE) == ring].mean(1) for ring in rings])
    return np.asarray(np.polyfit(np.log(rings), np.log(profile + TINY), 1)[0])


def _fft_peak(x: NDArray[Any]) -> NDArray[Any]:
    """How far the strongest period stands out in the mean size of the second difference along a row."""
    profile = np.abs(np.diff(x, 2, axis=2)).mean(1)
    spectrum = np.abs(np.fft.rfft(profile - profile.mean(1, keepdims=True)))[:, 1:]
    return np.asarray(spectrum.max(1) / (spectrum.mean(1) + TINY))
