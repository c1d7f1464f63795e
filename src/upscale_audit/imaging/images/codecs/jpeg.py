"""JPEG. Pillow reads 8 bits, and the `images` extra reads the deeper files of medical and scientific cameras."""

import io
import struct
from dataclasses import dataclass
from typing import BinaryIO

from upscale_audit.base.extras import require_extra
from upscale_audit.imaging.images.codecs import Samples, orientation, pillow, upright

FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # Those three are tables, or reserved.
APP1 = 0xE1
FRAME_HEADER = struct.Struct(">BHH")


@dataclass(frozen=True)
class DeepHeader:
    bits: int
    height: int
    width: int
    exif: bytes


def size(file: BinaryIO) -> tuple[int, int]:
    if header := _deep_header(file):
        return header.width, header.height
    file.seek(0)
    return pillow.size(file)


def decode(content: bytes, *, stored_luma: bool = False) -> Samples:
    header = _deep_header(io.BytesIO(content))
    if header is None:
        return pillow.decode(content, stored_luma=stored_luma)
    require_extra("images", f"is a {header.bits}-bit JPEG, which")
    import imagecodecs

    if content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda"):  # libjpeg would fill the missing rows with grey.
        raise ValueError("its last scan has no end")
    values = upright(imagecodecs.jpeg8_decode(content), orientation({"exif": header.exif}))
    return Samples(values, stated_range=2**header.bits - 1)


def _deep_header(file: BinaryIO) -> DeepHeader | None:
    """Read the segments up to the frame header. The result is None unless it states more than 8 bits."""
    exif = b""
    file.seek(2)
    while len(start := file.read(4)) == 4 and start[0] == 0xFF:
        marker = start[1]
        body = file.read(max(0, int.from_bytes(start[2:]) - 2))
        if marker == APP1 and body.startswith(b"Exif"):
            exif = body
        elif marker in FRAME_MARKERS:
            bits, height, width = FRAME_HEADER.unpack_from(body)
            return DeepHeader(bits, height, width, exif) if bits > 8 else None
    return None
