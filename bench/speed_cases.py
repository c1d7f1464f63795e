"""The cases of bench/speed. Each makes an input of a given size, and returns our command and the peer's.

Large inputs repeat a few real files under other names, which tests scale and nothing else.
"""

import math
import random
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OURS = [sys.executable, "-m", "upscale_audit"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
FFMPEG = ["ffmpeg", "-v", "error", "-nostdin"]
UHD = (3840, 2160)
DISTINCT_STILLS = 12
DECODE = """
from pathlib import Path
from PIL import Image
for path in Path(sys.argv[1]).iterdir():
    Image.open(path).load()
"""


@dataclass(frozen=True)
class Case:
    name: str
    peer: str
    commands: Callable
    sizes: tuple[int, ...]  # The last is ten times the one before it.
    unit: str
    needs_release: bool


CASES = []


def case(name, peer, sizes=(1,), unit="", needs_release=False):
    def register(commands):
        CASES.append(Case(name, peer, commands, sizes, unit, needs_release))
        return commands

    return register


def python(program, *arguments):
    return [sys.executable, "-c", f"import sys\n{program}", *arguments]


def run(command, **options):
    subprocess.run([str(part) for part in command], check=True, capture_output=True, **options)


def repeated(paths, count, folder):
    folder.mkdir()
    for number, path in zip(range(count), cycle(paths)):
        (folder / f"{number}{path.suffix}").symlink_to(path)
    return folder


@dataclass(frozen=True)
class Inputs:
    work: Path  # for files that several cases share
    data: Path
    paper: Path
    release: Path | None

    def xray_pairs(self, count, folder):
        restored = sorted((self.data / "nih/digital-art").glob("*.png"))
        originals = [self.data / "nih/gt" / path.name for path in restored]
        return repeated(originals, count, folder / "gt"), repeated(restored, count, folder / "restored")

    def database(self, pairs, folder):
        path = self.work / f"{pairs}.duckdb"
        if not path.exists():
            run([*OURS, "build", *self.xray_pairs(pairs, folder), "-o", path])
        return path

    def mosaic(self, size, seed=0):
        """A native image of any size, tiled from the Kodak photographs."""
        from PIL import Image

        photos = [Image.open(path) for path in sorted((self.data / "kodak").glob("*.png"))]
        wide = [photo for photo in photos if photo.width > photo.height]
        choose = random.Random(seed).choice
        canvas = Image.new("RGB", size)
        for top in range(0, canvas.height, wide[0].height):
            for left in range(0, canvas.width, wide[0].width):
                canvas.paste(choose(wide), (left, top))
        return canvas

    def stills(self, count, folder):
        """4K JPEGs: a third native, a third enlarged 2×, and a third 3×."""
        paths = [self.work / f"still-{number}.jpg" for number in range(DISTINCT_STILLS)]
        for number, path in enumerate(paths):
            if not path.exists():
                factor = 1 + number % 3
                source = self.mosaic((UHD[0] // factor, UHD[1] // factor), seed=number)
                source.resize(UHD).save(path, quality=90)
        return repeated(paths, count, folder / "stills")

    def video(self, seconds, folder):
        """A pan over a mosaic, in 1080p H.264."""
        clip = self.work / "clip.mp4"
        if not clip.exists():
            self.mosaic(UHD).save(folder / "mosaic.ppm")
            pan = "crop=1920:1080:4*n:2*n,format=yuv420p"
            source = ["-loop", 1, "-i", folder / "mosaic.ppm"]
            run([*FFMPEG, *source, "-t", 3, "-vf", pan, "-preset", "veryfast", "-crf", 18, clip])
        run([*FFMPEG, "-stream_loop", seconds // 3 - 1, "-i", clip, "-c", "copy", folder / "video.mp4"])
        return folder / "video.mp4"

    def arrays(self, megapixels, folder):
        """Save a square image and its bicubic reconstruction, and return the code that loads them as x and y."""
        import numpy as np

        side = 8 * round(1000 * math.sqrt(megapixels) / 8)
        image = self.mosaic((side, side)).convert("L")
        np.save(folder / "x.npy", image)
        np.save(folder / "y.npy", image.reduce(2).resize(image.size))
        return "import numpy as np\nx, y = np.load('x.npy'), np.load('y.npy')\n"

    def pdf(self, pages, folder):
        import pypdfium2

        original = pypdfium2.PdfDocument(self.paper)
        document = pypdfium2.PdfDocument.new()
        document.import_pages(original, [page % len(original) for page in range(pages)])
        document.save(folder / "paper.pdf")
        return folder / "paper.pdf"


def markdown_paper(tables, folder):
    """An invented paper without errors, with a results table and a sentence about it in each section."""
    draw = random.Random(0).uniform
    lines = ["# A study"]
    for number in range(1, tables + 1):
        ours = draw(33, 34)
        lines += ["", f"## Experiment {number}", "", f"In Table {number}, our method reaches {ours:.2f} dB.", ""]
        lines += [f"Table {number}: Results. The best is in bold.", "", "| Method | PSNR ↑ | SSIM ↑ |", "|---|---|---|"]
        lines += [f"| Method {name} | {draw(30, 32):.2f} | {draw(0.85, 0.9):.4f} |" for name in "ABCDEFG"]
        lines += [f"| Ours | **{ours:.2f}** | **{draw(0.91, 0.92):.4f}** |"]
    (folder / "paper.md").write_text("\n".join(lines), "utf-8")
    return folder / "paper.md"


def ffmpeg_ssim(originals, restored):
    return [*FFMPEG, "-i", originals / "%d.png", "-i", restored / "%d.png", "-lavfi", "ssim", "-f", "null", "-"]


def pdfium_text(paper):
    program = "import pypdfium2\n[page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(sys.argv[1])]"
    return python(program, paper)


def parse_markdown(paper):
    program = "from markdown_it import MarkdownIt\nMarkdownIt().enable('table').parse(open(sys.argv[1]).read())"
    return python(program, paper)


def scan_blocks(database):
    query = "SELECT avg(COLUMNS('^(mu|sigma|ssim)_')) FROM blocks"
    return python(f"import duckdb\nduckdb.connect(sys.argv[1], read_only=True).sql({query!r}).fetchall()", database)


def empty_tests(count, folder):
    (folder / "peer").mkdir()
    program = f"import pytest\n@pytest.mark.parametrize('n', range({count}))\ndef test(n): pass"
    (folder / "peer/test_peer.py").write_text(program)
    (folder / "peer/pytest.ini").write_text("[pytest]")
    return [*PYTEST, "peer"]


# The claims


@case("`verify`, offline", "The earlier release", needs_release=True)
def verify(inputs, _, folder):
    return [*OURS, "verify"], [inputs.release, "-m", "upscale_audit", "verify"]


@case("One theorem", "Importing its libraries")
def theorem(*_):
    ours = ["env", "--chdir", ROOT, *PYTEST, "--claim=luminance.one-iff-equal-means"]  # in the clone, as in the README
    return ours, python("import pytest, hypothesis, numpy, duckdb, z3")


@case("`claims`", "Parsing the ledger's TOML")
def claims(*_):
    program = "import tomllib\n[tomllib.load(open(name, 'rb')) for name in sys.argv[1:]]"
    return [*OURS, "claims"], python(program, *ROOT.glob("fixtures/claims/*.toml"))


@case("`Share.estimate`", "SciPy's percentile bootstrap", (20, 10_000, 100_000), "units")
def estimate(inputs, units, folder):
    sample = f"import numpy as np\nx = np.random.default_rng(0).exponential(1, {units})\n"
    ours = "from upscale_audit.claims import Share\nShare.of(x, np.ones_like(x)).estimate()"
    peer = "from scipy.stats import bootstrap\nbootstrap([x], np.mean, method='percentile', batch=20)"
    return python(sample + ours), python(sample + peer)


RECORDED_LEDGER = """
[source]
title = "A study"
[[claim]]
id = "mean"
section = "1"
statement = "The mean is {mean}."
printed = { mean = "0.5" }
margins = { mean = "0.4" }
"""
RECORDED_TEST = """
import random
import pytest
from upscale_audit.claims import Share

@pytest.mark.claim("mean", "independent")
def test_mean(check):
    rows = check.recorded("scores", map(str, range(UNITS)), lambda unit: {"x": random.Random(unit).random(), "n": 1})
    check.measured("mean", Share.of(rows["x"], rows["n"]).estimate())
"""


@case("A claim from a record", "pytest on one empty test", (20, 10_000, 100_000), "units")
def recorded(inputs, units, folder):
    (folder / "audit/claims").mkdir(parents=True)
    (folder / "audit/claims/study.toml").write_text(RECORDED_LEDGER)
    (folder / "audit/test_mean.py").write_text(RECORDED_TEST.replace("UNITS", str(units)))
    (folder / "audit/pytest.ini").write_text("[pytest]\naddopts = -p upscale_audit.claims.plugin")
    run([*PYTEST, "audit", "--record"], cwd=folder)
    return [*PYTEST, "audit"], empty_tests(1, folder)


# Papers and cards

PAGES, TABLES = (2, 15, 150), (1, 10, 100)


@case("`check`, PDF", "PDFium's text", PAGES, "pages")
def check_pdf(inputs, pages, folder):
    paper = inputs.pdf(pages, folder)
    return [*OURS, "check", paper], pdfium_text(paper)


@case("`check --html`, PDF", "PDFium's text", PAGES, "pages")
def check_page(inputs, pages, folder):
    paper = inputs.pdf(pages, folder)
    return [*OURS, "check", paper, "--html", "page.html"], pdfium_text(paper)


@case("`check`, Markdown", "Parsing it", TABLES, "tables")
def check_markdown(inputs, tables, folder):
    paper = markdown_paper(tables, folder)
    return [*OURS, "check", paper], parse_markdown(paper)


@case("`init`", "Parsing it", TABLES, "tables")
def init(inputs, tables, folder):
    paper = markdown_paper(tables, folder)
    return [*OURS, "init", paper, "-o", "audit"], parse_markdown(paper)


@case("A paper's gate", "pytest on an empty test a table", TABLES, "tables")
def paper_gate(inputs, tables, folder):
    run([*OURS, "init", markdown_paper(tables, folder), "-o", folder / "audit"])
    return [*PYTEST, "audit"], empty_tests(tables, folder)


NETWORK = """
import torch
torch.manual_seed(0)
layers = [layer for _ in range(int(sys.argv[1])) for layer in (torch.nn.Linear(1000, 1000), torch.nn.Tanh())]
module = torch.nn.Sequential(*layers).eval()
example = torch.randn(8, 1000)
"""
EXPORT = "torch.onnx.export(module, example, 'model.onnx', dynamo=False, input_names=['x'], dynamic_axes={'x': [0]})"
PARAMETERS = (1, 5, 50)


@case("`parity`", "One `assert_allclose`", PARAMETERS, "million parameters")
def parity(inputs, millions, folder):
    run(python(NETWORK + EXPORT, millions), cwd=folder)
    ours = "from upscale_audit import parity\nassert parity(module, 'model.onnx', [example]).holds"
    peer = """import numpy, onnxruntime
found = onnxruntime.InferenceSession('model.onnx').run(None, {'x': example.numpy()})[0]
numpy.testing.assert_allclose(found, module(example).detach(), atol=1e-4)"""
    return python(NETWORK + ours, millions), python(NETWORK + peer, millions)


@case("A card's size, count and checksum", "`onnx.load`", PARAMETERS, "million parameters")
def card_gate(inputs, millions, folder):
    import hashlib

    run(python(NETWORK + EXPORT, millions), cwd=folder)
    content = (folder / "model.onnx").read_bytes()
    card = f"# A model\n\nThe model has {millions * 1_001_000:,} parameters. model.onnx is {len(content):,} bytes.\n\n"
    (folder / "README.md").write_text(f"{card}SHA-256 of model.onnx: {hashlib.sha256(content).hexdigest()}\n")
    run([*OURS, "init", "README.md", "--model", "model.onnx", "-o", "audit"], cwd=folder)
    ours = [*PYTEST, "audit", "-o", "claims_own=false"]  # Its parity test is still unwritten.
    return ours, python("import onnx\nonnx.load('model.onnx')")


# The image tools

PAIRS, FEW_PAIRS, MEGAPIXELS = (2, 64, 640), (1, 4, 40), (0.25, 2, 20)
SSIM = "from skimage.metrics import structural_similarity\nstructural_similarity(x, y, full=True)"


@case("`compare`", "`ffmpeg -lavfi ssim`", PAIRS, "pairs")
def compare(inputs, pairs, folder):
    folders = inputs.xray_pairs(pairs, folder)
    return [*OURS, "compare", *folders, "--json"], ffmpeg_ssim(*folders)


@case("`compare --html`, with regions", "`ffmpeg -lavfi ssim`", FEW_PAIRS, "pairs")
def compare_page(inputs, pairs, folder):
    folders = inputs.xray_pairs(pairs, folder)
    return [*OURS, "compare", *folders, "--html", "page.html"], ffmpeg_ssim(*folders)


@case("`build`", "`ffmpeg -lavfi ssim`", PAIRS, "pairs")
def build(inputs, pairs, folder):
    folders = inputs.xray_pairs(pairs, folder)
    return [*OURS, "build", *folders, "-o", "blocks.duckdb"], ffmpeg_ssim(*folders)


@case("`build()`", "`ffmpeg -lavfi ssim`", PAIRS, "pairs")
def build_function(inputs, pairs, folder):
    folders = inputs.xray_pairs(pairs, folder)
    return python("from upscale_audit import build\nbuild(*sys.argv[1:])", *folders, "a.duckdb"), ffmpeg_ssim(*folders)


@case("`report --html`", "One DuckDB scan", PAIRS, "pairs")
def report(inputs, pairs, folder):
    database = inputs.database(pairs, folder)
    return [*OURS, "report", database, "--html", "page.html"], scan_blocks(database)


@case("`report()`", "One DuckDB scan", PAIRS, "pairs")
def report_function(inputs, pairs, folder):
    database = inputs.database(pairs, folder)
    return python("from upscale_audit import report\nreport(sys.argv[1])", database), scan_blocks(database)


@case("`calibrate`", "One DuckDB scan", PAIRS, "pairs")
def calibrate(inputs, pairs, folder):
    database = inputs.database(pairs, folder)
    return [*OURS, "calibrate", database], scan_blocks(database)


@case("`mask`", "Decoding with Pillow", PAIRS, "images")
def mask(inputs, images, folder):
    _, restored = inputs.xray_pairs(images, folder)
    return [*OURS, "mask", restored, "--sigma-stat", "digital-art"], python(DECODE, restored)


@case("`detect`, 4K JPEGs", "Decoding with Pillow", (1, 12, 120), "images")
def detect_stills(inputs, images, folder):
    stills = inputs.stills(images, folder)
    return [*OURS, "detect", stills], python(DECODE, stills)


@case("`detect`, 1080p H.264", "Decoding with ffmpeg", (3, 30, 300), "seconds")
def detect_video(inputs, seconds, folder):
    video = inputs.video(seconds, folder)
    return [*OURS, "detect", video], [*FFMPEG, "-i", video, "-f", "null", "-"]


def on_arrays(call, inputs, megapixels, folder):
    load = inputs.arrays(megapixels, folder)
    return python(f"{load}import upscale_audit\nupscale_audit.{call}"), python(load + SSIM)


@case("`compare()`, arrays", "scikit-image's SSIM", MEGAPIXELS, "megapixels")
def compare_arrays(*arguments):
    return on_arrays("compare(x, y)", *arguments)


@case("`block_terms()`", "scikit-image's SSIM", MEGAPIXELS, "megapixels")
def block_terms_arrays(*arguments):
    return on_arrays("block_terms(x, y)", *arguments)


@case("`mask()`", "scikit-image's SSIM", MEGAPIXELS, "megapixels")
def mask_array(*arguments):
    return on_arrays("mask(y, 0.05)", *arguments)


@case("`detect()`", "scikit-image's SSIM", MEGAPIXELS, "megapixels")
def detect_array(*arguments):
    return on_arrays("detect(y)", *arguments)


@case("`reconstruct`, bicubic", "The same in Pillow", (1, 8, 80), "images")
def reconstruct(inputs, images, folder):
    originals, _ = inputs.xray_pairs(images, folder)
    peer = DECODE.replace(".load()", ".convert('L').resize((512, 512)).resize((1024, 1024)).save(path.name)")
    return [*OURS, "reconstruct", originals, "out", "--model", "bicubic"], python(peer, originals)


@case("`train`, one epoch", "Decoding with Pillow", (24, 240), "photographs")
def train(inputs, photos, folder):
    paths = sorted((inputs.data / "coco/val2017").glob("*.jpg"))
    chosen = repeated(paths, photos, folder / "photos")
    return [*OURS, "train", chosen, "-o", "model", "--epochs", 1], python(DECODE, chosen)
