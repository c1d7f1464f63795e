"""Both reports against the authors' own databases, digit for digit. These run only with --db."""

import pytest

from tests.support.reports.marks import each_model
from tests.support.reports.originals import NAMED_IMAGE
from tests.support.reports.printed import RATES, table_2
from upscale_audit.imaging.blocks.formulas import C2
from upscale_audit.imaging.blocks.masking import Confusion
from upscale_audit.imaging.images.models import MODELS, TITLES

claim = pytest.mark.claim


def match_each(check, originals, query, *names):
    """Figures that are the same in every model's database."""
    for model, original in originals.supplied(check).items():
        for name in names:
            check.matches(name, original.row(query)[name], label=f"{TITLES[model]}: {name}")


def over_four(check, originals, query, key):
    def value(model, original):
        return original.row(query, sigma_stat=float(table_2(check, model, "sigma_stat")))[key]

    return {model: value(model, original) for model, original in originals.all_four(check).items()}


def match_range(check, values, most_for=None):
    lowest, highest = check.printed("lowest"), check.printed("highest")
    for model, value in values.items():
        inside = value is not None and float(lowest.low) <= value <= float(highest.high)
        check.finding(inside, f"{TITLES[model]}: printed {lowest} to {highest}, found {value}")
    if most_for in values:
        check.matches("highest", values[most_for], label=TITLES[most_for])
    if len(values) == len(MODELS) and None not in values.values():
        check.matches("lowest", min(values.values()))
        check.matches("highest", max(values.values()))


def match_floor(check, values):
    floor = check.printed("floor")
    for model, value in values.items():
        holds = value is not None and value >= float(floor.low)
        check.finding(holds, f"{TITLES[model]}: printed at least {floor}, found {value}")


def worst_tie(check, originals):
    found = originals.model(check, "standard").rows("luminance/worst_ties", top=1)
    return found[0] if found else {}


def compare_means(check, originals):
    digests = {
        model: {row["image_id"]: row["digest"] for row in original.rows("ours/means_digest")}
        for model, original in originals.supplied(check, at_least=2).items()
    }
    originals.all_four(check)
    (first, expected), *others = digests.items()
    for model, found in others:
        unequal = sum(expected.get(name) != found.get(name) for name in expected | found)
        check.finding(unequal == 0, f"{TITLES[model]} and {TITLES[first]} differ in the means of {unequal} images")


@claim("luminance.tie-share", "original")
def test_share_of_ties(check, originals):
    match_range(check, over_four(check, originals, "luminance/ties", "pct_of_blocks"), most_for="swinir")


@claim("luminance.most-ties-differ", "original")
def test_most_ties_differ(check, originals):
    for model, share in over_four(check, originals, "luminance/tie_content", "pct_different_content_ssim_lt_1").items():
        check.finding(share is not None and share > 50, f"{TITLES[model]}: {share}% of ties have an SSIM below 1")


@claim("luminance.ties-mostly-differ", "original")
def test_share_of_ties_that_differ(check, originals):
    values = over_four(check, originals, "luminance/tie_content", "pct_different_content_ssim_lt_1")
    match_range(check, values, most_for="high-fidelity")


@claim("luminance.worst-block", "original")
def test_worst_block(check, originals):
    worst = worst_tie(check, originals)
    image = str(worst.get("image_id")).removesuffix(".png")
    check.finding(image == NAMED_IMAGE, f"image_id: printed {NAMED_IMAGE}, found {image}")
    for name in ("row", "col", "ssim_c_notta", "ssim_s_notta", "ssim"):
        check.matches(name, worst.get(name))


@claim("luminance.worst-block-mean", "original")
def test_worst_blocks_mean(check, originals):
    check.matches("mu_gt", worst_tie(check, originals).get("mu_gt"))


@claim("luminance.lowest-ssim-by-model", "original")
def test_lowest_ssim_among_ties(check, originals):
    for model, lowest in over_four(check, originals, "luminance/tie_content", "min_ssim_different_content").items():
        if model in ("standard", "swinir"):
            check.finding(lowest is not None and lowest < 0, f"{TITLES[model]}: printed below 0, found {lowest}")
        else:
            floor = check.printed(f"floor_{model.replace('-', '_')}")
            holds = lowest is not None and lowest >= floor.low
            check.finding(holds, f"{TITLES[model]}: printed at least {floor}, found {lowest}")


@claim("luminance.distinct-means", "original")
def test_distinct_means(check, originals):
    match_each(check, originals, "luminance/distinct_means", "n_distinct_mu_gt_values")


@claim("luminance.blocks-per-mean", "original")
def test_blocks_per_mean(check, originals):
    match_each(check, originals, "luminance/distinct_means", "n_total_blocks", "avg_blocks_per_distinct_value")
    # The σ figure is quoted from a report whose query we have not seen, so a mismatch may be our query's fault.
    printed = check.printed("avg_blocks_per_distinct_sigma")
    for model, original in originals.supplied(check).items():
        found = original.row("luminance/distinct_sigmas")["avg_blocks_per_distinct_sigma"]
        check.finding(
            found == float(printed) or None, f"{TITLES[model]}, blocks per σ: printed {printed}, found {found}"
        )


@claim("luminance.commonest-means", "original")
def test_commonest_means(check, originals):
    for model, original in originals.supplied(check).items():
        levels = [row["grey_level"] for row in original.rows("luminance/commonest_means")]
        # The report says neither how many nor how dark, so our ten cannot refute it.
        dark = bool(levels) and all(level.is_integer() and level <= 25 for level in levels)
        check.finding(dark or None, f"{TITLES[model]}: the ten commonest means are the grey levels {levels}")


@claim("luminance.means-same-for-every-model", "original")
def test_means_are_the_same_in_every_database(check, originals):
    compare_means(check, originals)


@claim("luminance.joint-identity-counts", "original")
def test_counts_of_blocks_with_an_ssim_of_one(check, originals):
    found = {model: one.row("luminance/joint_identity") for model, one in originals.all_four(check).items()}
    for model, counts in found.items():
        forward, backward = counts["n_product_eq_1_but_not_all_three"], counts["n_all_three_but_product_not_1"]
        if model == "swinir":
            check.matches("exceptions", forward, label="SwinIR's exceptions")
        else:
            check.finding(
                forward + backward == 0, f"{TITLES[model]}: printed no exceptions, found {forward + backward}"
            )
    if len(found) == len(MODELS):
        check.matches("n_product_eq_1", sum(counts["n_product_eq_1"] for counts in found.values()))


@claim("luminance.swinir-exception-share", "original", expect="fails")
def test_share_of_exceptions(check, originals):
    counts = originals.model(check, "swinir").row("luminance/joint_identity")
    ones = counts["n_product_eq_1"]
    check.matches("share", 100 * counts["n_product_eq_1_but_not_all_three"] / ones if ones else None)


@claim("luminance.exceptions-are-one-step", "original")
def test_every_exception_is_one_step_each_way(check, originals):
    for model, original in originals.all_four(check).items():
        exceptions = original.row("luminance/joint_identity")["n_product_eq_1_but_not_all_three"]
        steps, above = original.row("luminance/exceptions").values()
        check.finding(steps == exceptions, f"{TITLES[model]}: {steps:,} of {exceptions:,} are one step each way")
        check.finding(above <= 2**-52, f"{TITLES[model]}: the largest term exceeds 1 by {above}")


@claim("masking.block-count", "original")
def test_block_count(check, originals):
    match_each(check, originals, "masking/block_count", "n_total_blocks_in_db")
    domains = over_four(check, originals, "masking/sanity", "n_total")
    if len(domains) == len(MODELS):
        check.matches("millions", sum(domains.values()) / 10**6)


@claim("masking.domain-share", "original")
def test_domain(check, originals):
    match_each(check, originals, "masking/sanity", "n_total")


@claim("masking.sanity-check-zero", "original")
def test_sanity_check(check, originals):
    for name in ("avg_abs_diff_rescaled", "max_abs_diff_rescaled", "n_meaningfully_different"):
        printed = check.printed(name)  # rounded to 8 places, so 0.0 need not be exactly 0
        for model, original in originals.supplied(check).items():
            found = original.row("masking/sanity")[name]
            check.finding(found == float(printed), f"{TITLES[model]}: {name}: printed {printed}, found {found}")
    originals.all_four(check)


@each_model("masking.correlations", "original")
def test_table_1(check, originals, model):
    threshold = float(table_2(check, model, "sigma_stat"))
    for name, found in originals.model(check, model).row("masking/correlations", sigma_stat=threshold).items():
        check.matches(name, found)


@each_model("masking.confusion", "original")
def test_table_2(check, originals, model):
    found = originals.model(check, model).row("masking/confusion", sigma_stat=float(check.printed("sigma_stat")))
    for name in RATES:
        check.matches(name, found[name])


@claim("masking.accuracy-floor", "original")
def test_accuracy_floor(check, originals):
    match_floor(check, over_four(check, originals, "masking/confusion", "accuracy_pct"))


@claim("masking.recall-floor", "original")
def test_recall_floor(check, originals):
    match_floor(check, over_four(check, originals, "masking/confusion", "recall_masking_pct"))


@claim("masking.minority-recall-range", "original")
def test_range_of_non_masking_recall(check, originals):
    match_range(check, over_four(check, originals, "masking/confusion", "recall_non_masking_pct"))


@claim("masking.shared-prevalence", "original")
def test_the_databases_hold_the_same_originals(check, originals):
    compare_means(check, originals)


@claim("masking.beats-a-constant", "original")
def test_gain_over_a_constant_answer(check, originals):
    for model, original in originals.all_four(check).items():
        threshold = float(table_2(check, model, "sigma_stat"))
        filtered = Confusion.from_row(original.row("masking/confusion", sigma_stat=threshold))
        every_block = Confusion.from_row(original.row("masking/confusion", sigma_stat=threshold, domain=1))
        gains = f"{every_block.gain_pct:.4f} points over all blocks, and {filtered.gain_pct:.4f} filtered"
        with check.about(TITLES[model]):
            check.finding(every_block.gain_pct > 0, f"{TITLES[model]}: a gain of {gains}")


@claim("masking.reconstruction-sigma-is-exact", "original")
def test_the_reconstructions_contrast_gives_the_stored_contrast_term(check, originals):
    for model, original in originals.all_four(check).items():
        gap = original.row("ours/contrast_gap", c2=float(C2))["max_contrast_gap"]
        # The constant is our guess, so a gap may be our fault.
        check.finding(gap < 1e-9 or None, f"{TITLES[model]}: C from this column is off by at most {gap:.1e}")
