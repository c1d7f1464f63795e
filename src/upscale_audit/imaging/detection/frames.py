"""Reads a video's luma: several frames a second from start to end, or a few from across it."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from upscale_audit.base.errors import InputError, is_out_of_memory
from upscale_audit.imaging.detection.files import Pipe
from upscale_audit.imaging.detection.shots import Frame, Stop
from upscale_audit.imaging.detection.truncation import stated_end, stops_abruptly
from upscale_audit.imaging.images.formats import MAX_PIXELS
from upscale_audit.imaging.images.read import Pixels

Packets: TypeAlias = Iterator["av.Packet[Any]"]

FRAMES = 8
STEP = 0.15  # in seconds, at least, between the frames that are looked at
MIN_GAP = 1  # in seconds without an image; shorter damage is passed over
MAX_PAUSE = 10  # in seconds; in a broadcast stream, a longer one is a jump of its clock
REORDERED_FRAMES = 2  # that a decoder may give after the frame of the last packet
USUAL_RATE = 25  # frames a second, as FFmpeg assumes where a stream gives none
FIRST_PACKETS = 500  # enough to tell a video's stream from a still's
UNSPECIFIED = 2  # as a colour matrix, primaries or transfer function, in ITU-T H.273
VIDEO_FORMATS = "mov,matroska,avi,mpeg,mpegts,ogg,flv,asf,yuv4mpegpipe,mxf,mpegvideo,h264,hevc,ivf,dv,nut"
IMAGE_SEQUENCES = "png_pipe,ppm_pipe,pgm_pipe,jpeg_pipe,mjpeg"
# FFmpeg gets an open file and no protocol. A playlist under a video's name would make it open other files and hosts.
OPTIONS = {"format_whitelist": f"{VIDEO_FORMATS},{IMAGE_SEQUENCES},mp3,flac,wav", "protocol_whitelist": "none"}
# Old files have titles that are not UTF-8. PyAV 19, which needs Python 3.12, lets them pass and lacks the option.
LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def sample_frames(path: Path) -> list[Pixels]:
    return [frame.upright for frame in few_frames(path)]


def few_frames(path: Path) -> list[Frame]:
    """Key frames at even steps or, in a clip that has too few, evenly spaced frames of any kind."""
    converter = VideoReformatter()
    with _opened(path) as (clip, stream):
        frames = {frame.pts: _luma(frame, converter) for frame in _key_frames(clip, stream)}
    if len(frames) < FRAMES * 3 // 4:
        with _opened(path) as (clip, stream):
            count = sum(packet.size > 0 for packet in clip.demux(stream))
        wanted = set(np.linspace(0, count - 1, FRAMES).astype(int).tolist())
        with _opened(path) as (clip, stream):
            frames = {n: _luma(frame, converter) for n, frame in enumerate(_intact(clip, stream)) if n in wanted}
    if not frames:
        raise InputError(f"{path}: holds no frames that can be decoded")
    return list(frames.values())


def is_cut_short(path: Path) -> bool:
    """Whether the video ends early. Reads only its end."""
    with _opened(path) as (clip, stream):
        clock = _Clock(path, clip, stream)
        end = clock.stated_end or ((clip.start_time or 0) + (clip.duration or 0)) / av.time_base
        if end > MAX_PAUSE:
            with suppress(av.FFmpegError):  # Without an index, it is read from the start.
                clip.seek(int((end - MAX_PAUSE) / clock.tick), stream=stream)
        last_packets = _from_last_key_frames(clock.timed(clip.demux()))
        if not clock.stated_end:
            for frame in _decode(iter(last_packets)):
                clock.count(frame)
        return clock.is_cut_short()


def _from_last_key_frames(packets: Packets) -> "list[av.Packet[Any]]":
    """Keeps the packets from the last key frame but one, since frames after the last may refer back past it."""
    groups: deque[list[av.Packet[Any]]] = deque(maxlen=2)
    for packet in packets:
        if packet.is_keyframe:
            groups.append([])
        if groups:
            groups[-1].append(packet)
    return list(chain.from_iterable(groups))


def read_video(source: Path | Pipe, advance: Callable[[float], None]) -> Iterator[Frame | Stop]:
    """Yields several frames a second, from a Frame to a Stop. `advance` gets each further share that has been read."""
    converter = VideoReformatter()
    with _opened(source) as (clip, stream):
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.skip_frame = "NONREF"  # Such frames lie between others, and are compressed the hardest.
        clock = _Clock(source, clip, stream)
        origin = None
        kept = kept_until = seen_until = -np.inf
        was_key = False
        for frame in _decode(clock.timed(_packets(source, clip, advance))):
            after_damage = clock.frames_since_damage == 0
            clock.count(frame)
            if frame is None:
                continue
            if origin is None:
                origin = clock.seconds(frame.pts)
            time = clock.seconds(frame.pts) - origin
            after_hole = after_damage and time > 0 and time - seen_until > MIN_GAP
            if after_hole:
                yield Stop(seen_until)
            new_key = frame.key_frame and not was_key  # Encoders put one at each cut.
            was_key = frame.key_frame
            seen_until = time + clock.frame_seconds
            if time >= kept + STEP or (new_key and time > kept):
                # Whatever is new in this frame came at some time since the last one that was kept.
                exact = new_key or after_hole or not time
                start = time if exact else time - np.clip(time - kept_until, 0, 2 * STEP) / 2
                yield _luma(frame, converter, float(start))
                kept, kept_until = time, seen_until
        if origin is None:
            raise InputError(f"{source}: holds no frames that can be decoded{_pipe_advice(source)}")
        yield from _last_stops(clock, origin, seen_until)


def _last_stops(clock: "_Clock", origin: float, seen_until: float) -> Iterator[Stop]:
    """Ends the video. A missing or damaged end lies between two Stops."""
    end = clock.end - origin
    is_cut = clock.is_cut_short()
    if not is_cut and not clock.stated_end and isinstance(clock.source, Path):
        # A decoder that skips frames, and works on several at once, can overlook damage to the last one.
        is_cut = is_cut_short(clock.source)
    if is_cut:
        yield Stop(seen_until)
        end = max(end, clock.stated_end - origin, seen_until + clock.frame_seconds)
    elif clock.frames_since_damage == 0 and end - seen_until > MIN_GAP:
        yield Stop(seen_until)
    yield Stop(max(end, seen_until))


class _Clock:
    """Gives every packet a time that runs on, and notes how the video ends.

    Bare streams have no times, and in joined ones they start again.
    """

    def __init__(self, source: Path | Pipe, clip: InputContainer, stream: av.VideoStream) -> None:
        self.source = source
        self.container = clip.format.name
        self.index = stream.index
        self.tick = float(stream.time_base or 1 / USUAL_RATE)
        self.frame_seconds = 1 / float(stream.guessed_rate or USUAL_RATE)
        jumpy = Flags.ts_discont.value | Flags.no_timestamps.value
        self.may_jump = bool(clip.format.flags & jumpy)  # type: ignore[operator]  # It is an int, not as the stubs say.
        self.stated_end = stated_end(source, clip, stream)
        self.end = self.end_of_others = 0.0
        self.shift = 0  # in ticks, to undo the jumps so far
        self.expected: int | None = None  # the next packet's decoding time, in ticks
        self.last_frame_end = 0  # in bytes
        self.ends_within_packet = False
        self.frames_since_damage = np.inf

    def count(self, frame: av.VideoFrame | None) -> None:
        """Takes each result of decoding in turn."""
        self.frames_since_damage = 0 if frame is None else self.frames_since_damage + 1

    def is_cut_short(self) -> bool:
        """Whether the video ends early. Call it once the packets are read."""
        if self.ends_within_packet or stops_abruptly(self.source, self.container, self.last_frame_end):
            return True
        if self.stated_end:
            return self.stated_end - max(self.end, self.end_of_others) > MIN_GAP
        return self.frames_since_damage <= REORDERED_FRAMES

    def seconds(self, ticks: int | None) -> float:
        return (ticks or 0) * self.tick

    def timed(self, packets: Packets) -> Packets:
        """Yields the video's own packets, with their times set. Sound may outlast it, which is no damage."""
        for packet in packets:
            if packet.size:
                self.ends_within_packet = packet.is_corrupt
            if packet.stream.index != self.index:
                ticks = (packet.pts or 0) + (packet.duration or 0)
                self.end_of_others = max(self.end_of_others, float(ticks * (packet.time_base or 0)))
                continue
            if packet.size:
                self._set_time(packet)
                self.last_frame_end = (packet.pos or 0) + packet.size
            yield packet

    def _set_time(self, packet: "av.Packet[Any]") -> None:
        length = packet.duration or round(self.frame_seconds / self.tick)
        decoded = (self.expected or 0) if packet.dts is None else packet.dts + self.shift
        if self.expected is not None and self.may_jump:
            late = self.seconds(decoded - self.expected)
            if not -STEP < late < MAX_PAUSE:
                self.shift += self.expected - decoded
                decoded = self.expected
        packet.pts = decoded if packet.pts is None else packet.pts + self.shift
        self.expected = decoded + length
        self.end = max(self.end, self.seconds(packet.pts + length))


@contextmanager
def _opened(source: Path | Pipe) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        with _container(source) as clip:
            stream = _video_stream(source, clip)
            stream.codec_context.options["max_pixels"] = str(MAX_PIXELS)
            yield clip, stream
    except av.FFmpegError as error:
        if is_out_of_memory(error):
            raise
        cause = f"({error.strerror}){_pipe_advice(source)}"
        raise InputError(f"{source}: is not a video that we can read, or is damaged {cause}") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None


@contextmanager
def _container(source: Path | Pipe) -> Iterator[InputContainer]:
    with nullcontext(source) if isinstance(source, Pipe) else source.open("rb") as file:
        if not (file.head if isinstance(file, Pipe) else os.fstat(file.fileno()).st_size):
            raise InputError(f"{source}: the file is empty")
        with av.open(file, "r", container_options=OPTIONS, **LENIENT) as clip:
            yield clip


def _video_stream(source: Path | Pipe, clip: InputContainer) -> av.VideoStream:
    """Among the video streams, the largest that moves. Not every cover is marked as one."""
    streams = [stream for stream in clip.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise InputError(f"{source}: holds no video" + (", only sound" if clip.streams.audio else ""))
    streams = [stream for stream in streams if stream.codec_context]
    if not streams:
        raise InputError(f"{source}: holds video in a codec that we cannot decode")
    counts: Counter[int] = Counter()
    if len(streams) > 1 and isinstance(source, Path):
        with _container(source) as copy:
            videos = (packet for packet in copy.demux() if packet.size and packet.stream.type == "video")
            counts.update(packet.stream.index for packet in islice(videos, FIRST_PACKETS))

    def rank(stream: av.VideoStream) -> tuple[bool, int]:
        return counts[stream.index] > 1, stream.codec_context.width * stream.codec_context.height

    return max(streams, key=rank)


def _pipe_advice(source: Path | Pipe) -> str:
    is_piped_mp4 = isinstance(source, Pipe) and source.head[4:8] == b"ftyp"
    return "; an MP4 with its index at the end cannot be read from a pipe, so name the file" if is_piped_mp4 else ""


def _packets(source: Path | Pipe, clip: InputContainer, advance: Callable[[float], None]) -> Packets:
    size = source.stat().st_size if isinstance(source, Path) else np.inf
    read = 0
    for packet in clip.demux():
        if packet.is_keyframe and packet.pos and packet.pos > read:
            advance((packet.pos - read) / size)
            read = packet.pos
        yield packet
    advance(1 - read / size)


def _decode(packets: Packets) -> Iterator[av.VideoFrame | None]:
    """None stands for damage. Recordings often have some, and the rest of them is still worth reading."""
    for packet in packets:
        if not packet.size and packet.pts is not None:  # Theora repeats a frame so, and the decoder would refuse it.
            continue
        try:
            frames = packet.decode()
        except av.FFmpegError as error:  # Older decoders return -1 for damage, which reads as "not permitted".
            if is_out_of_memory(error):
                raise
            yield None
            continue
        for frame in frames:
            yield frame if isinstance(frame, av.VideoFrame) and not frame.is_corrupt else None


def _intact(clip: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    return (frame for frame in _decode(clip.demux(stream)) if frame)


def _key_frames(clip: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    with suppress(av.PermissionError):  # FFmpeg's word for a stream that it cannot seek in
        for step in range(FRAMES if clip.duration and stream.time_base else 0):
            time = (clip.start_time or 0) + (clip.duration or 0) * (2 * step + 1) // (2 * FRAMES)
            clip.seek(int(time / av.time_base / (stream.time_base or 1)), stream=stream)
            if frame := next(_intact(clip, stream), None):
                yield frame


def _luma(frame: av.VideoFrame, converter: VideoReformatter, start: float = 0) -> Frame:
    if not frame.format.is_rgb:  # FFmpeg refuses to convert from some colour systems, though luma needs none.
        frame.colorspace = UNSPECIFIED
    pixels = np.asarray(converter.reformat(frame, format="gray").to_ndarray(), np.uint8)
    return Frame(pixels, round(frame.rotation / 90), bool(frame.interlaced_frame), start)
