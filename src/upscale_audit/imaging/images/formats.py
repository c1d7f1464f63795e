"""The formats that are read: what a file's first bytes tell, and decoding the whole."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from PIL import Image, UnidentifiedImageError

from upscale_audit.base.errors import InputError, is_out_of_memory
from upscale_audit.base.extras import require_extra
from upscale_audit.imaging.images.codecs import Samples
from upscale_audit.imaging.images.codecs.pillow import from_image

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".pbm", ".pnm"}
    | {".gif", ".avif", ".heic", ".heif", ".hif", ".jxl", ".dcm", ".dicom", ".dic", ".ima"}
)
# Images that are not read. They still pair by name, so that the reader can say why.
UNREAD_SUFFIXES = frozenset(
    {".jp2", ".j2k", ".jpf", ".jls", ".jxr", ".psd", ".xcf", ".exr", ".hdr", ".pam", ".pfm", ".qoi", ".dds", ".fits"}
    | {".nii", ".cr2", ".cr3", ".raf", ".orf", ".rw2"}
)
HEAD_BYTES = 512
MAX_PIXELS = 178_956_970  # where Pillow stops by default


@dataclass(frozen=True)
class ImageFormat:
    name: str
    start: bytes  # a regular expression for the file's first bytes
    module: str  # in `codecs`
    extra: str | None = None

    def codec(self) -> ModuleType:
        if self.extra:
            require_extra(self.extra, f"is {self.name}, which")
        return import_module(f"upscale_audit.imaging.images.codecs.{self.module}")


BARE_DICOM = rb"([\x02\x08]\0[\0-\x18]\0|\0\x08\0[\0-\x18])([A-Z]{2}|[\x02-\x40]\0\0\0)"
# First in the list, since its first 128 bytes are free, and may be a TIFF's header.
DICOM = ImageFormat("DICOM", rb".{128}DICM|" + BARE_DICOM, "dicom", "images")
JPEG = ImageFormat("JPEG", rb"\xff\xd8\xff", "jpeg")
FORMATS = (
    DICOM,
    ImageFormat("PNG", rb"\x89PNG", "png"),
    JPEG,
    ImageFormat("TIFF", rb"II[*+]\0|MM\0[*+]", "tiff", "images"),
    ImageFormat("BMP", rb"BM.{12}[\x0c-\x7c]\0\0\0", "pillow"),
    ImageFormat("WebP", rb"RIFF.{4}WEBP", "pillow"),
    ImageFormat("PNM", rb"P[1-6f]\s+(#|\d+\s+[\d#])", "pillow"),
    ImageFormat("GIF", rb"GIF8[79]a", "pillow"),
    ImageFormat("AVIF", rb".{4}ftyp(avi[fs]|m[is]f1(.{4}){1,6}avi[fs])", "avif", "images"),
    ImageFormat("HEIC", rb".{4}ftyp(he[iv][cxms]|m[is]f1)", "heic", "heic"),
    ImageFormat("JPEG XL", rb"\xff\x0a|\0\0\0\x0cJXL ", "jxl", "images"),
)


def format_of(content: bytes) -> ImageFormat | None:
    head = content[:HEAD_BYTES]
    return next((known for known in FORMATS if re.match(known.start, head, re.DOTALL)), None)


def format_of_file(path: Path) -> ImageFormat | None:
    try:
        if not path.is_file():  # Reading from a pipe would wait, or use up its bytes.
            return None
        with path.open("rb") as file:
            return format_of(file.read(HEAD_BYTES))
    except OSError:
        return None


def looks_like_picture(path: Path) -> bool:
    """Whether the file starts as an image that we read does, or is named as one that we do not."""
    found = format_of_file(path)
    if found is DICOM:
        return _header_size(path, DICOM) != (0, 0)  # A damaged one counts, so that it is named.
    return found is not None or path.suffix.lower() in UNREAD_SUFFIXES


def header_pixels(path: Path) -> int:
    """The number of pixels that the header announces, or 0 if it does not say."""
    found = format_of_file(path)
    size = _header_size(path, found) if found else None
    return size[0] * size[1] if size else 0


def decode(content: bytes, *, stored_luma: bool = False) -> Samples:
    """A file's bytes to upright samples at their full depth."""
    if not content:
        raise InputError("the file is empty")
    found = format_of(content)
    if found is None:
        names = ", ".join(known.name for known in FORMATS[1:])
        raise InputError(f"not a {names} or DICOM image, and no other format is supported")
    codec = found.codec()
    # pydicom's messages quote the file's bytes, which may be a patient's details.
    with _explaining_failure(found.name, quote=found is not DICOM):
        width, height = codec.size(io.BytesIO(content))
        if width * height > MAX_PIXELS:
            raise InputError(f"{width}×{height} {_past_the_limit(MAX_PIXELS)}")
        samples: Samples = codec.decode(content, stored_luma=stored_luma) if found is JPEG else codec.decode(content)
    return samples


def decode_image(image: Image.Image) -> Samples:
    """The current frame of a Pillow image, which may not have read its file yet."""
    if image.mode == "La":
        image = image.convert("LA")  # the only conversion that Pillow has for it
    with _explaining_failure("Pillow image", quote=True):
        return from_image(image)


def _header_size(path: Path, found: ImageFormat) -> tuple[int, int] | None:
    try:
        with path.open("rb") as file:
            width, height = found.codec().size(file)
    except Exception:  # The reader will name what is wrong with the file.
        return None
    return width, height


def _past_the_limit(pixels: int) -> str:
    return f"exceeds the limit of {pixels / 1e6:.3g} megapixels"


@contextmanager
def _explaining_failure(name: str, *, quote: bool) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(_past_the_limit(2 * (Image.MAX_IMAGE_PIXELS or 0))) from None
    except Exception as error:  # Each decoder has its own exceptions.
        if is_out_of_memory(error):
            raise MemoryError from None
        says_why = quote and not isinstance(error, UnidentifiedImageError)
        cause = f" ({str(error).strip() or type(error).__name__})" if says_why else ""
        raise InputError(f"truncated or damaged, or an unsupported kind of {name}{cause}") from None
