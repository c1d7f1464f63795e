"""An image as it comes back from a lossy file."""

import io
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from PIL import Image

from upscale_audit.imaging.images.read import Pixels


def compress(pixels: Pixels, quality: int, codec: Literal["JPEG", "WEBP", "AVIF"] = "JPEG") -> Pixels:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, codec, quality=quality, method=3, speed=9, max_threads=1)
    return np.asarray(Image.open(file).convert("L"))


def write_h264(file: Any, frames: Sequence[Pixels], crf: int) -> None:
    write_clip(file, frames, "libx264", {"crf": str(crf)})


def write_clip(file: Any, frames: Sequence[Pixels], encoder: str, options: dict[str, str]) -> None:
    import av

    height, width = (side // 2 * 2 for side in frames[0].shape)
    with av.open(file, "w", format="mp4") as clip:
        stream = clip.add_stream(encoder, 25, {"threads": "1", **options})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        for pixels in frames:
            colour = np.dstack([pixels[:height, :width]] * 3)
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(colour, format="rgb24")))
        clip.mux(stream.encode())


def through_video(frames: Sequence[Pixels], encoder: str, options: dict[str, str]) -> list[Pixels]:
    import av

    file = io.BytesIO()
    write_clip(file, frames, encoder, options)
    file.seek(0)
    with av.open(file, "r") as clip:
        return [np.asarray(frame.to_ndarray(format="gray"), np.uint8) for frame in clip.decode(video=0)]
