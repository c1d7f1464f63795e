"""Which blocks are really masked. The reports do not define that, so the definition is ours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upscale_audit.blocks.sums import SIDE, block_sums
from upscale_audit.blocks.terms import terms_from_sums
from upscale_audit.images.read import Grey


@dataclass(frozen=True)
class Masking:
    """A block is masked when its structure term looks good although its pixels barely correlate."""

    least_structure: float = 0.9
    most_rho: float = 0.5

    @property
    def name(self) -> str:
        return f"S ≥ {self.least_structure} though ρ < {self.most_rho}"

    def holds(
        self, structure: NDArray[Any], rho: NDArray[Any], sigma_gt: NDArray[Any], sigma_notta: NDArray[Any]
    ) -> NDArray[np.bool_]:
        """One flat block has lost, or been given, all of the detail. Two flat blocks have none to hide."""
        both_flat = (sigma_gt == 0) & (sigma_notta == 0)
        unrelated = np.nan_to_num(rho) < self.most_rho
        return np.asarray((structure >= self.least_structure) & unrelated & ~both_flat)


MASKING = Masking()


def masked_share(original: Grey, upscaled: Grey) -> float | None:
    """None if the pictures hold no whole block."""
    if min(original.pixels.shape) < SIDE:
        return None
    terms = terms_from_sums(*block_sums([original, upscaled]))
    return float(MASKING.holds(terms.structure, terms.rho, terms.sigma_gt, terms.sigma_notta).mean())
