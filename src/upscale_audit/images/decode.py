"""File bytes to upright samples at their full depth."""

import io
import logging
import re
from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from upscale_audit.errors import InputError

MAX_PIXELS = 250_000_000
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM")
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PNM_MAXVAL = re.compile(rb"P[2356](?:(?:\s|#[^\n]*\n)+(\d+)){3}")

PAST_THE_LIMIT = f"past the limit of {MAX_PIXELS // 10**6} megapixels"

Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own would refuse 179 megapixels.
for _library in ("imagecodecs", "tifffile"):  # They log harmless oddities, such as a stale colour profile.
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Samples:
    values: NDArray[Any]  # rows × columns, or rows × columns × (grey and alpha, RGB or RGBA)
    stated_peak: int | None = None  # the value of white, where the file gives one below its type's


def decode(content: bytes, *, stored_luma: bool = False) -> Samples:
    if not content:
        raise InputError("the file is empty")
    try:
        deep = _deep_tiff(content) if content.startswith(TIFF_MAGIC) else None
        return deep or _common(content, stored_luma)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"is {PAST_THE_LIMIT}") from None
    except UnidentifiedImageError:
        raise InputError("not a PNG, JPEG, TIFF, BMP, WebP or PNM image, or its header is damaged") from None
    except Exception as error:  # Each decoder has its own exceptions for a broken file.
        raise InputError(f"truncated or damaged ({error})") from None


def _common(content: bytes, stored_luma: bool) -> Samples:
    with Image.open(io.BytesIO(content), formats=FORMATS) as image:
        # A phone's JPEG may carry a preview or a gain map as a second frame (MPO).
        _check_header(*image.size, frames=1 if image.format == "MPO" else getattr(image, "n_frames", 1))
        if image.format == "PNG":
            # libpng is faster than Pillow, which also cuts 16-bit colour to 8 bits.
            # Pillow decodes the whole picture to look for EXIF, so ask only where there may be some.
            around = content[: content.find(b"IDAT")] + content[content.rfind(b"IDAT") :]
            tagged = any(tag in around for tag in (b"eXIf", b"Raw profile type exif", b"tiff:Orientation"))
            return Samples(_upright(imagecodecs.png_decode(content), _orientation(image) if tagged else 1))
        if (header := PNM_MAXVAL.match(content)) and int(header[1]) > 255:
            import cv2  # Pillow rescales deep PNM samples.

            values = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
            if values is None:
                raise InputError("truncated or damaged")
            peak = int(header[1])
            return Samples(values[..., ::-1] if values.ndim == 3 else values, peak if peak < 65535 else None)
        if stored_luma:
            image.draft("L", None)
        image.load()  # This turns a TIFF upright and drops its tag.
        plain = image.mode in ("L", "LA", "RGB", "RGBA", "F")
        values = np.asarray(image if plain else image.convert("RGBA" if image.has_transparency_data else "RGB"))
        return Samples(_upright(values, _orientation(image)))


def _deep_tiff(content: bytes) -> Samples | None:
    """Pillow cuts deep colour TIFFs to 8 bits, and cannot open most float ones."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        page = tiff.pages.first
        if np.max(page.bitspersample) <= 8:
            return None
        _check_header(
            page.imagewidth, page.imagelength, frames=sum(not (p.keyframe or page).is_reduced for p in tiff.pages)
        )
        kinds = tifffile.PHOTOMETRIC
        values = np.moveaxis(page.asarray(), 0, -1) if page.axes.startswith("S") else page.asarray()
        peak = 2**page.bitspersample - 1
        if page.photometric == kinds.MINISWHITE and values.dtype.kind == "u":
            values = peak - values
        elif page.photometric not in (kinds.MINISBLACK, kinds.RGB):
            raise InputError("a TIFF of more than 8 bits must be grey or RGB")
        return Samples(_upright(values, page.tags.valueof("Orientation", 1)), peak if peak < 65535 else None)


def _check_header(width: int, height: int, *, frames: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} is {PAST_THE_LIMIT}")
    if frames > 1:
        raise InputError(f"holds {frames} pages or frames; save each as a file of its own")


def _orientation(image: Image.Image) -> int:
    return int(image.getexif().get(ExifTags.Base.Orientation, 1))


def _upright(values: NDArray[Any], orientation: int) -> NDArray[Any]:
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    return values
