"""Fits the matched filters of `detection.fingerprints`, by linear discriminant analysis."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.files import replacing
from upscale_audit.detection.fingerprints import by_phase, statistics
from upscale_audit.training.detector import effects, makers, scenes
from upscale_audit.training.detector.stock import Learned, Stock

NATIVES, NATIVE_SIZE = 300, (400, 300)
NATIVE_WEIGHT = 2  # of the patterns that cameras and codecs leave, against the noise of one tile
RIDGE = 0.02  # as a share of that noise


def fit_fingerprints(stock: Stock, path: Path) -> None:
    """One for each upscaler, and for each smaller whole factor that it reaches by reducing its output."""
    rng = np.random.default_rng(0)
    natives = (scenes.saved(makers.native(stock, *NATIVE_SIZE, rng).picture, rng)[0] for _ in range(NATIVES))
    patterns = np.array([statistics(picture).mean(axis=0) for picture in natives])
    templates = [_template(one, factor, patterns) for one in stock.learned for factor in range(2, one.scale + 1)]
    with replacing(path) as draft:
        np.savez(draft, *templates, allow_pickle=False)


def _template(upscaler: Learned, factor: int, patterns: NDArray[Any]) -> NDArray[np.float32]:
    made = [upscaler.picture(number) for number in upscaler.numbers]
    side = len(made[0]) // upscaler.scale * factor
    pictures = (effects.resize(picture, side, side, "pillow lanczos") for picture in made)
    tiles = np.concatenate([by_phase(statistics(picture), factor) for picture in pictures])
    mean = tiles.mean(axis=0)
    noise = _covariance(tiles - mean)
    ridge = RIDGE * np.einsum("uvaa->uva", noise).real.mean() * np.eye(noise.shape[-1])
    covariance = noise + NATIVE_WEIGHT * _covariance(by_phase(patterns, factor)) + ridge
    solved = np.linalg.solve(covariance, np.fft.fft2(mean, axes=(0, 1))[..., None])[..., 0]
    template = np.fft.ifft2(solved, axes=(0, 1)).real
    return np.asarray(template / np.vdot(template, mean), np.float32)


def _covariance(samples: NDArray[Any]) -> NDArray[Any]:
    """Between the kinds, at each frequency over the phases. In that form it holds for every shift."""
    spectra = np.fft.fft2(samples, axes=(1, 2))
    return np.asarray(np.einsum("nuva,nuvb->uvab", spectra, spectra.conj(), optimize=True) / len(samples))
