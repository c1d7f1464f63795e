"""What can be told about a file without decoding it."""

from pathlib import Path

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".pbm", ".pnm"}
    | {".gif", ".avif", ".heic", ".heif", ".hif", ".jxl", ".dcm", ".dicom"}
)


def looks_like_picture(path: Path) -> bool:
    """Whether the file starts as a still picture does, whatever its name. False if it cannot be opened."""
    try:
        with path.open("rb") as file:
            head = file.read(132)
    except OSError:
        return False
    return head[128:] == b"DICM" or head.startswith((b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF8"))


def header_pixels(path: Path) -> int:
    """The number of pixels that the header announces, or 0 if it does not say."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            return image.width * image.height
    except Exception:  # The reader will name what is wrong with the file.
        return 0
