"""Native colour images with the histories that leave a pattern of 2, 3 or 4 pixels, as learned upscalers do."""

import io

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

BAYER_ORDER = np.array([[0, 2], [3, 1]])


def stored(image, codec, **options):
    file = io.BytesIO()
    Image.fromarray(image).save(file, codec, **options)
    return np.asarray(Image.open(file).convert("RGB"))


def video_frame(image, encoder, pixels="yuv420p", **options):
    """A still from a video, as a player saves it."""
    file = io.BytesIO()
    height, width = (side // 4 * 4 for side in image.shape[:2])
    with av.open(file, "w", format="matroska") as clip:
        stream = clip.add_stream(encoder, 25, {"threads": "1", **options}, width=width, height=height, pix_fmt=pixels)
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image[:height, :width]), format="rgb24")
        clip.mux(stream.encode(frame) + stream.encode())
    file.seek(0)
    with av.open(file, "r") as clip:
        return next(clip.decode(video=0)).to_ndarray(format="rgb24")


def demosaiced(image, rng):
    """With noise, and two green sites whose gains differ a little."""
    raw = image[..., 1] * 1.0
    raw[1::2] *= 1 + rng.uniform(0, 0.01)
    raw[::2, ::2], raw[1::2, 1::2] = image[::2, ::2, 0], image[1::2, 1::2, 2]
    raw = np.uint8(np.rint(raw + rng.normal(0, rng.uniform(0, 2), raw.shape)).clip(0, 255))
    return cv2.cvtColor(raw, rng.choice([cv2.COLOR_BayerBG2RGB, cv2.COLOR_BayerBG2RGB_VNG, cv2.COLOR_BayerBG2RGB_EA]))


def ordered_dither(image, side, step):
    order = BAYER_ORDER
    while len(order) < side:
        order = np.block([[4 * order + place for place in row] for row in BAYER_ORDER])
    rows, columns = np.indices(image.shape[:2]) % side
    offsets = (order[rows, columns, None] + 0.5) / side**2
    return np.uint8((np.floor(image / step + offsets) * step).clip(0, 255))


def halftone(image, period):
    rows, columns = np.indices(image.shape[:2]) * 2 * np.pi / period
    screen = 128 + 63 * (np.cos(rows) + np.cos(columns))
    return cv2.GaussianBlur(np.uint8(image > screen[..., None]) * np.uint8(255), (0, 0), 0.7)


def graph_paper(image, pitch):
    rows, columns = np.indices(image.shape[:2]) % pitch
    ruled = cv2.GaussianBlur(np.float32((rows == 0) | (columns == 0)), (0, 0), 0.6)
    return np.uint8(image * (1 - 0.3 * ruled[..., None]))


def screenshot(image, rng):
    """A photograph beside lines of text on a regular grid."""
    page = Image.new("RGB", (800, 600), tuple(rng.integers(225, 256, 3).tolist()))
    page.paste(Image.fromarray(image[:300, :400]), (16, 16))
    pitch, font = int(rng.choice([8, 9, 12])), ImageFont.load_default(13)
    for top, left in np.ndindex(600 // (2 * pitch), 800 // pitch):
        if (top * 2 * pitch > 330 or left * pitch > 430) and rng.random() < 0.8:
            letter = chr(rng.integers(97, 123))
            ImageDraw.Draw(page).text((left * pitch, top * 2 * pitch), letter, (20, 30, 90), font)
    return np.asarray(page)


def reduced(image, share, rng):
    """By just that share, so that the resampler's weights repeat every few pixels."""
    whole = image[: len(image) // 60 * 60, : image.shape[1] // 60 * 60]
    size = [round(side * share) for side in whole.shape[1::-1]]
    if rng.random() < 0.5:
        return cv2.resize(whole, size, interpolation=rng.choice([cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
    return np.asarray(Image.fromarray(whole).resize(size, rng.choice([Image.BICUBIC, Image.LANCZOS])))


def patterned_natives(image, rng):
    """Each history's name and image. `image` has no pattern of its own."""
    quality, crf = int(rng.integers(40, 96)), str(rng.integers(16, 30))
    yield "lossless", image
    yield "JPEG", stored(image, "JPEG", quality=quality + 4, subsampling=int(rng.choice([0, 2])))
    yield "WebP", stored(image, "WEBP", quality=quality + 5, method=2)
    grey = np.asarray(Image.fromarray(image).convert("L"))
    yield "WebP, grey", stored(grey, "WEBP", quality=int(rng.integers(10, 100)), method=4)
    yield "AVIF", stored(image, "AVIF", quality=quality - 10, speed=9, max_threads=1)
    yield "H.264", video_frame(image, "libx264", crf=crf, preset=str(rng.choice(["medium", "ultrafast"])))
    quiet = {"x265-params": "log-level=none:pools=none:bframes=0"}
    yield "H.265, as in HEIC", video_frame(image, "libx265", crf=crf, preset="superfast", **quiet)
    yield "4:1:1 colour, as in DV", video_frame(image, "ffv1", "yuv411p")
    yield "a game's texture (DXT1)", stored(image, "DDS", pixel_format="DXT1")
    yield "demosaiced", demosaiced(image, rng)
    yield "ordered dither", ordered_dither(image, int(rng.choice([2, 4, 8])), int(rng.choice([2, 4, 8, 32])))
    yield "GIF", np.asarray(Image.fromarray(image).convert("P").convert("RGB"))
    yield "halftone", halftone(image, rng.choice([3, 4, 6, 8, rng.uniform(3, 8)]))
    yield "screenshot", screenshot(image, rng)
    yield "dithered from 10 bits", ordered_dither(cv2.GaussianBlur(np.float32(image), (0, 0), 0.5), 8, 1)
    yield "JPEG, halved", reduced(stored(image, "JPEG", quality=quality), 1 / 2, rng)
    yield "reduced to 3/4 or 4/5", reduced(image, rng.choice([3 / 4, 4 / 5]), rng)
    yield "demosaiced, reduced to 2/3 or 3/4", reduced(demosaiced(image, rng), rng.choice([2 / 3, 3 / 4]), rng)
    yield "graph paper", graph_paper(image, rng.choice([9, 12, 15, 20, 21, 28]))
