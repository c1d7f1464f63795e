"""What `init` drafts, and what it passes over."""

import tomllib

import pytest

from upscale_audit.claims.coverage.cover import cover
from upscale_audit.claims.drafting.claims import draft_claims
from upscale_audit.claims.rules.schema import Publication


@pytest.fixture
def draft(read):
    def draft(text):
        """The claims as a run would load them. Each must be at its place."""
        paper = read("paper.md", text)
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
