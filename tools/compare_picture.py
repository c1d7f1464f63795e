"""Remakes docs/compare.png from the bundled images: python -m tools.compare_picture --data DIR

It needs Chromium, the ncnn extra, and the weights that `upscale-audit download digital-art` puts in DIR.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from upscale_audit.cli.compare import compare
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.imaging.upscalers.pipeline import Pipeline, load_upscaler

ROOT = Path(__file__).parents[1]
FOLDERS = ("radiographs", "photographs")  # The phone's pictures would bring their share-alike licence.
METHODS = ("digital-art", "bicubic")
SIDE = 320
WINDOW = "1060,1220"
# The page is our own file, and Chromium's sandbox does not start in a container.
BROWSER = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars"]
QUIET = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


def write_images(folder: Path, data: Path) -> None:
    upscalers = {name: Pipeline(load_upscaler(name, data)) for name in METHODS}
    for name in ("originals", *METHODS):
        (folder / name).mkdir()
    for group in FOLDERS:
        for path in sorted((ROOT / "fixtures/images" / group).glob("*.png")):
            pixels = read_grey(path).pixels
            top, left = (max(side - SIDE, 0) // 2 for side in pixels.shape)
            original = pixels[top : top + SIDE, left : left + SIDE]
            Image.fromarray(original).save(folder / "originals" / path.name)
            for name, upscale in upscalers.items():
                Image.fromarray(upscale(original)).save(folder / name / path.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        page, shot = folder / "page.html", folder / "page.png"
        write_images(folder, data)
        compare(folder / "originals", [folder / method for method in METHODS], regions=4, html=page)
        options = [f"--user-data-dir={folder / 'profile'}", f"--window-size={WINDOW}", f"--screenshot={shot}"]
        subprocess.run([*BROWSER, *QUIET.split(), *options, page.as_uri()], check=True, capture_output=True)
        Image.open(shot).save(ROOT / "docs/compare.png", optimize=True)


if __name__ == "__main__":
    main()
