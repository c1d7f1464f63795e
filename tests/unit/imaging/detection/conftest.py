from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from upscale_audit.imaging.images.read import read_grey
from upscale_audit.resources import resource

RATE = 10  # frames a second; few, so that the videos are quick to make
# Without the last, a video differs between processors, and on some even between runs.
X264 = {"crf": "20", "preset": "veryfast", "x264-params": "cpu-independent=1"}


@pytest.fixture(scope="session")
def pan():
    """Frames of a window that moves over a bundled photograph, shrunk and enlarged again by `factor`."""

    def pan(name, seconds, factor=1, *, size=(336, 288), first=0):
        photo = read_grey(resource(f"fixtures/images/photographs/{name}.png")).pixels
        frames = []
        for number in range(first, first + round(seconds * RATE)):
            offset = abs(number % 40 - 20)
            window = Image.fromarray(photo[offset:, offset:][: size[1], : size[0]])
            small = window.resize([round(side / factor) for side in size], Image.Resampling.LANCZOS)
            frames.append(np.asarray(small.resize(size, Image.Resampling.BICUBIC)))
        return frames

    return pan


@pytest.fixture
def video(tmp_path):
    """Encodes grey frames. `before` may add other streams, and returns their packets."""

    def video(
        name, frames, *, codec="libx264", container=None, rate=RATE, pixels="yuv420p", before=None, first=0, **options
    ):
        quality = X264 if codec == "libx264" else {"b": "4M", "qmax": "3"}
        (tmp_path / name).parent.mkdir(exist_ok=True)
        muxing = {"movflags": options.pop("movflags")} if "movflags" in options else {}
        with av.open(str(tmp_path / name), "w", format=container, options=muxing) as clip:
            others = before(clip) if before else []
            stream = clip.add_stream(codec, rate, quality | {"threads": "1"} | options, pix_fmt=pixels)
            stream.codec_context.height, stream.codec_context.width = frames[0].shape
            clip.mux(others)
            for number, grey in enumerate(frames, first):
                frame = av.VideoFrame.from_ndarray(np.dstack([grey] * 3), format="rgb24")
                frame.pts, frame.time_base = number, Fraction(1, rate)
                clip.mux(stream.encode(frame))
            clip.mux(stream.encode())
        return tmp_path / name

    return video
