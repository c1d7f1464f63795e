"""Every way through a PNG gives libpng's pixels, and takes no file that libpng refuses."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from upscale_audit import InputError
from upscale_audit.imaging.images.codecs import png
from upscale_audit.imaging.images.formats import decode

LIBPNG = imagecodecs.png_decode


def chunk(name, body):
    return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)


def file(stream, width=9, height=20, colour_type=0, extra=b""):
    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, height, 8, colour_type))
    pixels = chunk(b"IDAT", stream[:7]) + chunk(b"IDAT", stream[7:])
    return b"\x89PNG\r\n\x1a\n" + header + extra + pixels + chunk(b"IEND", b"")


def rows(row_bytes=9, height=20):
    """Any bytes are a picture, under each of the five filters."""
    values = np.random.default_rng(0).integers(0, 256, (height, 1 + row_bytes), np.uint8)
    values[:, 0] %= 5
    return values.tobytes()


@pytest.mark.parametrize(("colour_type", "channels"), [(0, 1), (2, 3), (6, 4)])
@pytest.mark.parametrize(("width", "height"), [(1, 1), (1, 30), (33, 1), (301, 250)])
def test_the_pixels_are_libpngs(colour_type, channels, width, height, monkeypatch):
    gamma = chunk(b"gAMA", (100_000).to_bytes(4)) + chunk(b"sBIT", b"\5" * channels)
    content = file(zlib.compress(rows(width * channels, height)), width, height, colour_type, gamma)
    monkeypatch.delattr(imagecodecs, "png_decode")
    assert np.array_equal(decode(content).values, LIBPNG(content))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("options", [{}, {"bits": 4}])
def test_pillow_alone_reads_the_same(photo, mode, options, monkeypatch):
    content = io.BytesIO()
    Image.fromarray(np.dstack([photo, photo.T, ~photo])[:40, :50]).convert(mode).save(content, "PNG", **options)
    monkeypatch.setattr(png, "HAS_EXTRA", False)
    assert np.array_equal(decode(content.getvalue()).values, LIBPNG(content.getvalue()))


@pytest.mark.parametrize("options", [{}, {"bits": 4}, {"transparency": 3}])
def test_a_palette_never_reaches_libpng(photo, options, monkeypatch):
    content = io.BytesIO()
    Image.fromarray(np.dstack([photo, photo.T, ~photo])).quantize(16).save(content, "PNG", **options)
    monkeypatch.delattr(imagecodecs, "png_decode")
    assert np.array_equal(decode(content.getvalue()).values, LIBPNG(content.getvalue()))


def test_a_transparent_colour_is_kept():
    content = file(zlib.compress(rows()), extra=chunk(b"tRNS", b"\0\7"))
    assert decode(content).values.shape == (20, 9, 2)


@pytest.mark.parametrize("has_extra", [True, False])
def test_damage_ends_as_it_does_with_libpng(monkeypatch, has_extra):
    monkeypatch.setattr(png, "HAS_EXTRA", has_extra)
    stream = zlib.compress(rows())
    sound = file(stream)

    def flips(content):
        return [content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :] for at in range(len(content))]

    damaged = [*flips(sound), *(sound[:end] for end in range(len(sound)))]
    # These have sound chunks.
    damaged += map(file, [*flips(stream), stream[:-4], stream[:-30], stream + b"more"])
    damaged += [file(zlib.compress(data)) for data in (rows()[:-1], rows() + b"\0", b"\5" + rows()[1:], b"")]
    refused = 0
    for content in damaged:
        try:
            found = decode(content).values
        except InputError:
            refused += 1
        else:
            assert np.array_equal(found, LIBPNG(content))
    assert refused > 0.9 * len(damaged)
