"""Which files and pipes hold videos, told without loading FFmpeg."""

import io
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from upscale_audit.base.console import warn
from upscale_audit.base.errors import InputError
from upscale_audit.imaging.images.folders import Inventory, inventory
from upscale_audit.imaging.images.formats import HEAD_BYTES, IMAGE_SUFFIXES, format_of

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".flv", ".wmv"}
    | {".y4m", ".mxf", ".3gp", ".vob", ".m2v", ".h264", ".264", ".h265", ".265", ".hevc", ".ivf", ".dv", ".nut"}
)
AUDIO_SUFFIXES = frozenset({".mp3", ".m4a", ".m4b", ".flac", ".wav", ".ogg", ".oga", ".opus", ".mka", ".wma"})
STARTS = {
    "MP4 and QuickTime": rb".{4}(ftyp|moov|mdat)",
    "Matroska": rb"\x1a\x45\xdf\xa3",
    "AVI": rb"RIFF.{4}AVI ",
    "MPEG program or video stream": rb"\0\0\x01[\xba\xb3]",
    "MPEG transport stream": rb"(G.{187}){2}G|(.{4}G.{187}){2}.{4}G",
    "bare H.264 or H.265": rb"\0\0\0\x01[\x06\x09\x27\x40\x46\x47\x67]",
    "ASF": rb"\x30\x26\xb2\x75",
    "MXF": rb"\x06\x0e\x2b\x34",
    "those that open with their name": rb"OggS|FLV\x01|YUV4MPEG2|DKIF|nut/multimedia",
}
STANDARD_INPUT = Path("-")
PIPE_HEAD_BYTES = 2**26  # more than a frame of 4K, so that it shows whether a second image follows the first
TAIL_BYTES = 2**23  # enough to hold a container's last packet, page or cluster


class Pipe:
    """A stream that can be read only once, with its first and last bytes kept to tell its kind and its end."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path = path
        self._rest = file
        self.head = file.read(PIPE_HEAD_BYTES)
        self._unread_head = io.BytesIO(self.head)
        self.tail = bytearray()
        self.size = 0  # in bytes, so far

    def __str__(self) -> str:
        return str(self._path)

    def read(self, size: int) -> bytes:
        chunk = self._unread_head.read(size) or self._rest.read(size)
        self.size += len(chunk)
        self.tail += chunk
        del self.tail[:-TAIL_BYTES]
        return chunk

    def read_all(self) -> bytes:
        return self._unread_head.read() + self._rest.read()

    @property
    def holds_video(self) -> bool:
        return _starts_as_video(self.head[:HEAD_BYTES], self._path.suffix) or _is_image_sequence(self.head)


def is_pipe(path: Path) -> bool:
    try:
        return stat.S_ISFIFO(path.stat().st_mode)
    except OSError:  # So a file that really is named "-" comes first.
        return path == STANDARD_INPUT


@contextmanager
def open_pipe(path: Path) -> Iterator[Pipe]:
    if path != STANDARD_INPUT:
        try:
            file = path.open("rb")
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        with file:
            yield Pipe(path, file)
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError("-: stands for standard input, and nothing is piped to it")
    else:
        yield Pipe(path, sys.stdin.buffer)


def is_video(path: Path) -> bool:
    """By its first bytes, or else by its name. Sound counts too, so that it is refused for what it is."""
    return _starts_as_video(_head(path), path.suffix)


def _is_image_sequence(head: bytes) -> bool:
    """Whether the first image is followed by one that starts alike, as in ffmpeg's `image2pipe`."""
    if netpbm := re.match(rb"P[56]\n\d+ \d+\n\d+\n", head):
        return head.count(netpbm[0]) > 1
    ends = (b"IEND\xaeB`\x82", b"\xff\xd9")  # of a PNG and of a JPEG
    return any(end + head[:12] in head for end in ends)


def _starts_as_video(head: bytes, suffix: str) -> bool:
    kind = format_of(head)
    if kind:
        return False
    if suffix.lower() in VIDEO_SUFFIXES | AUDIO_SUFFIXES:
        return True
    return any(re.match(start, head, re.DOTALL) for start in STARTS.values())


def find_images_and_videos(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and those inside folders. What is left out is named and counted on stderr."""
    files = []
    for path in paths:
        files += _inside(path) if path.is_dir() else [path]
    return list(dict.fromkeys(files))


def _inside(folder: Path) -> list[Path]:
    found = inventory(folder, IMAGE_SUFFIXES | VIDEO_SUFFIXES)
    videos = {path for path in found.passed_over if path.suffix.lower() not in AUDIO_SUFFIXES and is_video(path)}
    found = Inventory(
        sorted([*found.files, *videos]), [path for path in found.passed_over if path not in videos], found.ours
    )
    for remark in found.remarks:
        warn(remark)
    if not found.files:
        raise InputError(f"{folder}: holds no images or videos")
    return found.files


def _head(path: Path) -> bytes:
    try:
        if not path.is_file():  # Reading from a pipe would wait, or use up its bytes.
            return b""
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError:  # The reader will name what is wrong with the file.
        return b""
