"""The masking report, measured again on independent X-rays."""

import pytest

from tests.support.reports import findings
from tests.support.reports.findings import BICUBIC, CONSTANT, against_rivals
from tests.support.reports.marks import each_model
from tests.support.reports.measuring import MASKINGS, masked_key
from tests.support.reports.printed import implied_masking_share
from tests.support.reports.sample import estimate, pct
from tests.support.reports.xrays import MORE_UPSCALERS
from upscale_audit.blocks.queries import DOMAIN
from upscale_audit.images.models import MODELS, TITLES

claim = pytest.mark.claim
STRANGER = "the rule on another patient"
MINORITY = "recall_non_masking_pct"
SCORES = {"accuracy": ("gain_pct", "accuracy, points"), "MCC": ("mcc", "MCC")}


@claim("masking.domain-share", "independent")
def test_share_of_blocks_in_the_domain(check, xrays):
    assert float(check.printed("domain")) == DOMAIN, "our queries use another bound"
    check.describes()
    originals = xrays.originals(check)
    share = pct(originals["n"] - originals["beyond"], originals["n"])
    printed = 100 * int(check.printed("n_total")) / int(check.printed("n_total_blocks_in_db", of="masking.block-count"))
    margin = check.margin("n_total")
    claimed = f"printed {printed:.3f} ± {margin}"
    check.within("Domain share, %", estimate(share), printed - margin, printed + margin, claimed)


@each_model("masking.correlations", "independent")
def test_table_1(check, xrays, model):
    for sample in xrays.restored(check, model):
        against_rivals(check, findings.table_1, sample, {BICUBIC: sample.bicubic})


@each_model("masking.confusion", "independent")
def test_table_2(check, xrays, model):
    for sample in xrays.restored(check, model):
        against_rivals(check, findings.table_2_rates, sample, {CONSTANT: sample.constant, BICUBIC: sample.bicubic})
        findings.show_scores(check, sample)


@claim("masking.shared-prevalence", "independent")
def test_one_set_of_originals_gives_all_four_class_shares(check, xrays):
    check.describes()
    originals, margin = xrays.originals(check), check.margin("n_total", of="masking.domain-share")
    for model in MODELS:
        share = pct(originals[f"masking.{model}"], originals["n"] - originals["beyond"])
        implied = float(implied_masking_share(check, model).low) * 100
        label, claimed = f"Masking share at {TITLES[model]}'s σ_stat, %", f"implied {implied:.3f} ± {margin}"
        check.within(label, estimate(share), implied - margin, implied + margin, claimed)


@claim("masking.accuracy-floor", "independent")
def test_accuracy_reaches_the_floor(check, xrays):
    check.describes()
    for sample in xrays.each_model(check):
        check.measured("floor", estimate(sample.rate("accuracy_pct")), label=f"{sample.title}: accuracy, %")
        check.note(f"At {sample.title}'s σ_stat, {CONSTANT} scores {sample.confusion.masking_pct:.2f}%.")


@claim("masking.recall-floor", "independent")
def test_masking_recall_reaches_the_floor(check, xrays):
    check.describes()
    for sample in xrays.each_model(check):
        check.measured("floor", estimate(sample.rate("recall_masking_pct")), label=f"{sample.title}: masking recall, %")
    check.note(f"{CONSTANT.capitalize()} scores 100%.")


@claim("masking.minority-recall-range", "independent")
def test_range_of_non_masking_recall(check, xrays):
    check.describes()
    for samples in xrays.by_resize(check, each=True):
        findings.spans_printed_range(check, samples, lambda sample: sample.rate(MINORITY), highest="digital-art")


@claim("masking.minority-recall-depends-on-model", "independent")
def test_two_models_differ_in_non_masking_recall(check, xrays):
    check.describes()
    for samples in xrays.by_resize(check, "digital-art", "standard", each=True):
        if len(samples) < 2:
            check.finding(None, "It takes both models.").waits_for = MORE_UPSCALERS
            continue
        art, standard = samples.values()
        art, standard = art.shared_with(standard), standard.shared_with(art)
        check.positive("Digital-Art minus Standard, points", estimate(art.rate(MINORITY) - standard.rate(MINORITY)))
        plain = art.bicubic.rate(MINORITY) - standard.bicubic.rate(MINORITY)
        check.note(f"At the same two σ_stat, {BICUBIC} alone gives a gap of {plain.value:.0f} points.")


@claim("masking.recall-gap-is-real", "independent")
def test_the_recall_gap_remains_when_sigma_is_exact(check, xrays):
    check.describes()
    for sample in xrays.each_model(check):
        gap, plain = (one.rate("recall_masking_pct") - one.rate(MINORITY) for one in (sample, sample.bicubic))
        check.positive(f"{sample.title}: masking minus non-masking recall, points", estimate(gap))
        check.note(f"At {sample.title}'s σ_stat, {BICUBIC} leaves a gap of {plain.value:.0f} points.")


@claim("masking.threshold-transfers", "independent")
def test_the_published_thresholds_serve_new_xrays(check, xrays):
    for sample in xrays.each_model(check):
        check.positive(f"{sample.title}: MCC", sample.gain("mcc"))
        check.leads(STRANGER, f"{sample.title}: MCC beyond {STRANGER}", sample.lead("mcc"))
        if sample.model != "digital-art":  # We chose our reduction to match its printed rates.
            against_rivals(check, findings.no_worse_than_printed, sample, {CONSTANT: sample.constant})


@claim("masking.beats-a-constant", "independent")
def test_the_rule_beats_a_constant_answer(check, xrays):
    for sample in xrays.each_model(check):
        for score, label in check.readings(SCORES):
            check.positive(f"{sample.title}: gain over {CONSTANT} in {label}", sample.gain(score))
            check.leads(STRANGER, f"{sample.title}: gain beyond {STRANGER} in {label}", sample.lead(score))
        findings.show_scores(check, sample)


@claim("masking.region-holds-the-masking", "independent")
def test_masking_is_commoner_inside_the_region(check, xrays):
    check.describes()
    samples = []
    for sample in xrays.each_model(check):
        region = sample["tp"] + sample["fn"]
        for key in map(masked_key, check.readings(MASKINGS)):
            lead = pct(sample[f"{key}.in_region"], region) - pct(sample[f"{key}.elsewhere"], sample["n"] - region)
            check.positive(f"{sample.title}: masked blocks inside the region minus outside, points", estimate(lead))
        samples.append(sample)
    findings.show_how_much_is_masked(check, samples)
    findings.show_masking(check)
