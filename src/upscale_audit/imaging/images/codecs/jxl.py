"""JPEG XL through libjxl. Its binding does not show the header, so size and depth are read here (ISO/IEC 18181-1)."""

import io
import struct
from fractions import Fraction
from typing import BinaryIO

import imagecodecs

from upscale_audit.imaging.images.codecs import Samples, check_one_frame

SIGNATURE = b"\xff\x0a"
RATIOS = tuple(map(Fraction, ("1", "12/10", "4/3", "3/2", "16/9", "5/4", "2")))
HEADER_BYTES = 64

# A number in the header is two bits that choose one of four forms, each a count of further bits and an offset.
Forms = tuple[tuple[int, int], ...]
SIDE = ((9, 1), (13, 1), (18, 1), (30, 1))
PREVIEW_SIDE = ((6, 1), (8, 65), (10, 321), (12, 1345))
PREVIEW_EIGHTHS = ((0, 16), (0, 32), (5, 1), (9, 33))
TICKS = ((0, 100), (0, 1000), (10, 1), (30, 1))
SECONDS = ((0, 1), (0, 1001), (8, 1), (10, 1))
LOOPS = ((0, 0), (3, 0), (16, 0), (32, 0))
DEPTH = ((0, 8), (0, 10), (0, 12), (6, 1))


class Header:
    def __init__(self, file: BinaryIO) -> None:
        _seek_codestream(file)
        self._bits = int.from_bytes(file.read(HEADER_BYTES), "little")
        self.size = self._size()
        self.depth = self._depth()  # meaningless for floats

    def _take(self, count: int) -> int:
        self._bits, value = divmod(self._bits, 1 << count)
        return value

    def _number(self, forms: Forms) -> int:
        count, offset = forms[self._take(2)]
        return self._take(count) + offset

    def _size(self) -> tuple[int, int]:
        small = self._take(1)
        height = self._side(small)
        ratio = self._take(3)
        width = int(height * RATIOS[ratio - 1]) if ratio else self._side(small)
        return width, height

    def _side(self, small: int) -> int:
        return 8 * (self._take(5) + 1) if small else self._number(SIDE)

    def _depth(self) -> int:
        if self._take(1):  # all defaults
            return 8
        if self._take(1):
            self._skip_extra_fields()
        self._take(1)  # whether the samples are floats
        return self._number(DEPTH)

    def _skip_extra_fields(self) -> None:
        self._take(3)  # the orientation
        if self._take(1):  # a size to show it at
            self._size()
        if self._take(1):  # a preview
            forms = PREVIEW_EIGHTHS if self._take(1) else PREVIEW_SIDE
            self._number(forms)
            if not self._take(3):
                self._number(forms)
        if self._take(1):  # an animation
            for forms in (TICKS, SECONDS, LOOPS):
                self._number(forms)
            self._take(1)


def size(file: BinaryIO) -> tuple[int, int]:
    return Header(file).size


def decode(content: bytes) -> Samples:
    header = Header(io.BytesIO(content))
    values = imagecodecs.jpegxl_decode(content)  # already upright
    if sorted(values.shape[:2]) != sorted(header.size):
        check_one_frame(len(values))
    stated = values.dtype.kind == "u" and header.depth < 16
    return Samples(values, 2**header.depth - 1 if stated else None)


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
