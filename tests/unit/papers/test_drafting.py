"""What `init` drafts, and what it passes over."""

import re
import tomllib

import pytest

from upscale_audit.claims.rules.arithmetic.findings import work_out
from upscale_audit.claims.rules.schema import Claim, Publication
from upscale_audit.papers.audit.coverage.cover import cover
from upscale_audit.papers.audit.drafting.claims import draft_claims
from upscale_audit.papers.audit.drafting.project import draft_project


@pytest.fixture
def draft(read):
    def draft(text):
        """The claims as a run would load them. Each must be at its place."""
        paper = read("paper.tex" if text.startswith("\\begin") else "paper.md", text)
        claims = "\n\n".join(one.toml() for one in draft_claims(paper, "p"))
        if not claims:
            return []
        publication = Publication.model_validate(tomllib.loads(f'[source]\ntitle = "t"\n{claims}'))
        assert cover(publication, paper, "").missing == []
        return publication.claim

    return draft


@pytest.mark.parametrize(
    "text",
    [
        "The lens resolves 41.5 lines.",
        "The model has 46,899 parameters.",
        "The file is 187 KB.",
        "One frame takes 12 ms.",
        "We enrolled 88 gardeners.",
        "It improves on 4 of the 7 plots.",
        "t(18) = 2.31, p = .033.",
        "With a learning rate of 0.1, it achieves 71.2%.",
        "# Introduction\n\nOur sieve keeps 91.2% of the seed [3].",
        "# References\n\nTable 9 shows that the sieve keeps 91.2%.",
    ],
)
def test_a_result_is_drafted(draft, text):
    assert len(draft(text)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "# References\n\nSieve 2.0: sorting seed with 50x fewer parameters and 0.5 MB.",
        "# Acknowledgements\n\nA grant paid 12.5% of the cost.",
        "© The authors. Journal of Beans, vol. 12, 33.5 euros a copy.",
        "$$ L = 0.5 \\sum_i w_i^2 + 0.1 x_i^2 $$",
        "The learning rate was set to 0.001.",
        "Differences under 0.05 were considered significant.",
        "The trays were kept at 21 °C.",
        "The network has 4 layers of width 64.",
        "The smoother has σ = 1.5 throughout.",
        "It is released under the Apache 2.0 terms.",
        "The error in (2) measures the loss.",
        "Epoch and accuracy 0.2 0.4 0.6 0.8",
        "Table 3: Accuracy over 5 runs.",
        "# Related work\n\nEarlier sieves kept 71.2% [3].",
        "```\nrate = 0.5\n```",
    ],
)
def test_what_states_no_result_is_not(draft, text):
    assert draft(text) == []


@pytest.mark.parametrize(
    ("text", "statement", "printed"),
    [
        ("The logits differ by less than 1e-4.", "The logits differ by < 1e-4.", ["< 1e-4"]),
        ("It is over 90% right.", "It is > 90% right.", ["> 90%"]),
        ("Recall is 90% or more.", "Recall is ≥ 90%.", ["≥ 90%"]),
        ("We enrolled roughly 1,200 patients.", "We enrolled about 1,200 patients.", ["about 1,200"]),
        ("It is roughly 57% right.", "It is roughly 57% right.", ["57%"]),
    ],
)
def test_bounds_and_hedges(draft, text, statement, printed):
    (claim,) = draft(text)
    assert (claim.statement, list(claim.printed.values())) == (statement, printed)


@pytest.mark.parametrize(
    ("text", "counts", "rounded"),
    [
        ("The mean over 20 people was 3.47.", ["a"], []),
        ("It improves on 4 of the 7.", ["a", "b"], []),
        ("The mean was 3.47 (n = 21).", ["b"], []),
        ("It improves by 3 points after about 45 runs.", [], ["a", "b"]),
        ("The score is 71.", [], []),
        (
            "| Plot | n | Time (ms) | Rank |\n|-|-|-|-|\n| A | 10 | 7 | 1 |\n| B | 31 | 9 | 2 |",
            ["*/n"],
            ["*/Time (ms)"],
        ),
    ],
)
def test_the_draft_says_once_which_whole_numbers_are_counts(draft, text, counts, rounded):
    (claim,) = draft(text)
    assert (claim.counts, claim.rounded) == (counts, rounded)


def test_a_doubtful_number_gets_a_comment(read):
    (table,) = draft_claims(read("paper.md", "| Plot | Change |\n|-|-|\n| A | (1.5) |\n| B | 3.0 |"), "p")
    assert "# Check A/Change against the paper: (1.5) may stand for -1.5." in table.toml()


SCORES = r"""\begin{document}Ours reaches 29.14 dB on Harbour.

\begin{table}\caption{PSNR. The best is in bold.}\begin{tabular}{lrrr}
Method & Harbour & Quay & Pier \\ \hline
Plain & 27.10 & 25.30 & 30.02 \\
Smooth & 28.40 & 26.11 & 31.15 \\
Sharpnet & 29.17 & 26.70 & 31.60 \\
Ours & \textbf{29.14} & \textbf{26.95} & \textbf{31.88} \\
\end{tabular}\end{table}\end{document}
"""
PLOTS = (
    "| Plot | Sown | Sprouted |\n|-|-|-|\n| A | 250 | 161 |\n| B | 240 | 198 |\n| C | 9 | 2 |\n| Total | 499 | 361 |"
)


def outcomes(claims):
    by_id = {claim.id: claim for claim in claims}
    return {text: one.holds for claim in claims for text in claim.arithmetic for one in work_out(text, claim, by_id)}


@pytest.mark.parametrize(
    ("text", "expression", "holds"),
    [
        ("Of 240 beans, 198 sprouted (85.2%).", "c == 100 * b / a", False),
        ("Of 240 beans, 198 sprouted (82.5%).", "c == 100 * b / a", True),
        ("The soaked beans were taller, t(18) = 2.31, p = .33.", "c == p_t(b, 18)", False),
        (SCORES, "cell('Ours', 'Harbour') >= max(column('Harbour', but='Ours'))", False),
        (SCORES, "cell('Ours', 'Quay') >= max(column('Quay', but='Ours'))", True),
        (SCORES, "a == cell('Ours', 'Harbour', of='p.table-1')", True),
        (PLOTS, "cell('Total', 'Sown') == sum(column('Sown', but='Total'))", True),
    ],
)
def test_the_checks_that_check_makes_are_drafted(draft, text, expression, holds):
    assert outcomes(draft(text))[expression] is holds


def test_arithmetic_of_ones_own_may_take_the_draft_lines_place_beside_what_was_inferred(read):
    (drafted,) = draft_claims(read("paper.md", "Of 240 beans, 198 sprouted (82.5%)."), "p")
    (keys,) = tomllib.loads(drafted.toml().replace("draft = true", 'arithmetic = ["b < a"]'))["claim"]
    assert Claim.model_validate(keys).arithmetic == ["c == 100 * b / a", "b < a"]


def test_an_ambiguous_figure_refutes_nothing_until_it_is_settled(draft):
    (claim,) = draft("| Plot | Change |\n|-|-|\n| A | (1.5) |\n| B | 3.0 |\n| Net | 1.5 |")
    claim.arithmetic = [total := "cell('Net', 'Change') == sum(column('Change'))"]
    assert outcomes([claim]) == {total: None}
    claim.ambiguous = []
    assert outcomes([claim]) == {total: False}


def test_an_outlier_is_a_comment_and_no_arithmetic(read):
    rows = [f"| Net {name} | {27 + step}.10 | {25 + step}.30 | {30 + step}.02 |" for step, name in enumerate("ABCDEF")]
    text = "\n".join(["| Method | Harbour | Quay | Pier |", "|-|-|-|-|", *rows]).replace("28.30", "2.30")
    (table,) = draft_claims(read("paper.md", text), "p")
    assert not table.inferred and any("2.30" in note for note in table.notes)


def test_a_fresh_draft_under_the_gates_and_on_its_page(write, run, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # for speed
    text = f"Of 240 beans, 198 sprouted (82.5%).\n\nThey grew 3.5 cm.\n\n{PLOTS}"
    ledger = draft_project(write("paper.md", text), tmp_path / "audit").ledger

    def audit(*options, status):
        return run(*options, module="pytest", cwd=tmp_path / "audit", status=status).stdout

    assert "2 consistent, 1 untested (1 draft)" in audit("--fail-on=refuted", "--claims-smt=smt", status=0)
    assert len(list((tmp_path / "audit/smt").iterdir())) == 3

    mended = ledger.read_text("utf-8").replace("| 499 ", "| 490 ").replace("| 361 ", "| 360 ")
    ledger.write_text(f'{mended}misread = {{ "Total/Sown" = "499", "Total/Sprouted" = "361" }}', "utf-8")
    said = audit("--fail-on=uncovered", "--claims-html=a.html", status=1)
    assert "0 uncovered, 0 missing, 2 overruled" in said and "none reads 1 drafted" in said
    page = (tmp_path / "audit/a.html").read_text("utf-8")
    failures = re.search(r'<ul class="failures">(.*?)</ul>', page)[1]
    assert "comes to 499" in failures and "comes to 361" in failures
    assert page.count('<td data-result="conflicting">') == 8 and "the ledger reads 490" in page
    assert "What is untested" in page and "What holds" not in page and "turned into a test" not in page
