"""A few frames from across a clip."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from upscale_audit.base.errors import InputError
from upscale_audit.images.decode import MAX_PIXELS
from upscale_audit.images.read import Pixels

FRAMES = 8
# Containers only. A playlist under a video's name would make FFmpeg open other files and hosts.
OPTIONS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,ogg,flv,asf,yuv4mpegpipe,mxf,mpegvideo"}


def sample_frames(path: Path) -> list[Pixels]:
    """Key frames at even steps or, in a clip that has too few, evenly spaced frames of any kind."""
    try:
        with path.open("rb") as file:
            with av.open(file, "r", options=OPTIONS, metadata_errors="replace") as clip:
                if not clip.streams.video:
                    raise InputError(f"{path}: holds no video")
                frames = {frame.pts: _grey(frame) for frame in _key_frames(clip)}
            if len(frames) < FRAMES * 3 // 4:
                file.seek(0)
                with av.open(file, "r", options=OPTIONS, metadata_errors="replace") as clip:
                    count = sum(packet.size > 0 for packet in clip.demux(video=0))
                file.seek(0)
                with av.open(file, "r", options=OPTIONS, metadata_errors="replace") as clip:
                    wanted = set(np.linspace(0, count - 1, FRAMES).astype(int).tolist())
                    frames = {n: _grey(frame) for n, frame in enumerate(clip.decode(video=0)) if n in wanted}
    except av.FFmpegError as error:
        raise InputError(f"{path}: is not a video that we can read, or is damaged ({error.strerror})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not frames:
        raise InputError(f"{path}: holds no frames")
    return list(frames.values())


def _key_frames(clip: InputContainer) -> Iterator[av.VideoFrame]:
    clip.streams.video[0].codec_context.options["max_pixels"] = str(MAX_PIXELS)
    for step in range(FRAMES if clip.duration else 0):
        clip.seek((clip.start_time or 0) + (clip.duration or 0) * (2 * step + 1) // (2 * FRAMES))
        if frame := next(clip.decode(video=0), None):
            yield frame


def _grey(frame: av.VideoFrame) -> Pixels:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="gray"), round(frame.rotation / 90)), np.uint8)
