"""How a file shows that its video ends early: by the length that its header states, or else by its last bytes."""

import re
import struct
from collections.abc import Callable
from pathlib import Path
from uuid import UUID

import av
from av.container import InputContainer

from upscale_audit.imaging.detection.files import TAIL_BYTES, Pipe

# These state no length. FFmpeg estimates one from what is in the file, so a cut file would match it.
NO_STATED_LENGTH = frozenset({"mpegts", "mpeg", "mpegvideo", "ogg", "yuv4mpegpipe", "nut", "dv"})
RAW_FRAMES = frozenset({"yuv4mpegpipe", "dv"})  # Nothing follows the last frame in these.
UNKNOWN_FRAMES = 2**30  # From here, a header's count is the placeholder of a writer that could not seek back.
ASF_FILE_PROPERTIES = UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le
ASF_TIMES = struct.Struct("<48xQ8xQI")  # after that GUID: the play duration in 100 ns, the preroll in ms, and flags
ASF_HEADER_BYTES = 2**20

TS_SYNC = 0x47
# The bytes from a sync byte to its packet's end, and to the next sync byte: plain, Blu-ray, and with error correction.
TS_LAYOUTS = ((188, 188), (188, 192), (204, 204))
OGG_PAGE = struct.Struct("<5xB20xB")  # a page's header: its flags, and the number of its segments
OGG_END_OF_STREAM = 4
PES_HEADER = re.compile(rb"\0\0\x01[\xbb-\xff](..)", re.DOTALL)  # with the length of the rest
PROGRAM_END = b"\0\0\x01\xb9"
MATROSKA_CLUSTER = b"\x1f\x43\xb6\x75"
MATROSKA_FIRST_CHILDREN = (b"\xe7", b"\xbf")  # a time stamp or a checksum
JPEG_END = b"\xff\xd9"


def stated_end(source: Path | Pipe, clip: InputContainer, stream: av.VideoStream) -> float:
    """Reads the video's end from its header, in seconds; 0 if it is not stated."""
    if clip.format.name in NO_STATED_LENGTH:
        return 0
    tick = float(stream.time_base or 0)
    # FFmpeg fits the duration of an ASF or an AVI to the file's size.
    if clip.format.name == "asf":
        return _asf_end(source)
    if clip.format.name in ("avi", "ivf"):
        return stream.frames * tick if 0 < stream.frames < UNKNOWN_FRAMES else 0
    if stream.duration:
        return ((stream.start_time or 0) + stream.duration) * tick
    return (clip.duration or 0) / av.time_base


def stops_abruptly(source: Path | Pipe, container: str, last_frame_end: int) -> bool:
    """Whether the file stops inside a frame, packet or page.

    `last_frame_end` is the byte after the last frame that FFmpeg gave, which drops a partial one without an error.
    """
    size, tail = _size_and_tail(source)
    if container in RAW_FRAMES:
        return last_frame_end != size
    is_complete = COMPLETE_ENDINGS.get(container)
    return is_complete is not None and not is_complete(tail)


def _size_and_tail(source: Path | Pipe) -> tuple[int, bytes]:
    if isinstance(source, Pipe):
        while source.read(TAIL_BYTES):
            pass
        return source.size, bytes(source.tail)
    size = source.stat().st_size
    with source.open("rb") as file:
        file.seek(max(0, size - TAIL_BYTES))
        return size, file.read()


def _ends_on_ts_packet(tail: bytes) -> bool:
    """Reads three sync bytes, since one could be chance."""
    return any(set(tail[-length::-stride][:3]) == {TS_SYNC} for length, stride in TS_LAYOUTS)


def _ends_on_last_ogg_page(tail: bytes) -> bool:
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < OGG_PAGE.size:
        return False
    flags, segments = OGG_PAGE.unpack_from(page)
    segment_sizes = page[OGG_PAGE.size :][:segments]
    is_whole = len(page) >= OGG_PAGE.size + segments + sum(segment_sizes)
    return is_whole and bool(flags & OGG_END_OF_STREAM)


def _ends_on_pes_packet(tail: bytes) -> bool:
    """A program stream may close with an end code, and with padding."""
    content_end = len(tail.rstrip(b"\0").removesuffix(PROGRAM_END))
    packet_ends = (header.end() + int.from_bytes(header[1]) for header in PES_HEADER.finditer(tail))
    return any(content_end <= end <= len(tail) for end in packet_ends)


def _ends_on_matroska_element(tail: bytes) -> bool:
    """Steps over the elements from the last cluster on. A live recording may not state a cluster's own size."""
    clusters = [match.start() for match in re.finditer(MATROSKA_CLUSTER, tail) if _opens_cluster(tail, match.end())]
    if not clusters:
        return True
    position = clusters[-1]
    content_end = len(tail.rstrip(b"\0"))
    while position < content_end:
        is_cluster = tail.startswith(MATROSKA_CLUSTER, position)
        _, position = _ebml_number(tail, position)  # the element's id
        size, position = _ebml_number(tail, position)
        if not is_cluster:
            position += size
    return position <= len(tail)


def _opens_cluster(content: bytes, after_id: int) -> bool:
    """A cluster's id also occurs in an index, and by chance in a frame."""
    _, first_child = _ebml_number(content, after_id)
    return content.startswith(MATROSKA_FIRST_CHILDREN, first_child)


def _ebml_number(content: bytes, start: int) -> tuple[int, int]:
    """Reads an integer whose leading zero bits give its length. Returns it, and the position after it."""
    length = 9 - int.from_bytes(content[start : start + 1]).bit_length()
    with_marker = int.from_bytes(content[start : start + length])
    return with_marker % 2 ** (7 * length), start + length


def _ends_on_jpeg(tail: bytes) -> bool:
    return tail.rfind(JPEG_END) > tail.rfind(b"\xff\xd8\xff")


COMPLETE_ENDINGS: dict[str, Callable[[bytes], bool]] = {
    "mpegts": _ends_on_ts_packet,
    "ogg": _ends_on_last_ogg_page,
    "mpeg": _ends_on_pes_packet,
    "matroska,webm": _ends_on_matroska_element,
    "jpeg_pipe": _ends_on_jpeg,
    "mjpeg": _ends_on_jpeg,
}


def _asf_end(source: Path | Pipe) -> float:
    """The play duration of the File Properties Object, which counts from 0 wherever the first frame lies."""
    if isinstance(source, Pipe):
        header = source.head
    else:
        with source.open("rb") as file:
            header = file.read(ASF_HEADER_BYTES)
    _, _, properties = header.partition(ASF_FILE_PROPERTIES)
    if len(properties) < ASF_TIMES.size:
        return 0
    play_duration, preroll, flags = ASF_TIMES.unpack_from(properties)
    is_broadcast = flags & 1
    return 0 if is_broadcast else float(play_duration / 1e7 - preroll / 1e3)
