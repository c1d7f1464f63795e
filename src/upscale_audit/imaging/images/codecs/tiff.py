"""TIFF: tifffile finds the full image and reads deep samples; Pillow converts palettes, inks and fax pages."""

import io
import struct
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import TiffImagePlugin, TiffTags
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT

from upscale_audit.base.errors import InputError
from upscale_audit.imaging.images.codecs import Samples, check_one_frame, not_read, upright
from upscale_audit.imaging.images.codecs.pillow import from_image

GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
RAW = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
CANON_RAW = b"CR\2"  # Its first page is a JPEG preview.
ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
NOT_IN_EVERY_PILLOW = (COMPRESSION.WEBP, COMPRESSION.ZSTD)


def size(file: BinaryIO) -> tuple[int, int]:
    with tifffile.TiffFile(file) as tiff:
        page = _pictures(tiff)[0]
        return page.imagewidth, page.imagelength


def decode(content: bytes) -> Samples:
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        pictures = _pictures(tiff)
        page = pictures[0]
        if page.photometric in RAW or content.startswith(CANON_RAW, 8):
            raise not_read("a camera's raw file")
        check_one_frame(max(len(pictures), page.imagedepth, _stacked(tiff)))
        if page.photometric in GREY and page.samplesperpixel > 2:
            raise InputError(f"holds {page.samplesperpixel} grey samples a pixel; save each as a separate file")
        return _converted(content, tiff, page) if _suits_pillow(page) else _stored(page)


def _pictures(tiff: tifffile.TiffFile) -> list[Any]:
    """The pages that are neither masks nor previews, the largest first."""
    pages = [page.aspage() for page in tiff.pages]
    pages += [child.aspage() for child in pages[0].pages or ()]
    pages = [page for page in pages if not page.is_mask]
    pages.sort(key=lambda page: page.imagewidth * page.imagelength, reverse=True)
    full, *others = [page for page in pages if not page.is_reduced] or pages[:1]
    return [full, *(page for page in others if not _is_thumbnail(page, full))]


def _is_thumbnail(page: Any, full: Any) -> bool:
    """Not every writer marks its previews. They have the image's shape, at half its size or less."""
    scale = page.imagewidth / full.imagewidth
    return bool(2 * page.imagewidth <= full.imagewidth + 1 and abs(page.imagelength - scale * full.imagelength) <= 2)


def _stacked(tiff: tifffile.TiffFile) -> int:
    """ImageJ and others may store a whole stack behind a single page."""
    if not (tiff.is_imagej or tiff.is_shaped or tiff.is_stk):
        return 1
    series = tiff.series[0]
    return series.size // series.keyframe.size


def _suits_pillow(page: Any) -> bool:
    """Pillow cuts deep colour to 8 bits, takes signed samples for unsigned, and lacks the newer compressions."""
    bits = np.max(page.bitspersample)
    if bits > 8 or page.sampleformat != SAMPLEFORMAT.UINT:
        return False
    if bits < 8 or page.photometric not in (*GREY, PHOTOMETRIC.RGB):
        return True
    known = page.compression in TiffImagePlugin.COMPRESSION_INFO and page.compression not in NOT_IN_EVERY_PILLOW
    return known and EXTRASAMPLE.UNSPECIFIED not in page.extrasamples


def _converted(content: bytes, tiff: tifffile.TiffFile, page: Any) -> Samples:
    if page.offset != tiff.pages.first.offset:  # Pillow starts at the page to which the header points.
        pointer = struct.pack(tiff.tiff.offsetformat, page.offset)
        content = content[: len(pointer)] + pointer + content[2 * len(pointer) :]
    with TiffImagePlugin.TiffImageFile(io.BytesIO(content)) as image:
        # Pillow would parse the EXIF and GPS directories, and fail on a broken one.
        exif = image.getexif()
        for directory in set(exif) & set(TiffTags.TAGS_V2_GROUPS):
            del exif[directory]
        return from_image(image)


def _stored(page: Any) -> Samples:
    if page.photometric not in (*GREY, PHOTOMETRIC.RGB):
        raise not_read(f"a {np.max(page.bitspersample)}-bit TIFF that is neither grey nor RGB")
    values = page.asarray()
    if page.axes.startswith("S"):
        values = np.moveaxis(values, 0, -1)
    values = np.atleast_3d(values)
    colours = 1 if page.photometric in GREY else 3
    if page.extrasamples:
        alpha = [colours + place for place, kind in enumerate(page.extrasamples) if kind in ALPHA]
        values = values[..., [*range(colours), *alpha[:1]]]
    largest = 2**page.bitspersample - 1
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        if values.dtype.kind != "u":
            raise not_read(f"a TIFF of {values.dtype} values in which 0 is white")
        values[..., 0] = largest - values[..., 0]
    stated = largest if largest < 65535 and values.dtype.kind == "u" else None
    return Samples(upright(values, page.tags.valueof("Orientation", 1)), stated)
