"""The guide to an author's own results table, run as it is printed."""

import re
import shlex
import shutil

from PIL import Image

from upscale_audit.resources import resource

GUIDE = resource("docs/adding-a-claim.md").read_text("utf-8").partition("## Your own results table")[2]
KERNELS = {"Bicubic": Image.BICUBIC, "Lanczos": Image.LANCZOS}


def block(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


def test_the_guide_gates_a_results_table(tmp_path, run):
    shutil.copytree(resource("fixtures/images/photographs"), tmp_path / "originals")
    for method, kernel in KERNELS.items():
        (tmp_path / "results" / method).mkdir(parents=True)
        for path in (tmp_path / "originals").iterdir():
            with Image.open(path) as image:
                image.reduce(2).resize(image.size, kernel).save(tmp_path / "results" / method / path.name)
    paper = tmp_path / "paper.md"
    paper.write_text(block("markdown"), "utf-8")
    run(*re.search(r"`upscale-audit (init .*?)`", GUIDE)[1].split())
    (tmp_path / "audit/check_table.py").write_text(block("python"))
    assert len(list(filter(None, block("python").splitlines()))) < 10
    record, gate = (shlex.split(line, comments=True)[1:] for line in block("sh").splitlines())

    assert "reproduced    paper.table-1" in run(*record, module="pytest").stdout
    shutil.copy(tmp_path / "results/Bicubic/camera.png", tmp_path / "results/Lanczos")
    assert "results has changed" in run(*gate, module="pytest", status=1).stdout

    for name in ("originals", "results"):
        shutil.rmtree(tmp_path / name)
    assert "from a record of 2 units" in run(*gate, module="pytest").stdout
    paper.write_text(block("markdown").replace("29.57", "29.75"), "utf-8")
    assert "differs       paper.table-1" in run(*gate, "--ledger-update", module="pytest", status=1).stdout
