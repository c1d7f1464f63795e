import doctest
import re
import runpy

import pytest

from upscale_audit.resources import resource

PAGES = [resource("README.md"), resource("CHANGELOG.md"), *sorted(resource("docs").glob("*.md"))]
PYTHON_PAGES = ["compare.md", "your-images.md", "detecting.md"]  # Each continues the examples before it.


@pytest.mark.slow
def test_the_findings_and_our_model_card_are_not_stale():
    write_docs = runpy.run_path(resource("tools/write_docs.py"))
    assert write_docs["update"](write_docs["run_suite"](), write=False) == []


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = [resource(f"docs/{name}").read_text("utf-8") for name in PYTHON_PAGES]
    examples = doctest.DocTestParser().get_doctest("".join(pages).replace("```", ""), {}, "From Python", None, 0)
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted > 10 and not result.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
