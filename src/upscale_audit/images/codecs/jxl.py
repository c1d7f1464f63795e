"""JPEG XL through libjxl. Its binding does not show the header, so the size is read here (ISO/IEC 18181-1)."""

import io
import struct
from fractions import Fraction
from typing import BinaryIO

import imagecodecs

from upscale_audit.images.samples import Samples, check_one_frame

SIGNATURE = b"\xff\x0a"
SIDE_BITS = (9, 13, 18, 30)
RATIOS = tuple(map(Fraction, ("1", "12/10", "4/3", "3/2", "16/9", "5/4", "2")))
LONGEST_SIZE_BYTES = 9


def size(file: BinaryIO) -> tuple[int, int]:
    _seek_codestream(file)
    bits = int.from_bytes(file.read(LONGEST_SIZE_BYTES), "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if small else take(SIDE_BITS[take(2)]) + 1

    small = take(1)
    height = side()
    ratio = take(3)
    width = int(height * RATIOS[ratio - 1]) if ratio else side()
    return width, height


def decode(content: bytes) -> Samples:
    values = imagecodecs.jpegxl_decode(content)  # already upright
    if sorted(values.shape[:2]) != sorted(size(io.BytesIO(content))):
        check_one_frame(len(values))
    return Samples(values)


def _seek_codestream(file: BinaryIO) -> None:
    """Go past the signature, which in a container lies inside the first box of code."""
    if file.read(2) == SIGNATURE:
        return
    start = 0
    while True:
        file.seek(start)
        length, name = struct.unpack(">I4s", file.read(8))
        if length == 1:
            (length,) = struct.unpack(">Q", file.read(8))
        if name in (b"jxlc", b"jxlp"):
            part_number_bytes = 4 if name == b"jxlp" else 0
            file.seek(part_number_bytes + len(SIGNATURE), io.SEEK_CUR)
            return
        start += max(length, 8)
