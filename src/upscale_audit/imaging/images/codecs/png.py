"""PNG. Pillow reads 8 bits. The `images` extra gives the same pixels in half the time, and keeps 16-bit colour."""

import io
import math
import re
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from numpy.typing import NDArray
from PIL import Image

from upscale_audit.base.extras import missing_extra, require_extra
from upscale_audit.imaging.images.codecs import Samples, check_one_frame, orientation, upright
from upscale_audit.imaging.images.codecs.pillow import from_image

SIGNATURE_BYTES = 8
END = b"\0\0\0\0IEND\xaeB`\x82"  # The last chunk is empty, so its checksum never varies.
TEXT = (b"tEXt", b"zTXt", b"iTXt")
METADATA = (*TEXT, b"iCCP", b"eXIf")
ORIENTATION_KEYWORDS = (b"Raw profile type exif", b"XML:com.adobe.xmp")
MAX_TEXT_BYTES = 64 << 20
HAS_EXTRA = missing_extra("images") is None

CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by PNG's colour type
COLOUR_TYPE_AT, PALETTE = 25, 3  # the byte of the file that holds that type, and a palette's
MODES = {0: "mono", 2: "rgb", 6: "rgba"}
HARMLESS = rb"(bKGD|cHRM|gAMA|pHYs|sBIT|sRGB|tIME)*"  # chunks that do not change what libpng returns
PLAIN = re.compile(rb"IHDR%b(IDAT)+%bIEND" % (HARMLESS, HARMLESS))
HEADER = struct.Struct(">8xIIBB3s4x")
MAX_PLAIN_BYTES = 64 << 20  # bytes of pixels, of which `_decode_plain` holds several copies


def size(file: BinaryIO) -> tuple[int, int]:
    name, width, height = struct.unpack(">12x4sII", file.read(24))
    if name != b"IHDR":
        raise ValueError("no header")
    return width, height


def decode(content: bytes) -> Samples:
    """No decoder sees the metadata, so neither its size nor its state can keep the pixels from being read."""
    whole = memoryview(content)
    chunks = []
    metadata: dict[str, bytes | str] = {}
    still_seen = False
    frames = controlled = 0
    for name, start, end in _chunks(content):
        if name in METADATA:
            metadata |= _orientation_metadata(name, content[start + 8 : end - 4])
            continue
        chunks.append(whole[start:end])
        if name == b"fcTL":
            controlled += 1
        elif name == b"IDAT" and not still_seen:
            still_seen = True
            frames = 0 if controlled else 1  # An animation may or may not begin with the still.
    check_one_frame(frames + controlled)
    # The libpng in imagecodecs can overflow a buffer on ARM as it expands a palette (CVE-2026-33636).
    has_palette = content[COLOUR_TYPE_AT] == PALETTE
    pixels_of = _decode_with_extra if HAS_EXTRA and not has_palette else _decode_with_pillow
    values = pixels_of(whole[:SIGNATURE_BYTES], chunks)
    return Samples(upright(values, orientation(metadata)) if metadata else values)


def _decode_with_pillow(signature: memoryview, chunks: list[memoryview]) -> NDArray[Any]:
    content = b"".join([signature, *chunks])
    width, height, depth, colour_type, _ = HEADER.unpack(chunks[0])
    if depth > 8:
        require_extra("images", "is a 16-bit PNG, which")
    # In loading, Pillow skips the pixels' checksums, and leaves black the rows that a short stream lacks.
    Image.open(io.BytesIO(content), formats=["PNG"]).verify()
    if chunks[-1] != END:
        raise ValueError("its last chunk is damaged")
    size = height * (1 + math.ceil(width * depth * CHANNELS[colour_type] / 8))  # or more, if interlaced
    stream = zlib.decompressobj()
    found = len(stream.decompress(_compressed(chunks), size + 1))
    if found < size or (found == size and not stream.eof):
        raise ValueError("not enough image data")
    return from_image(Image.open(io.BytesIO(content), formats=["PNG"])).values


def _decode_with_extra(signature: memoryview, chunks: list[memoryview]) -> NDArray[Any]:
    import imagecodecs

    values = _decode_plain(signature, chunks)
    return imagecodecs.png_decode(b"".join([signature, *chunks])) if values is None else values


def _decode_plain(signature: memoryview, chunks: list[memoryview]) -> NDArray[Any] | None:
    """In half of libpng's time: libdeflate inflates, and Rust's `png` undoes the row filters.

    None unless the file is 8-bit grey, RGB or RGBA, not interlaced, and sound by every checksum.
    """
    import imagecodecs
    import kornia_rs

    if not PLAIN.fullmatch(b"".join(chunk[4:8] for chunk in chunks)) or not all(map(_is_sound, chunks)):
        return None
    header, end = chunks[0], chunks[-1]
    if len(header) != HEADER.size:
        return None
    width, height, depth, colour_type, methods = HEADER.unpack(header)
    if depth != 8 or colour_type not in MODES or any(methods):
        return None
    mode, channels = MODES[colour_type], CHANNELS[colour_type]
    size = height * (1 + width * channels)  # Each row starts with its filter's number.
    if not width or not 0 < size <= MAX_PLAIN_BYTES:
        return None
    try:
        rows = imagecodecs.deflate_decode(_compressed(chunks), out=size)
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


def _compressed(chunks: list[memoryview]) -> bytes:
    return b"".join(chunk[8:-4] for chunk in chunks if bytes(chunk[4:8]) == b"IDAT")


def _is_sound(chunk: memoryview) -> bool:
    import imagecodecs

    whole = len(chunk) == int.from_bytes(chunk[:4]) + 12
    checksum = imagecodecs.deflate_crc32(chunk[4:-4])  # type: ignore[arg-type]  # It takes any buffer.
    return whole and checksum == int.from_bytes(chunk[-4:])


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
        text = zlib.decompressobj().decompress(text, MAX_TEXT_BYTES) if compressed else text
    except zlib.error:
        return {}
    return {keyword.decode(): text.decode("latin-1")}
