"""The real commands, as docs/any-paper.md and docs/ledger.md give them."""

import json
import re
import shlex
import shutil

import pytest

from upscale_audit.resources import resource

GUIDE = "".join(resource(page).read_text("utf-8") for page in ("docs/any-paper.md", "docs/ledger.md"))


@pytest.fixture
def pytest_in(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # for speed
    return lambda *options, status=0: run(*options, module="pytest", cwd=tmp_path / "audit", status=status).stdout


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def test_the_guide_goes_from_a_paper_to_a_refuted_figure(run, pytest_in, tmp_path):
    shutil.copytree(resource("examples/seed-trial"), tmp_path / "examples/seed-trial")
    check, init = map(shlex.split, re.findall(r"^upscale-audit ((?:check|init) examples.*)", GUIDE, re.MULTILINE))
    assert run(*check, status=1).stdout == re.search(r"```text\n(.*?)```", GUIDE, re.DOTALL)[1]
    run(*init)
    failed = pytest_in("-p", "syrupy", status=1)
    assert "2 claims: 1 refuted, 1 consistent" in failed

    ledger = tmp_path / "audit/claims/paper.toml"
    drafted, pin, excuse = re.findall(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[:3]
    edit(ledger, drafted, f"{drafted}{pin}\n{excuse}")
    done = pytest_in("--fail-on=uncovered", "--claims-html=audit.html")
    assert "2 claims: 1 refuted, 1 consistent" in done and "1 excused, 0 uncovered, 0 missing" in done
    page = (tmp_path / "audit/audit.html").read_text("utf-8")
    assert re.search(r'<a class="claimed refuted" href="#paper.s1"[^>]*>85.2%</a>', page)


def test_drift_and_the_gates(pytest_in, tmp_path):
    folder = tmp_path / "audit"
    shutil.copytree(resource("examples/coin-paper"), folder, ignore=shutil.ignore_patterns("test_*"))
    ledger, paper = folder / "claims/coin.toml", folder / "paper.md"
    edit(ledger, "[[claim]]", "[[claim]]\ndraft = true")
    edit(ledger, 'share = "56.9" }', 'share = "56.9" }\narithmetic = ["share == 100 * heads / tosses"]')
    assert "(3 drafts)" in pytest_in("--fail-on=refuted", "--baseline=baseline.json", "--baseline-update")
    assert "none reads 2 drafted figures" in pytest_in("--fail-on=uncovered", status=1)

    revised = shutil.copy(paper, tmp_path / "revised.md")
    edit(revised, "56.9%.", "59.6%, says `<script>`, in 12 rooms.")
    output = pytest_in(f"--claims-source=coin={revised}", "--claims-json=a.json", "--claims-html=a.html", status=1)
    assert "the ledger has 56.9, but the paper has 59.6%" in output
    (coverage,) = json.loads((folder / "a.json").read_text("utf-8"))["coverage"]
    assert [len(coverage[key]) for key in ("claimed", "excused", "uncovered", "missing")] == [4, 3, 2, 1]
    page = (folder / "a.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page and str(tmp_path) not in page + json.dumps(coverage)
    assert re.search(r'<mark class="uncovered"[^>]*>12</mark>', page) and "(the ledger has 56.9)" in page

    edit(ledger, 'at = "50-cent"', 'at = "carpet"')
    output = pytest_in("--fail-on=uncovered", "--baseline=baseline.json", status=1)
    assert "no claim or excuse covers 1 of" in output and "+   excuses: every number at carpet" in output

    edit(ledger, 'file = "../paper.md"', "")
    edit(ledger, 'draft = true\nid = "coin.tails-share"', 'id = "coin.tails-share"')
    output = pytest_in("--fail-on=uncovered", status=1)
    assert "it was given no paper" in output and "coin.tails-share: has no test" in output
    pytest_in("--claims-source=con=paper.md", status=2)
