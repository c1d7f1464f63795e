import doctest
import re
import runpy

import pytest

from upscale_audit.resources import resource

write_docs = runpy.run_path(resource("tools/write_docs.py"))
PAGES = [resource("README.md"), *sorted(resource("docs").glob("*.md"))]


@pytest.fixture(scope="module")
def offline():
    return write_docs["run_suite"]()


def test_the_findings_are_not_stale(offline):
    assert write_docs["update"](offline) == []
    assert not {"error", "reproduced"} & {claim.verdict for claim in offline.claims}
    for verdict, name in re.findall(r"^(\w+) +(\w+\.[\w.-]+)", resource("README.md").read_text(), re.MULTILINE):
        assert (name, verdict) in [(claim.id, claim.verdict) for claim in offline.claims]


@pytest.mark.slow
def test_the_measured_figures_and_our_model_card_are_not_stale(offline, data):
    if not all((data / name).is_dir() for name in ("coco", "kodak-4x/standard", "nih/standard", "nih/digital-art")):
        pytest.skip("Needs the sample data.")
    assert write_docs["update"](offline, write_docs["run_suite"](data), data) == []


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = resource("docs/python.md").read_text().replace("```", "")
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0))
    assert result.attempted > 10 and not result.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
