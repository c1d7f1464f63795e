"""Remakes docs/audit.png, the top of the audit's page: python -m tools.audit_picture [PAGE]

It needs Chromium. Without a page that --claims-html wrote, it runs the audit first.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
# The page is our own file, and Chromium's sandbox does not start in a container.
BROWSER = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars"]
QUIET = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
WINDOW = "1180,1000"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path, nargs="?")
    page = parser.parse_args().page
    with tempfile.TemporaryDirectory() as folder:
        if page is None:
            page = Path(folder, "audit.html")
            subprocess.run([sys.executable, "-m", "upscale_audit", "verify", f"--claims-html={page}"], check=True)
        shot, profile = Path(folder, "page.png"), Path(folder, "profile")
        options = [f"--user-data-dir={profile}", f"--window-size={WINDOW}", f"--screenshot={shot}"]
        address = page.resolve(strict=True).as_uri()
        subprocess.run([*BROWSER, *QUIET.split(), *options, address], check=True, capture_output=True)
        Image.open(shot).save(ROOT / "docs/audit.png", optimize=True)


if __name__ == "__main__":
    main()
