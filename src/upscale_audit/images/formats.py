"""The formats that are read: what a file's first bytes tell, and decoding the whole."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from PIL import Image

from upscale_audit.base.errors import InputError, is_out_of_memory
from upscale_audit.images.samples import Samples, not_read

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".pbm", ".pnm"}
    | {".gif", ".avif", ".heic", ".heif", ".hif", ".jxl", ".dcm", ".dicom", ".dic", ".ima"}
)
# Pictures that are not read. They still pair by name, so that the reader can say why.
UNREAD_SUFFIXES = frozenset(
    {".jp2", ".j2k", ".jpf", ".jls", ".jxr", ".psd", ".xcf", ".exr", ".hdr", ".pam", ".pfm", ".qoi", ".dds", ".fits"}
    | {".nii", ".cr2", ".cr3", ".raf", ".orf", ".rw2"}
)
HEAD_BYTES = 512


@dataclass(frozen=True)
class ImageFormat:
    name: str
    start: bytes  # a regular expression for the file's first bytes
    module: str | None = None  # in `codecs`; None for a kind that we only recognise
    picture: bool = True

    @property
    def codec(self) -> ModuleType:
        return import_module(f"upscale_audit.images.codecs.{self.module}")


DICOM = ImageFormat("DICOM", rb".{128}DICM", "dicom")
JPEG = ImageFormat("JPEG", rb"\xff\xd8\xff", "pillow")
FORMATS = (  # The first match counts.
    DICOM,  # Its first 128 bytes are free, and may be a TIFF's header.
    ImageFormat("an iOS app's variant of PNG", rb"\x89PNG.{8}CgBI"),
    ImageFormat("PNG", rb"\x89PNG", "png"),
    ImageFormat("a JPEG-LS picture", rb"\xff\xd8\xff[\xf7\xe8]"),
    JPEG,
    ImageFormat("a camera's raw file", rb"II\*\0.{4}CR|IIR[OS]|IIU\0|FUJIFILMCCD|.{4}ftypcrx "),
    ImageFormat("TIFF", rb"II[*+]\0|MM\0[*+]", "tiff"),
    ImageFormat("BMP", rb"BM.{12}[\x0c-\x7c]\0\0\0", "pillow"),
    ImageFormat("WebP", rb"RIFF.{4}WEBP", "webp"),
    ImageFormat("PNM", rb"P[1-6f]\s+(#|\d+\s+[\d#])", "pillow"),
    ImageFormat("GIF", rb"GIF8[79]a", "pillow"),
    ImageFormat("AVIF", rb".{4}ftyp(avi[fs]|m[is]f1(.{4}){1,6}avi[fs])", "avif"),
    ImageFormat("HEIC", rb".{4}ftyp(he[iv][cxms]|m[is]f1)", "heic"),
    ImageFormat("JPEG XL", rb"\xff\x0a|\0\0\0\x0cJXL ", "jxl"),
    ImageFormat("DICOM", rb"([\x02\x08]\0[\0-\x18]\0|\0\x08\0[\0-\x18])([A-Z]{2}|[\x02-\x40]\0\0\0)", "dicom"),  # bare
    ImageFormat("a JPEG 2000 picture", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    ImageFormat("a JPEG XR picture", rb"II\xbc"),
    ImageFormat("a Photoshop file", rb"8BPS"),
    ImageFormat("a GIMP file", rb"gimp xcf"),
    ImageFormat("an OpenEXR picture", rb"v/1\x01"),
    ImageFormat("a Radiance HDR picture", rb"#\?(RADIANCE|RGBE)"),
    ImageFormat("a PAM or colour PFM picture", rb"P[7F]\n"),
    ImageFormat("a QOI picture", rb"qoif"),
    ImageFormat("a DDS texture", rb"DDS \x7c"),
    ImageFormat("a FITS file", rb"SIMPLE  ="),
    ImageFormat("a NIfTI volume", rb".{344}n[+i]1\0"),
    ImageFormat("an icon", rb"\0\0\x01\0[\x01-\x20]\0|icns", picture=False),
    ImageFormat("an SVG drawing", rb"\s*<.*<?svg[\s>]", picture=False),
    ImageFormat("a PDF or PostScript document", rb"%PDF|%!PS", picture=False),
    ImageFormat("a NumPy file", rb"\x93NUMPY", picture=False),
    ImageFormat("an archive", rb"PK\x03\x04|\x1f\x8b", picture=False),
    ImageFormat("a video", rb".{4}ftyp|\x1a\x45\xdf\xa3|RIFF.{4}AVI ", picture=False),
)


def format_of(content: bytes) -> ImageFormat | None:
    head = content[:HEAD_BYTES]
    return next((kind for kind in FORMATS if re.match(kind.start, head, re.DOTALL)), None)


def looks_like_picture(path: Path) -> bool:
    """Whether the file starts as a still picture does, whatever its name, and even if we do not read its kind."""
    kind = _format_of_file(path)
    if kind and kind.module == "dicom":
        return _header_size(path, kind) != (0, 0)  # A damaged one counts, so that it is named.
    return bool(kind and kind.picture)


def header_pixels(path: Path) -> int:
    """The number of pixels that the header announces, or 0 if it does not say."""
    kind = _format_of_file(path)
    size = _header_size(path, kind) if kind and kind.module else None
    return size[0] * size[1] if size else 0


def _format_of_file(path: Path) -> ImageFormat | None:
    try:
        if not path.is_file():  # Reading from a pipe would wait, or use up its bytes.
            return None
        with path.open("rb") as file:
            return format_of(file.read(HEAD_BYTES))
    except OSError:
        return None


def _header_size(path: Path, kind: ImageFormat) -> tuple[int, int] | None:
    try:
        with path.open("rb") as file:
            width, height = kind.codec.size(file)
    except Exception:  # The reader will name what is wrong with the file.
        return None
    return width, height


MAX_PIXELS = 250_000_000
# How the libraries say that a file is sound, but uses a feature that they lack.
LACKING = re.compile(r"unsupported|not supported|cannot handle|unknown pixel mode|not a known|no decod", re.IGNORECASE)


def decode(content: bytes, *, stored_luma: bool = False) -> Samples:
    if not content:
        raise InputError("the file is empty")
    kind = format_of(content)
    if kind is None:
        *names, last = dict.fromkeys(known.name for known in FORMATS[1:] if known.module)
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
