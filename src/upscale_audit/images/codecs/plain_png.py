"""The usual kinds of PNG in half of libpng's time: libdeflate inflates, and Rust's `png` undoes the row filters."""

import re
import struct
from typing import Any

import imagecodecs
import kornia_rs
from numpy.typing import NDArray

MODES = {0: ("mono", 1), 2: ("rgb", 3), 6: ("rgba", 4)}  # by PNG's colour type
HARMLESS = rb"(bKGD|cHRM|gAMA|pHYs|sBIT|sRGB|tIME)*"  # chunks that do not change what libpng returns
PLAIN = re.compile(rb"IHDR%b(IDAT)+%bIEND" % (HARMLESS, HARMLESS))
HEADER = struct.Struct(">8xIIBB3s4x")
LARGEST = 64 << 20  # bytes of pixels, of which this way holds several copies


def decode(signature: memoryview, chunks: list[memoryview]) -> NDArray[Any] | None:
    """None unless the file is 8-bit grey, RGB or RGBA, not interlaced, and sound by every checksum."""
    if not PLAIN.fullmatch(b"".join(chunk[4:8] for chunk in chunks)) or not all(map(_is_sound, chunks)):
        return None
    header, end = chunks[0], chunks[-1]
    if len(header) != HEADER.size:
        return None
    width, height, depth, colour_type, methods = HEADER.unpack(header)
    if depth != 8 or colour_type not in MODES or any(methods):
        return None
    mode, channels = MODES[colour_type]
    size = height * (1 + width * channels)  # Each row starts with its filter's number.
    if not width or not 0 < size <= LARGEST:
        return None
    compressed = b"".join(chunk[8:-4] for chunk in chunks if bytes(chunk[4:8]) == b"IDAT")
    try:
        rows = imagecodecs.deflate_decode(compressed, out=size)
    except imagecodecs.DeflateError:
        return None
    if len(rows) != size:
        return None

    # kornia-rs takes only whole files, and holds the GIL. So it gets one that leaves it nothing to inflate.
    stored = imagecodecs.deflate_encode(rows, level=0)
    checksum = imagecodecs.deflate_crc32(stored, imagecodecs.deflate_crc32(b"IDAT"))
    file = b"".join([signature, header, len(stored).to_bytes(4), b"IDAT", stored, checksum.to_bytes(4), end])
    values: NDArray[Any] = kornia_rs.io.decode_image_png_u8(file, (height, width), mode)
    return values[..., 0] if channels == 1 else values


def _is_sound(chunk: memoryview) -> bool:
    whole = len(chunk) == int.from_bytes(chunk[:4]) + 12
    checksum = imagecodecs.deflate_crc32(chunk[4:-4])  # type: ignore[arg-type]  # It takes any buffer.
    return whole and checksum == int.from_bytes(chunk[-4:])
