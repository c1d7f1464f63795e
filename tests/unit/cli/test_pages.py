"""The HTML pages, in headless Chromium."""

import json
import os
import re
import shutil
import subprocess

import pytest

from upscale_audit import build
from upscale_audit.resources import resource

# The pages forbid scripts, so this one looks at them from outside, through a frame of the given width.
PROBE = """<iframe src="page.html" width="{width}" height="800"></iframe><pre></pre><script>
onload = () => {{
  const frame = frames[0], page = frame.document, all = (query) => [...page.querySelectorAll(query)];
  const shown = () => all("article").filter((one) => one.offsetHeight).map((one) => one.dataset.verdict);
  const found = {{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    requests: frame.performance.getEntriesByType("resource").length,
    outside: all("[src]:not([src^='data:']), link:not([href^='data:']), script").length,
    pictures: all("img").filter((one) => one.naturalWidth).length + all("svg").length,
    marks: all(".track svg > *").filter((one) => one.getBoundingClientRect().width > 5).length,
    before: shown(),
    still: page.getAnimations().length,
  }};
  page.querySelector("#flicker")?.click();
  found.flickering = page.getAnimations().length;
  page.querySelector("#only-refuted")?.click();
  document.querySelector("pre").textContent = JSON.stringify({{ ...found, after: shown() }});
}};
</script>"""
QUIET = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


@pytest.fixture
def look(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Needs Chromium.")

    def look(width):
        (tmp_path / "probe.html").write_text(PROBE.format(width=width))
        command = [chromium, "--headless", "--disable-gpu", *QUIET.split(), f"--user-data-dir={tmp_path / str(width)}"]
        command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command += ["--allow-file-access-from-files", "--dump-dom", (tmp_path / "probe.html").as_uri()]
        found = json.loads(
            re.search("<pre>(.*?)</pre>", subprocess.run(command, capture_output=True, text=True).stdout)[1]
        )
        assert (found["overflow"], found["requests"], found["outside"]) == (0, 0, 0)
        return found

    return look


def test_the_audit_fits_filters_and_draws_its_counterexample(run, look):
    run("verify", "luminance.terms-*", "card.chance-levels", "--claims-html", "page.html")
    for width in (1280, 360):
        found = look(width)
        assert (found["before"], found["after"]) == (["refuted", "proved", "consistent"], ["refuted"])
        assert found["pictures"] == 2


def test_the_plots_of_a_strangers_paper_fit(run, look, tmp_path):
    copy = shutil.copytree(resource("examples/coin-paper"), tmp_path / "copy")
    run(f"--claims-html={tmp_path / 'page.html'}", module="pytest", cwd=copy)
    for width in (1280, 320):
        assert look(width)["marks"] >= 2


def test_the_block_report_fits_and_shows_its_plot(run, look, tmp_path, folders):
    build(*folders, tmp_path / "a.duckdb")
    run("report", "a.duckdb", "--html", "page.html", "--images", *folders)
    assert look(360)["pictures"] >= 1 + 2 * (4 + 10)


def test_the_comparison_fits_and_flickers(run, look, folders):
    run("compare", *folders, "--name", "w" * 120, "--regions", 2, "--html", "page.html")
    found = look(360)
    assert found["pictures"] == 4 * (1 + 2 * 3) and found["still"] == 0 and found["flickering"] >= 2
