"""PNG through libpng, which keeps 16-bit colour and judges every doubtful file. `plain_png` is the quick way."""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs

from upscale_audit.images.codecs import plain_png
from upscale_audit.images.samples import Samples, check_one_frame, orientation, upright

SIGNATURE_BYTES = 8
TEXT = (b"tEXt", b"zTXt", b"iTXt")
METADATA = (*TEXT, b"iCCP", b"eXIf")
ORIENTATION_KEYWORDS = (b"Raw profile type exif", b"XML:com.adobe.xmp")
LONGEST_TEXT = 64 << 20


def size(file: BinaryIO) -> tuple[int, int]:
    name, width, height = struct.unpack(">12x4sII", file.read(24))
    if name != b"IHDR":
        raise ValueError("no header")
    return width, height


def decode(content: bytes) -> Samples:
    """libpng never sees the metadata, so neither its size nor its state can keep the pixels from being read."""
    whole = memoryview(content)
    kept, resume = [], 0
    chunks = []
    metadata: dict[str, bytes | str] = {}
    still_seen = False
    frames = controlled = 0
    for name, start, end in _chunks(content):
        if name in METADATA:
            kept.append(whole[resume:start])
            resume = end
            metadata |= _orientation_metadata(name, content[start + 8 : end - 4])
            continue
        chunks.append(whole[start:end])
        if name == b"fcTL":
            controlled += 1
        elif name == b"IDAT" and not still_seen:
            still_seen = True
            frames = 0 if controlled else 1  # An animation may or may not begin with the still.
    check_one_frame(frames + controlled)
    values = plain_png.decode(whole[:SIGNATURE_BYTES], chunks)
    if values is None:
        values = imagecodecs.png_decode(b"".join([*kept, whole[resume:]]) if kept else content)
    return Samples(upright(values, orientation(metadata)) if metadata else values)


def _chunks(content: bytes) -> Iterator[tuple[bytes, int, int]]:
    start, name = SIGNATURE_BYTES, b""
    while start + 8 <= len(content) and name != b"IEND":
        length, name = struct.unpack_from(">I4s", content, start)
        end = start + 12 + length
        yield name, start, end
        start = end


def _orientation_metadata(name: bytes, body: bytes) -> dict[str, bytes | str]:
    if name == b"eXIf":
        return {"exif": body}
    keyword, _, text = body.partition(b"\0")
    if keyword not in ORIENTATION_KEYWORDS:
        return {}
    compressed = name == b"zTXt"
    if name == b"zTXt":
        text = text[1:]
    elif name == b"iTXt":
        compressed = text.startswith(b"\1")
        text = text[2:].split(b"\0", 2)[-1]  # after the language and the translated keyword
    try:
        text = zlib.decompressobj().decompress(text, LONGEST_TEXT) if compressed else text
    except zlib.error:
        return {}
    return {keyword.decode(): text.decode("latin-1")}
