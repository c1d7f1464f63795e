"""The masking report, measured again on independent X-rays."""

import pytest

from tests.support.reports import findings
from tests.support.reports.findings import BICUBIC, CONSTANT, against_rivals
from tests.support.reports.fresh import COMMON_THRESHOLDS, each_model_split, split
from tests.support.reports.marks import each_model
from tests.support.reports.measuring import MASKINGS, masked_key
from tests.support.reports.printed import implied_masking_share
from tests.support.reports.sample import estimate, pct
from upscale_audit.imaging.blocks.queries import DOMAIN
from upscale_audit.imaging.images.models import MODELS, TITLES

claim = pytest.mark.claim
CONTROL = "the rule on another X-ray's reconstruction"
MINORITY = "recall_non_masking_pct"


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
    blocks = int(check.printed("n_total_blocks_in_db", of="masking.block-count"))
    not_black = int(check.printed("n_total_blocks", of="luminance.blocks-per-mean"))
    theirs, ours = 100 * (1 - not_black / blocks), pct(originals["black"], originals["n"]).value
    check.note(f"The share of black blocks is not judged. It is {theirs:.2f}% in the reports, and {ours:.2f}% here.")


@claim("masking.accuracy-floor", "independent")
def test_accuracy_reaches_the_floor(check, xrays):
    check.describes()
    for sample in xrays.each_model(check):
        findings.reaches_floor(check, sample, "accuracy_pct")
        constant = sample.confusion.masking_pct
        check.note(f"At {sample.title}'s σ_stat, {CONSTANT} scores {constant:.2f}% on the filtered blocks.")


@claim("masking.recall-floor", "independent")
def test_masking_recall_reaches_the_floor(check, xrays):
    check.describes()
    for sample in xrays.each_model(check):
        findings.reaches_floor(check, sample, "recall_masking_pct")
    check.note(f"{CONSTANT.capitalize()} scores 100%.")


@claim("masking.minority-recall-range", "independent")
def test_range_of_non_masking_recall(check, xrays):
    check.describes()
    for samples in xrays.by_resize(check, each=True):
        findings.spans_printed_range(check, samples, lambda sample: sample.rate(MINORITY), highest="digital-art")


def recall_gap(art, standard):
    """Digital-Art's non-masking recall minus Standard's, on the X-rays that both have."""
    return estimate(art.shared_with(standard).rate(MINORITY) - standard.shared_with(art).rate(MINORITY))


@claim("masking.minority-recall-depends-on-model", "independent")
def test_two_models_differ_in_non_masking_recall(check, xrays):
    check.describes()
    label = "Digital-Art minus Standard"
    for samples in xrays.by_resize(check, "digital-art", "standard", each=True):
        splits = [split(check, xrays, sample) for sample in samples.values()]
        if len(splits) < 2 or None in splits:  # The missing model is already reported.
            continue
        art, standard = splits
        for threshold in check.readings(COMMON_THRESHOLDS):
            check.positive(f"{label}, points", recall_gap(art.fresh.at(threshold), standard.fresh.at(threshold)))
            if art.retained.units:
                with check.beside():
                    earlier = recall_gap(art.retained.at(threshold), standard.retained.at(threshold))
                    check.positive(f"{label} on the earlier sample, points", earlier)
        with check.beside():
            check.positive(f"{label}, each at its own σ_stat, points", recall_gap(art.fresh, standard.fresh))


@claim("masking.recall-gap-is-real", "independent")
def test_the_recall_gap_remains_when_sigma_is_exact(check, xrays):
    check.describes()
    for sample in xrays.each_model(check):
        gap, plain = (one.rate("recall_masking_pct") - one.rate(MINORITY) for one in (sample, sample.bicubic))
        check.positive(f"{sample.title}: masking minus non-masking recall, points", estimate(gap))
        check.note(f"At {sample.title}'s σ_stat, {BICUBIC} leaves a gap of {plain.value:.0f} points.")


@claim("masking.threshold-transfers", "independent")
def test_the_published_thresholds_serve_new_xrays(check, xrays):
    for parts in each_model_split(check, xrays):
        fresh, title = parts.fresh, parts.fresh.title
        check.positive(f"{title}: MCC", fresh.gain("mcc"))
        check.leads(CONTROL, f"{title}: MCC minus the control's", fresh.lead_over(fresh.control, "mcc"))
        judges_rates = fresh.model != "digital-art"  # We chose our reduction to match its printed rates.
        if judges_rates:
            against_rivals(check, findings.no_worse_than_printed, fresh, {CONTROL: fresh.control})
        if not parts.retained.units:
            continue
        with check.beside():
            check.positive(f"{title}: MCC on the earlier sample", parts.earlier.gain("mcc"))
            lead = parts.retained.lead_over(parts.retained.control, "mcc")
            check.positive(f"{title}: MCC minus the control's on the earlier sample", lead)
            if judges_rates:
                findings.no_worse_than_printed(check, parts.earlier, " on the earlier sample")


@claim("masking.beats-a-constant", "independent")
def test_the_rule_beats_a_constant_answer(check, xrays):
    for parts in each_model_split(check, xrays):
        fresh, title = parts.fresh, parts.fresh.title
        gain = fresh.unfiltered.gain("gain_pct")
        check.positive(f"{title}: gain over all blocks, points", gain, aside=errors_saved(fresh))
        lead = fresh.unfiltered.lead_over(fresh.control.unfiltered, "gain_pct")
        check.leads(CONTROL, f"{title}: gain minus the control's, points", lead)
        with check.beside():
            check.positive(f"{title}: filtered gain, points", fresh.gain("gain_pct"))
            check.positive(f"{title}: MCC over all blocks", fresh.unfiltered.gain("mcc"))
            if (earlier := parts.earlier).units:
                label = f"{title}: gain over all blocks on the earlier sample, points"
                check.positive(label, earlier.unfiltered.gain("gain_pct"), aside=errors_saved(earlier))
                check.positive(f"{title}: filtered gain on the earlier sample, points", earlier.gain("gain_pct"))
    check.note(f"A gain is the rule's accuracy minus that of {CONSTANT}. The filter keeps blocks with σ_gt ≤ {DOMAIN}.")


def errors_saved(sample):
    scores = sample.unfiltered.confusion
    return f"errors {100 - scores.accuracy_pct:.2f}%, against {100 - scores.constant_accuracy_pct:.2f}%"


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
