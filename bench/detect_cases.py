"""The images that bench/detect scores, made by code that training does not share.

Each generator yields a row's name, the truth, and an image or a file. The truth is a factor: 1 for a native image,
ANY where every factor counts as right, and PART for an image that must not be called upscaled as a whole.
"""

import io
import subprocess

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

ANY, PART = "any", "part"
COMMON = (1.5, 2, 3, 4)
RESAMPLERS = {
    "pillow": {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC, "lanczos": Image.LANCZOS},
    "opencv": {"linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC, "lanczos": cv2.INTER_LANCZOS4},
    "ffmpeg": {name: name for name in ("bilinear", "bicubic", "lanczos")},
}
CLIP_FRAMES, PAN = 6, 3
LARGEST = (2160, 3840)
H264_CRF_20 = ("-c:v", "libx264", "-crf", "20", "-threads", "1", "-pix_fmt", "yuv420p")


def ffmpeg(frames, *arguments):
    height, width = frames[0].shape
    command = f"ffmpeg -v error -y -threads 1 -f rawvideo -pix_fmt gray -s {width}x{height} -i -".split()
    pixels = b"".join(frame.tobytes() for frame in frames)
    return subprocess.run([*command, *arguments], input=pixels, capture_output=True, check=True).stdout


def enlarge(frames, factor, rng):
    """Reduce the frames and bring them back to size, with a resampler drawn at random."""
    height, width = frames[0].shape
    small = [
        cv2.resize(one, (round(width / factor), round(height / factor)), interpolation=cv2.INTER_AREA) for one in frames
    ]
    library = rng.choice(list(RESAMPLERS))
    kernel = RESAMPLERS[library][rng.choice(list(RESAMPLERS[library]))]
    if library == "pillow":
        return [np.asarray(Image.fromarray(one).resize((width, height), kernel)) for one in small]
    if library == "opencv":
        return [cv2.resize(one, (width, height), interpolation=kernel) for one in small]
    raw = ffmpeg(small, "-vf", f"scale={width}:{height}:flags={kernel}", "-f", "rawvideo", "-")
    return list(np.frombuffer(raw, np.uint8).reshape(-1, height, width))


def stored(image, codec, quality):
    file = io.BytesIO()
    Image.fromarray(image).save(file, codec, quality=int(quality), speed=8)
    return np.asarray(Image.open(file).convert("L"))


def jpeg(image, quality):
    return stored(image, "JPEG", quality)


def conditions(frames, rng, clip):
    """Each way of storing an image. A clip is a slow pan over it."""
    image = frames[0]
    top, left, bottom, right = rng.integers(1, min(image.shape) // 8, 4)
    yield "lossless", image
    yield "cropped", image[top:-bottom, left:-right]
    yield "letterboxed", np.pad(image, ((len(image) // 7,) * 2, (0, 0)))
    yield "JPEG 90", jpeg(image, 90)
    yield "JPEG 75", jpeg(image, 75)
    for name, some in {"H.264 CRF 23, one frame": frames[:1], "H.264 CRF 23, clip": frames}.items():
        if some is not frames or len(frames) > 1:
            ffmpeg(some, "-c:v", "libx264", "-crf", "23", "-threads", "1", "-pix_fmt", "yuv420p", clip)
            yield name, clip


def hard_natives(image, rng):
    height, width = image.shape
    y, x = np.mgrid[:height, :width] / rng.uniform(6, 24)
    mortar = cv2.GaussianBlur(np.float32((y % 1 < 0.2) | ((x / 2.3 + np.floor(y) / 2) % 1 < 0.1)), (0, 0), 0.6)
    yield "brickwork", np.uint8(image * 0.6 + mortar * 90)
    yield "defocused", cv2.GaussianBlur(image, (0, 0), rng.uniform(1, 4))
    yield "demosaiced", cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BayerBG2RGB), cv2.COLOR_RGB2GRAY)
    yield (
        "reduced",
        cv2.resize(image, None, fx=(scale := rng.uniform(0.6, 0.9)), fy=scale, interpolation=cv2.INTER_AREA),
    )


def panned(pixels):
    height, width = (
        min(side - CLIP_FRAMES * PAN, most) // 12 * 12 for side, most in zip(pixels.shape, LARGEST, strict=True)
    )
    count = CLIP_FRAMES if height * width <= 1920 * 1080 else 1
    return [np.ascontiguousarray(pixels[n * PAN :, n * PAN :][:height, :width]) for n in range(count)]


def classical(pixels, number, clip):
    rng, frames = np.random.default_rng(number), panned(pixels)
    width = frames[0].shape[1]
    for factor in (1, *COMMON):
        for name, source in conditions(enlarge(frames, factor, rng) if factor > 1 else frames, rng, clip):
            yield f"1.5×, 2×, 3×, 4×: {name}" if factor > 1 else f"Native: {name}", factor, source
    for factor in np.exp(rng.uniform(np.log(1.2), np.log(6), 4)):
        yield "1.2× to 6×", width / round(width / factor), enlarge(frames[:1], factor, rng)[0]
    for name, image in hard_natives(frames[0], rng):
        yield f"Hard native: {name}", 1, jpeg(image, 90) if number % 2 else image


def histories(pixels, number, clip):
    rng, image = np.random.default_rng([1, number]), panned(pixels)[0]
    height, width = image.shape
    for name, kernel in {"lanczos": Image.LANCZOS, "bicubic": Image.BICUBIC, "bilinear": Image.BILINEAR}.items():
        share = rng.uniform(0.6, 0.9)
        size = round(width * share), round(height * share)
        reduced = np.asarray(Image.fromarray(jpeg(image, rng.integers(60, 91))).resize(size, kernel))
        yield f"JPEG, then reduced: {name}", 1, jpeg(reduced, 85) if rng.random() < 0.5 else reduced
    yield "Heavy codec: WebP", 1, stored(image, "WEBP", rng.integers(15, 51))
    yield "Heavy codec: AVIF", 1, stored(image, "AVIF", rng.integers(20, 46))
    hevc = f"-c:v libx265 -x265-params log-level=none:pools=none -preset fast -crf {rng.integers(28, 39)}"
    ffmpeg([image], *hevc.split(), "-pix_fmt", "yuv420p", clip)
    yield "Heavy codec: H.265 still, as in HEIC", 1, clip
    speed = int(rng.integers(1, 5))
    fields = [pixels[n * speed :][: height - 24, :width] for n in range(6)]
    ffmpeg(fields, "-vf", "interlace=lowpass=0", "-flags", "+ildct", *H264_CRF_20, clip)
    yield "Interlaced, with vertical motion", 1, clip
    yield "Plots", 1, plot(number, rng)

    for factor in (1080 / 955, rng.uniform(1.1, 1.2)):
        yield "1.1× to 1.2×", width / round(width / factor), enlarge([image], factor, rng)[0]
    factor = rng.uniform(6, 10)
    yield "Far or twice: 6× to 10×", width / round(width / factor), enlarge([image], factor, rng)[0]
    first, second = rng.uniform(1.3, 2.5, 2)
    middle = cv2.resize(image, None, fx=1 / second, fy=1 / second, interpolation=cv2.INTER_AREA)
    twice = Image.fromarray(enlarge([middle], first, rng)[0]).resize((width, height), Image.BICUBIC)
    yield "Far or twice: twice", ANY, np.asarray(twice)

    soft = enlarge([cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 1.6))], 2, rng)[0]
    yield "Subtitle over a soft 2×: lossless", 2, subtitled(soft)
    ffmpeg([subtitled(soft)], *H264_CRF_20, clip)
    yield "Subtitle over a soft 2×: H.264 CRF 20", 2, clip
    part, large = image.copy(), enlarge([image], rng.choice(COMMON), rng)[0]
    where = (np.s_[:, : width // 2], np.s_[height // 2 :], np.s_[:, width // 3 :])[number % 3]
    part[where] = large[where]
    yield "Upscaled in part", PART, part


def subtitled(image):
    height, width = image.shape
    page = Image.fromarray(image)
    font, place = ImageFont.load_default(height / 20), (width / 2, height * 0.9)
    outline = {"stroke_width": max(1, height // 400), "stroke_fill": 0}
    ImageDraw.Draw(page).text(place, "We should have left before dawn.", 255, font, "mm", **outline)
    return np.asarray(page)


def plot(number, rng):
    figure = Figure(figsize=rng.uniform((5, 4), (10, 7)), dpi=rng.choice([72, 100, 150]))
    axes, values = figure.subplots(), rng.standard_normal(rng.integers(6, 60, 2))
    if number % 2:
        figure.colorbar(axes.imshow(values.cumsum(0) if number % 4 == 1 else values, aspect="auto"))
    elif number % 8 == 0:
        axes.pcolormesh(values)
    elif number % 8 == 2:
        axes.hist(values.ravel(), int(rng.integers(10, 100)))
    elif number % 8 == 4:
        axes.contourf(values.cumsum(0).cumsum(1))
    else:
        axes.plot(values.cumsum(0)[:, :5], "o-")
        axes.grid()
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return np.asarray(Image.open(file).convert("L"))
