"""`detect`, in a module that imports without the extras, so that it can name the one that is missing."""

import os

from upscale_audit.base.errors import check_flags, check_path
from upscale_audit.base.extras import require_extra
from upscale_audit.imaging.detection.networks import WEIGHTS
from upscale_audit.imaging.detection.verdict import Detection
from upscale_audit.imaging.images.data_range import check_max_value
from upscale_audit.imaging.images.read import Source


def detect(
    source: Source, *, max_value: float | None = None, weights: str | os.PathLike[str] = WEIGHTS, quick: bool = False
) -> Detection:
    """Whether an image file, a video file, a Pillow image or an array (grey or RGB) was upscaled.

    A video's answer also has `shots` and `upscaled_share`, unless `quick` asks for a few frames only.
    """
    require_extra("images", "Detecting")
    from upscale_audit.imaging.detection.examine import examine

    check_flags(quick=quick)
    folder = check_path(weights, "weights")
    return examine(source, max_value=check_max_value(max_value), weights=folder, quick=quick).detection
