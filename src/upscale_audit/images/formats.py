"""What can be told about a file without decoding it."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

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
class Kind:
    name: str
    start: bytes  # a regular expression for the file's first bytes
    module: str | None = None  # in `codecs`; None for a kind that we only recognise
    picture: bool = True

    @property
    def codec(self) -> ModuleType:
        return import_module(f"upscale_audit.images.codecs.{self.module}")


DICOM = Kind("DICOM", rb".{128}DICM", "dicom")
JPEG = Kind("JPEG", rb"\xff\xd8\xff", "pillow")
KINDS = (  # The first match counts.
    DICOM,  # Its first 128 bytes are free, and may be a TIFF's header.
    Kind("an iOS app's variant of PNG", rb"\x89PNG.{8}CgBI"),
    Kind("PNG", rb"\x89PNG", "png"),
    Kind("a JPEG-LS picture", rb"\xff\xd8\xff[\xf7\xe8]"),
    JPEG,
    Kind("a camera's raw file", rb"II\*\0.{4}CR|IIR[OS]|IIU\0|FUJIFILMCCD|.{4}ftypcrx "),
    Kind("TIFF", rb"II[*+]\0|MM\0[*+]", "tiff"),
    Kind("BMP", rb"BM.{12}[\x0c-\x7c]\0\0\0", "pillow"),
    Kind("WebP", rb"RIFF.{4}WEBP", "webp"),
    Kind("PNM", rb"P[1-6f]\s+(#|\d+\s+[\d#])", "pillow"),
    Kind("GIF", rb"GIF8[79]a", "pillow"),
    Kind("AVIF", rb".{4}ftyp(avi[fs]|m[is]f1(.{4}){1,6}avi[fs])", "avif"),
    Kind("HEIC", rb".{4}ftyp(he[iv][cxms]|m[is]f1)", "heic"),
    Kind("JPEG XL", rb"\xff\x0a|\0\0\0\x0cJXL ", "jxl"),
    Kind("DICOM", rb"([\x02\x08]\0[\0-\x18]\0|\0\x08\0[\0-\x18])([A-Z]{2}|[\x02-\x40]\0\0\0)", "dicom"),  # bare
    Kind("a JPEG 2000 picture", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    Kind("a JPEG XR picture", rb"II\xbc"),
    Kind("a Photoshop file", rb"8BPS"),
    Kind("a GIMP file", rb"gimp xcf"),
    Kind("an OpenEXR picture", rb"v/1\x01"),
    Kind("a Radiance HDR picture", rb"#\?(RADIANCE|RGBE)"),
    Kind("a PAM or colour PFM picture", rb"P[7F]\n"),
    Kind("a QOI picture", rb"qoif"),
    Kind("a DDS texture", rb"DDS \x7c"),
    Kind("a FITS file", rb"SIMPLE  ="),
    Kind("a NIfTI volume", rb".{344}n[+i]1\0"),
    Kind("an icon", rb"\0\0\x01\0[\x01-\x20]\0|icns", picture=False),
    Kind("an SVG drawing", rb"\s*<.*<?svg[\s>]", picture=False),
    Kind("a PDF or PostScript document", rb"%PDF|%!PS", picture=False),
    Kind("a NumPy file", rb"\x93NUMPY", picture=False),
    Kind("an archive", rb"PK\x03\x04|\x1f\x8b", picture=False),
    Kind("a video", rb".{4}ftyp|\x1a\x45\xdf\xa3|RIFF.{4}AVI ", picture=False),
)


def kind_of(content: bytes) -> Kind | None:
    head = content[:HEAD_BYTES]
    return next((kind for kind in KINDS if re.match(kind.start, head, re.DOTALL)), None)


def looks_like_picture(path: Path) -> bool:
    """Whether the file starts as a still picture does, whatever its name, and even if we do not read its kind."""
    kind = _kind_of_file(path)
    if kind and kind.module == "dicom":
        return _header_size(path, kind) != (0, 0)  # A damaged one counts, so that it is named.
    return bool(kind and kind.picture)


def header_pixels(path: Path) -> int:
    """The number of pixels that the header announces, or 0 if it does not say."""
    kind = _kind_of_file(path)
    size = _header_size(path, kind) if kind and kind.module else None
    return size[0] * size[1] if size else 0


def _kind_of_file(path: Path) -> Kind | None:
    try:
        if not path.is_file():  # Reading from a pipe would wait, or use up its bytes.
            return None
        with path.open("rb") as file:
            return kind_of(file.read(HEAD_BYTES))
    except OSError:
        return None


def _header_size(path: Path, kind: Kind) -> tuple[int, int] | None:
    try:
        with path.open("rb") as file:
            width, height = kind.codec.size(file)
    except Exception:  # The reader will name what is wrong with the file.
        return None
    return width, height
