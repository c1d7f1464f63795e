"""Knows a learned upscaler by the look of its patches, since some leave no periodic trace."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upscale_audit.detection.networks import logistic
from upscale_audit.images.patches import crops, laplacians
from upscale_audit.images.read import Pixels

LOOK_PATCHES = 24
FEWEST_PIXELS = 256 * 256  # In a smaller picture, the patches overlap too much to be a vote.
FAINT = 3  # in grey levels; a larger Laplacian is squeezed, so that faint noise counts beside edges


def looks_learned(frames: Sequence[Pixels], network: Any) -> float:
    """A probability; 0 if there is too little to look at."""
    rng = np.random.default_rng(0)
    patches = np.concatenate([crops(frame, LOOK_PATCHES // len(frames), rng) for frame in frames])
    if len(patches) < LOOK_PATCHES // 2 or frames[0].size < FEWEST_PIXELS:
        return 0
    log_odds = network.run(None, {"input": fine_detail(patches)})[0].mean()
    return float(logistic(log_odds))


def fine_detail(patches: Pixels) -> NDArray[np.float32]:
    """What the look network reads."""
    return np.arcsinh(laplacians(patches) / FAINT)[:, None]
