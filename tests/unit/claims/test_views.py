"""What the terminal, the page, the Markdown and JUnit tell of an audit."""

import base64
import io
import json
import math
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.audit import assemble
from upscale_audit.claims.rules.judging import judge
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.rules.schema import Claim, Publication, Source
from upscale_audit.claims.sampling import Estimate
from upscale_audit.claims.views.page import render_page
from upscale_audit.claims.views.plots import PlotAxis, claim_plots

HOSTILE = '"><script>'


def audit(test, margin="2"):
    entry = Claim(id="c", section="1", statement="x", printed={"share": "50"}, margins={"share": margin})
    source = Source(title="t", conclusion="It works.", rests_on=["c"])
    ledger = Ledger({"c": entry}, {"c": Publication(source=source, claim=[entry])}, [], {})
    result = CheckResult(test="t", claim="c", evidence="independent")
    test(Check(ledger, result))
    judgement = judge(result)
    result.outcome, result.reason = judgement.outcome, judgement.reason
    return assemble(ledger, ["c"], [result], command="", packages=[], uncounted=False)


def plots(test, **keys):
    return claim_plots(audit(test, **keys).claims[0])


def near(value, reach=1.0):
    return Estimate(value, value - reach, value + reach, 100, (value - reach / 2, value + reach / 2))


def with_control(value):
    def test(check):
        check.measured("share", near(51))
        with check.control("a rival"):
            check.measured("share", near(value))

    return test


def test_a_figure_is_drawn_to_scale_with_its_margin_interval_and_control():
    (plot,) = plots(with_control(45))
    (own,), (control,) = (row.marks for row in plot.rows)

    def value_at(place):  # as a reader would, from the ticks
        (left, low), *_, (right, high) = plot.ticks
        return float(low) + (place - left) / (right - left) * (float(high) - float(low))

    places = [*plot.band, plot.target, own.at, *own.wide, *own.narrow, control.at]
    assert [value_at(place) for place in places] == pytest.approx([48, 52, 50, 51, 50, 52, 50.5, 51.5, 45], abs=0.01)
    assert [(row.name, row.value, row.result) for row in plot.rows] == [
        ("measured", "51.0", "inside"),
        ("control: a rival", "45.0", "outside"),
    ]


@pytest.mark.parametrize(("value", "edge"), [(-400, 0), (900, 100)])
def test_a_far_control_points_off_the_scale_and_squashes_nothing(value, edge):
    (plot,) = plots(with_control(value))
    assert plot.band[1] - plot.band[0] > 50 and plot.rows[1].marks[0].at == edge
    assert plot.rows[1].value == f"{value}.0" and "off the scale" in render_page(audit(with_control(value)))


def test_a_one_sided_margin_runs_to_the_edge():
    (below,), (above,) = (plots(with_control(45), margin=f"2 {side}") for side in ("below", "above"))
    assert 0 < below.band[0] < below.target < below.band[1] == 100
    assert 0 == above.band[0] < above.target < above.band[1] < 100


def test_directions_are_drawn_against_zero_and_never_share_an_axis():
    def test(check):
        check.positive("Points", near(3))
        check.positive("Seconds", near(-3000))

    failing, holding = plots(test)
    assert (failing.title, failing.rows[0].result, holding.rows[0].result) == ("Seconds", "below 0", "above 0")
    assert failing.rows[0].marks[0].at < failing.target == failing.band[0] and failing.band[1] == 100


def test_what_is_undefined_is_said_and_not_drawn():
    def test(check):
        check.positive("None", Estimate(math.nan, math.nan, math.nan, 100))
        check.positive("Zero", Estimate(0, math.nan, math.nan, 100))

    undefined, bare = (plot.rows[0] for plot in plots(test))
    assert (undefined.value, undefined.marks) == ("undefined", [])
    assert (bare.result, bare.marks[0].at, bare.marks[0].wide) == ("no interval", 50, None)
    assert not re.search(r"\b(nan|None%|inf)\b", render_page(audit(test)))


def test_each_subject_has_a_plot_and_a_reading_that_disagrees_has_a_row():
    def test(check):
        for value in check.readings({"a": 50, "b": 49, "c": 51, "d": 60}):
            for subject, shift in (("A", 0), ("B", 0.2)):
                with check.about(subject):
                    check.measured("share", near(value + shift))
                    with check.control("a rival"):
                        check.measured("share", near(44 + shift))

    first, second = plots(test)
    assert (first.title, second.title, second.rows[-1].value) == ("A: share", "B: share", "44.2")
    assert [(row.name, row.value, row.result) for row in first.rows] == [
        ("measured", "50.0", "inside"),
        ("2 other readings", "49.0 to 51.0", "inside"),
        ("other reading: d", "60.0", "outside"),
        ("control: a rival", "44.0", "outside"),
    ]


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.integers(-12, 12))
def test_a_tick_lies_where_its_label_says(low, width, power):
    axis = PlotAxis(low * 10.0**power, (low + width) * 10.0**power)
    assert 2 <= len(axis.ticks) <= 6
    for place, label in axis.ticks:
        assert place == pytest.approx(axis.place(float(label.replace(",", ""))), abs=0.05) and 0 < place < 100


def test_users_text_stays_text_in_the_drawings():
    png = io.BytesIO()
    Image.new("L", (4, 4)).save(png, "png")

    def test(check):
        check.picture(HOSTILE, png.getvalue())
        for _ in check.readings({"plain": 0, HOSTILE: 1}):
            with check.about(HOSTILE):
                check.within(HOSTILE, near(9), 0, 1, HOSTILE)
                with check.control(HOSTILE):
                    check.within("other", near(7), 0, 1, HOSTILE)
        check.refute(counterexample="", assuming="", repaired="", conclusion="", grids={HOSTILE: [[0, 255]]})

    page = render_page(audit(test))
    assert "<script" not in page and "&lt;script&gt;" in page
    assert base64.b64decode(re.search('<img src="data:image/png;base64,(.*?)"', page)[1]) == png.getvalue()


LEDGER = """
[source]
title = "A paper"
conclusion = "Both models work."
rests_on = ["p.first", "p.each"]
""" + "".join(
    f'[[claim]]\nid = "p.{name}"\nsection = "1"\nstatement = "The {name}."\n' for name in ("first", "each", "same")
)
TESTS = """
import pytest, z3
from upscale_audit.claims.proofs import prove
from upscale_audit.claims.sampling import Share

def lead(check):
    rows = check.recorded("scores", [str(unit) for unit in range(40)], lambda unit: {"lead": 1 + int(unit) % 3})
    check.positive("Lead", Share.of(rows["lead"], [4] * 40).estimate())

@pytest.mark.claim("p.first", "independent")
def test_first(check):
    lead(check)

@pytest.mark.claim("p.each", "independent")
def test_each(check):
    with check.about("Small"):
        lead(check)
    check.unmeasured("Large", waits_for="a GPU")

@pytest.mark.claim("p.same", "proof", expect="holds")
def test_same(check):
    x = z3.Real("x")
    prove(check, "x > 0", given=[x > 0], then=x > 0)
"""


@pytest.fixture
def paper(tmp_path, run, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("COLUMNS", "80")
    (tmp_path / "claims").mkdir()
    (tmp_path / "claims/p.toml").write_text(LEDGER)
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["upscale_audit.claims.plugin"]')
    (tmp_path / "test_p.py").write_text(TESTS)
    return lambda *options: run(*options, module="pytest").stdout


def test_every_output_tells_of_records_subjects_and_definitions(paper, tmp_path):
    assert "from a record" not in paper()
    paper("--record")
    files = ["--claims-html=html", "--claims-markdown=markdown", "--junitxml=junit", "--claims-json=json"]
    terminal = paper("--spot-check=5", *files)
    seed = json.loads((tmp_path / "json").read_text())["claims"][0]["checks"][0]["records"][0]["spot_check"]["seed"]
    for output in (terminal, *((tmp_path / name).read_text() for name in ("html", "markdown", "junit"))):
        said = " ".join(re.sub(r"</?span[^>]*>|:(?= holds| not measured)", "", output).split())
        assert said.count("from a record of 40 units") >= 2 and "1 proved (1 true by definition)" in said
        assert [said.count(part) for part in (f"seed {seed}", "40 available", "95% of the time")] == [1, 1, 1]
        assert "Small holds" in said and "Large not measured" in said and "a GPU" in said
    properties = {one.get("name"): one.get("value") for one in ElementTree.parse(tmp_path / "junit").iter("property")}
    assert (properties["p.each"], properties["p.each:waits_for"]) == ("inconclusive", "a GPU")
    assert terminal.partition("= conclusions =")[2].splitlines()[1:-1] == [
        "A paper: Both models work.",
        "  The conclusion is open: nothing contradicts it, but some claims that it",
        "    depends on are undecided.",
        "  Small: survives; Large: open.",
        "1 open claim waits for:",
        "   1  a GPU",
    ]


def test_a_run_that_leaves_out_a_premise_does_not_call_the_conclusion_open(paper):
    said = " ".join(paper("--claim=p.first").split())
    assert "The conclusion is not judged: this run left out 1 of the claims that it depends on." in said


READINGS = """
@pytest.mark.claim("p.each", "independent")
def test_readings(check):
    check.note("On a rebuild.")
    for name in check.readings({"first": "declared", "second": "other"}):
        check.finding(False, f"The {name} part fails.")
        check.finding(True, "Another part holds.")
    with check.control("a rival"):
        check.finding(False, "The rival fails.")
"""


def test_a_plain_run_shows_only_what_decides_and_how_to_see_the_rest(paper, tmp_path):
    (tmp_path / "test_p.py").write_text(TESTS + READINGS)
    brief = paper()
    rest = ["The other part fails.", "Another part holds.", "The rival fails."]
    assert "The declared part fails." in brief and "On a rebuild." in brief
    assert not any(finding in brief for finding in rest)
    assert "select a claim: pytest --claim p.each" in brief
    for option in ("-v", "--claim=p.each"):
        whole = paper(option)
        assert all(finding in whole for finding in rest) and "select a claim" not in whole
