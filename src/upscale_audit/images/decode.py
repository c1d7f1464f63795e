"""File bytes to upright samples at their full depth."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from upscale_audit.base.errors import InputError, is_out_of_memory
from upscale_audit.images.formats import JPEG, KINDS, kind_of
from upscale_audit.images.samples import Samples, not_read

MAX_PIXELS = 250_000_000
# How the libraries say that a file is sound, but uses a feature that they lack.
LACKING = re.compile(r"unsupported|not supported|cannot handle|unknown pixel mode|not a known|no decod", re.IGNORECASE)


def decode(content: bytes, *, stored_luma: bool = False) -> Samples:
    if not content:
        raise InputError("the file is empty")
    kind = kind_of(content)
    if kind is None:
        *names, last = dict.fromkeys(known.name for known in KINDS[1:] if known.module)
        raise InputError(f"not a {', '.join(names)} or {last} image, and no other kind is read")
    if kind.module is None:
        raise not_read(kind.name)
    codec = kind.codec
    # pydicom's messages quote the file's bytes, which may be a patient's details.
    with _explaining_failure(kind.name, quote=kind.module != "dicom"):
        _check_size(*codec.size(io.BytesIO(content)))
        samples: Samples = codec.decode(content, stored_luma=stored_luma) if kind is JPEG else codec.decode(content)
    return samples


def decode_image(image: Image.Image) -> Samples:
    """The current frame of a Pillow image, which may not have read its file yet."""
    from upscale_audit.images.codecs.pillow import from_image

    if image.mode == "La":
        image = image.convert("LA")  # the only conversion that Pillow has for it
    with _explaining_failure("Pillow image", quote=True):
        return from_image(image)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} is past the limit of {MAX_PIXELS // 10**6} megapixels")


@contextmanager
def _explaining_failure(name: str, *, quote: bool) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each decoder has its own exceptions.
        if is_out_of_memory(error):
            raise MemoryError from None
        cause = f" ({str(error).strip() or type(error).__name__})" if quote else ""
        if isinstance(error, NotImplementedError | Image.DecompressionBombError) or LACKING.search(str(error)):
            raise not_read(f"a rare kind of {name}{cause}") from None
        raise InputError(f"truncated or damaged {name}{cause}") from None
