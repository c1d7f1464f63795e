"""Whether a change erased detail or invented it: the picture that holds the changed thing bends more where it lies."""

from typing import Literal

import numpy as np

from upscale_audit.compare.regions_map import Plane, blurred, hessian

# All were chosen on the tuning half of bench/regions, and on COCO's training photographs. Blurs are in pixels.
CONTEXT = 12  # pixels around the region that the crops should show
BACKGROUND_BLUR = 12
# A broad change is parted from the grain that upscalers remove everywhere, which would always read as erased.
GRAIN_BLUR, LEAST_BROAD_SHARE = 3.5, 0.15
BROAD_BLUR, FINE_BLUR = 2.5, 1.0
FLAT = 0.02  # a curvature, in grey levels a pixel squared


def kind_of(reference: Plane, upscaled: Plane) -> Literal["erased", "invented"]:
    window = np.outer(*(np.hanning(side + 2)[1:-1] for side in reference.shape))
    change = upscaled - reference
    change -= blurred(change, BACKGROUND_BLUR)
    broad = blurred(change, GRAIN_BLUR)
    blur = FINE_BLUR
    if np.sum(window * broad**2) >= LEAST_BROAD_SHARE * np.sum(window * change**2):
        change, blur = broad, BROAD_BLUR
    halfway = (reference + upscaled) / 2
    # The logarithm keeps one strong edge nearby from deciding.
    after = np.log(_bending(halfway + change / 2, blur) + FLAT**2)
    before = np.log(_bending(halfway - change / 2, blur) + FLAT**2)
    return "invented" if np.sum(window * _bending(change, blur) * (after - before)) > 0 else "erased"


def _bending(plane: Plane, blur: float) -> Plane:
    xx, yy, xy = hessian(blurred(plane, blur))
    return np.asarray(xx**2 + yy**2 + 2 * xy**2, np.float32)
