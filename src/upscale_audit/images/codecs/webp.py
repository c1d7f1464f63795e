"""WebP through libwebp. Pillow's own class for it applies the whole program's pixel limit."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs

from upscale_audit.images.samples import Samples, check_one_frame, orientation, upright

FOURTEEN_BITS = 0x3FFF


def size(file: BinaryIO) -> tuple[int, int]:
    name, body = struct.unpack("<12x4s4x10s", file.read(30))
    if name == b"VP8X":  # extended
        return int.from_bytes(body[4:7], "little") + 1, int.from_bytes(body[7:10], "little") + 1
    if name == b"VP8L":  # lossless
        sides = int.from_bytes(body[1:5], "little")
        return (sides & FOURTEEN_BITS) + 1, (sides >> 14 & FOURTEEN_BITS) + 1
    width, height = struct.unpack("<6xHH", body)
    return width & FOURTEEN_BITS, height & FOURTEEN_BITS


def decode(content: bytes) -> Samples:
    chunks = list(_chunks(content))
    check_one_frame(sum(name == "anmf" for name, _ in chunks))
    metadata = {name: bytes(body) for name, body in chunks if name in ("exif", "xmp")}
    return Samples(upright(imagecodecs.webp_decode(content, index=0), orientation(metadata)))


def _chunks(content: bytes) -> Iterator[tuple[str, memoryview]]:
    start = 12
    while start + 8 <= len(content):
        name, length = struct.unpack_from("<4sI", content, start)
        yield name.decode("latin-1").strip().lower(), memoryview(content)[start + 8 : start + 8 + length]
        start += 8 + length + length % 2
