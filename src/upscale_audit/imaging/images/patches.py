"""Square patches of an image, and their Laplacian."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.images.read import Pixels

SIDE = 64
FLAT_STD = 6  # in grey levels; a patch that varies less is flat
TRIES_PER_PATCH = 12


def crops(
    image: Pixels,
    count: int,
    rng: np.random.Generator,
    *,
    flat: bool = False,
    step: int = 1,
    change: Callable[[Pixels], Pixels] = np.asarray,
) -> Pixels:
    """Up to `count` textured (or flat) patches at random multiples of `step`. Flatness is judged after `change`."""
    found: list[Pixels] = []
    room = np.subtract(image.shape, SIDE - 1)
    tries = count * TRIES_PER_PATCH if room.min() > 0 else 0
    for top, left in rng.integers(room, size=(tries, 2)) // step * step:
        patch = change(image[top : top + SIDE, left : left + SIDE])
        if (patch.std() < FLAT_STD) == flat:
            found.append(patch)
        if len(found) == count:
            break
    return np.array(found, np.uint8).reshape(-1, SIDE, SIDE)


def laplacians(patches: Pixels) -> NDArray[np.float32]:
    """Of each patch, with its edges reflected."""
    padded = np.pad(np.asarray(patches, np.float32), ((0, 0), (1, 1), (1, 1)), "reflect")
    neighbours = padded[:, :-2, 1:-1] + padded[:, 2:, 1:-1] + padded[:, 1:-1, :-2] + padded[:, 1:-1, 2:]
    return np.asarray(neighbours - 4 * padded[:, 1:-1, 1:-1], np.float32)
