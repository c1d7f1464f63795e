"""Decides whether a pair may be scored, and recognises outputs whose levels or channels were saved differently."""

import numpy as np
from PIL import Image

from upscale_audit.base.errors import option
from upscale_audit.imaging.images.alignment import is_cropped, misplaced, shift
from upscale_audit.imaging.images.data_range import CT_RANGE, Ranges
from upscale_audit.imaging.images.likeness import OTHER_PICTURE, Means, dot, mismatch, mismatch_of_means
from upscale_audit.imaging.images.loading import Loaded
from upscale_audit.imaging.images.read import Grey

MAX_DRIFT = 8  # grey levels of brightness and contrast, which the sample's learned upscalers stay below
STUDIO_BLACK, STUDIO_RANGE = 16, 219  # of BT.601's Y plane
COARSE_CELLS = 6  # a side: so wide that blur changes none of their means


def objection(original: Loaded, counterpart: Loaded, cause: str | None) -> str | None:
    """Why the two should not be compared, or None. `cause` is what `fault` or `mismatch` found on their common part."""
    if cause is None and counterpart.made_from and counterpart.made_from != original.checksum:
        cause = "was reconstructed from another file, so its original has since changed"
    if cause is None and is_cropped(original.picture, counterpart.picture):
        cause = misplaced(original.picture, counterpart.picture)
    if cause is None:
        return None
    return f"{original.path} and {counterpart.path}: the second {cause}{way_out()}"


def way_out() -> str:
    return f". If that is intended, pass {option('allow_mismatch', True)}"


def fault(original: Loaded, counterpart: Loaded, x: Means, y: Means, ranges: Ranges) -> str | None:
    """Why two images with these means must not be scored against each other, or None."""
    first, second = original.picture, counterpart.picture
    is_export = first.window and first.window.unit and not second.window
    if is_export and ranges == Ranges() and counterpart.made_from != original.checksum:
        return (
            f"has no units, and the first is CT. Give the window that it was exported with as {option('window')}; "
            f"CT's whole range is {first.window}"
        )
    cause = mismatch_of_means(x, y)
    if cause == OTHER_PICTURE and first.pixels.shape == second.pixels.shape and (found := shift(first, second)):
        # Any two images fit best at some shift, so this one must make them agree.
        back = np.roll(second.pixels, (-round(found.down), -round(found.right)), axis=(0, 1))
        if mismatch(first, Grey(back, second.data_range)) is None:
            return f"is shifted by {found}"
    return cause or _other_scale(first, second, x, y)


def _other_scale(original: Grey, counterpart: Grey, x: Means, y: Means) -> str | None:
    """An export from DICOM or to another depth is often windowed, and the scores would then measure the window."""
    first, second = original.window, counterpart.window
    converted = original.data_range != counterpart.data_range or original.from_dicom != counterpart.from_dicom
    if not (converted or first or second):
        return None
    # Two scans in one narrow window may truly differ by much of it.
    shared = first and second and (first.low, first.high) == (second.low, second.high)
    slack = max(1, CT_RANGE / first.steps) if first and shared else 1
    if np.hypot(y.mean() - x.mean(), y.std() - x.std()) <= MAX_DRIFT * slack:
        return None
    ranges = " and ".join(str(each.window or f"0 to {each.data_range}") for each in (original, counterpart))
    return (
        f"is on another grey scale, with their ranges taken as {ranges}. If it was windowed or stretched, give that "
        f"window as {option('window')}, or state each white with {option('max_value')}"
    )


def is_y_plane(original: Grey, counterpart: Grey, x: Means, y: Means) -> bool:
    """Whether the counterpart of an RGB file is grey because it holds only the studio-range Y of `rgb2ycbcr`."""
    if counterpart.from_colour or not original.saved_as_rgb or counterpart.data_range % 255:
        return False
    if counterpart.saved_as_rgb and not original.from_colour:
        return False
    grid = min(COARSE_CELLS, x.shape[1]), min(COARSE_CELLS, x.shape[0])
    x, y = (np.asarray(Image.fromarray(means).resize(grid, Image.Resampling.BOX)) for means in (x, y))
    studio = STUDIO_BLACK + x * (STUDIO_RANGE / 255)
    return bool(2 * np.linalg.norm(y - studio) < np.linalg.norm(y - x))


def has_red_and_blue_swapped(original: Grey, counterpart: Grey) -> bool:
    """Then red minus blue has changed its sign. Both have one size, and were read with `keep_colour`."""
    if original.colour is None or counterpart.colour is None:
        return False
    step = max(1, min(original.pixels.shape) // 64)
    x, y = (
        np.subtract(rgb[::step, ::step, 0], rgb[::step, ::step, 2], dtype=np.float32).ravel() * np.float32(255 / scale)
        for rgb, scale in ((original.colour, original.data_range), (counterpart.colour, counterpart.data_range))
    )
    swapped, as_it_is = dot(x + y, x + y), dot(x - y, x - y)
    return bool(4 * (swapped + x.size) < as_it_is)  # One level of error is added, so a faint tint decides nothing.
