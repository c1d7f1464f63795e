"""The masking report, measured again on independent X-rays."""

import math

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from tests.support.reports.corpus import score
from tests.support.reports.findings import exactly, region_is_the_masked_part, show_narrowest, show_scores
from tests.support.reports.marks import each_model
from tests.support.reports.masked import MASKINGS, blocks_of
from tests.support.reports.oracle import float_blocks
from tests.support.reports.printed import RATES, implied_masking_share, table_2
from tests.support.reports.transfer import transfer
from tests.support.reports.xrays import bicubic
from upscale_audit.blocks.masking.calibration import RULE
from upscale_audit.blocks.masking.scores import LABELS, Confusion
from upscale_audit.blocks.queries import DOMAIN, TOLERANCE, row
from upscale_audit.claims.sampling import Share
from upscale_audit.images.models import MODELS, TITLES

claim = pytest.mark.claim
CORRELATIONS = {
    "corr_overall": "Correlation overall",
    "corr_masking_region": "Correlation in the masking region",
    "corr_non_masking": "Correlation outside it",
}
MEASURES = {"accuracy": "gain_pct", "MCC": "mcc"}
GAINS = {"gain_pct": "accuracy over a constant answer, points", "mcc": "MCC"}
ANOTHER_PATIENT = "the rule on another patient's X-ray"


def sigma_stat(check, model):
    return float(table_2(check, model, "sigma_stat"))


@claim("masking.domain-share", "independent")
def test_share_of_blocks_in_the_domain(check, xrays):
    assert float(check.printed("domain")) == DOMAIN, "our queries use another bound"
    originals = xrays.originals(check)
    table = originals.per_image()
    printed = 100 * int(check.printed("n_total")) / int(check.printed("n_total_blocks_in_db", of="masking.block-count"))
    margin = check.margin("n_total")
    accepted = printed - margin, printed + margin, f"printed {printed:.3f} ± {margin}"
    check.within("Domain share, %", (Share.of(table["n"] - table["beyond"], table["n"]) * 100).estimate(), *accepted)
    with check.control("a constant answer"):
        check.within("Domain share, %", exactly(100, originals), *accepted)


@claim("masking.sanity-check-zero", "guard")
def test_our_contrast_agrees_with_numpys_sigma(check, xrays):
    assert float(check.printed("tolerance")) == TOLERANCE, "our query uses another tolerance"
    with duckdb.connect() as connection:
        for found, original, _ in xrays.originals(check).columns("comp_contrast_gt"):
            connection.register("blocks", pa.table(found | {"sigma_gt": float_blocks(original).std(axis=1)}))
            answer = row(connection, "masking/sanity")
            for name in ("avg_abs_diff_rescaled", "max_abs_diff_rescaled", "n_meaningfully_different"):
                assert (answer[name] or 0) == float(check.printed(name))


@each_model("masking.correlations", "independent")
def test_table_1(check, xrays, model):
    def measure(corpus):
        table = corpus.per_image(sigma_stat(check, model))
        for name, label in CORRELATIONS.items():
            check.measured(name, table.correlation(name), label=label)

    corpus = xrays.model(check, model)
    measure(corpus)
    with check.control("plain bicubic"):
        measure(bicubic(corpus))


@each_model("masking.confusion", "independent")
def test_table_2(check, xrays, model):
    corpus = xrays.model(check, model)
    table, plain = (each.per_image(sigma_stat(check, model)) for each in (corpus, bicubic(corpus)))

    def measure(estimates):
        for name, estimate in zip(RATES, estimates, strict=True):
            check.measured(name, estimate, label=LABELS[name].capitalize())

    measure(getattr(table, name).estimate() for name in RATES)
    with check.control("always answering “masking”"):
        measure([table.masking_pct.estimate(), exactly(100, corpus), exactly(0, corpus)])
    with check.control("plain bicubic"):
        measure(getattr(plain, name).estimate() for name in RATES)
    show_scores(check, "Beside the accuracy", {TITLES[model]: table.cells, "plain bicubic": plain.cells})


@each_model("masking.confusion", "guard")
def test_the_sums_behind_the_intervals_give_the_published_queries_figures(check, xrays, model):
    corpus, threshold = xrays.model(check, model), sigma_stat(check, model)
    table = corpus.per_image(threshold)
    ours = {name: table.correlation(name).value for name in CORRELATIONS}
    ours |= {name: getattr(table, name).value for name in RATES}
    queried = corpus.row("masking/correlations", sigma_stat=threshold)
    queried |= corpus.row("masking/confusion", sigma_stat=threshold)
    for name, value in ours.items():
        assert math.isnan(value) if queried[name] is None else queried[name] == pytest.approx(value, abs=1e-4)


@claim("masking.shared-prevalence", "independent")
def test_masking_share_at_each_threshold(check, xrays):
    originals, margin = xrays.originals(check), check.margin("n_total", of="masking.domain-share")

    def measure(share_at):
        for model in MODELS:
            implied = float(implied_masking_share(check, model).low) * 100
            label, claimed = f"Masking share at {TITLES[model]}'s σ_stat, %", f"implied {implied:.3f} ± {margin}"
            check.within(label, share_at(sigma_stat(check, model)), implied - margin, implied + margin, claimed)

    measure(lambda threshold: originals.per_image(threshold).masking_pct.estimate())
    with check.control("a constant answer"):
        measure(lambda _: exactly(100, originals))


@claim("masking.recall-gap-is-real", "independent")
def test_the_recall_gap_comes_with_the_reconstruction(check, xrays):
    def measure(corpora):
        for model, corpus in corpora.items():
            table = corpus.per_image(sigma_stat(check, model))
            gap = table.recall_masking_pct - table.recall_non_masking_pct
            check.positive(f"{TITLES[model]}: masking minus non-masking recall, points", gap.estimate())

    corpora = xrays.all_four(check)
    measure(corpora)
    with check.control("the originals, measured in the reconstructions' place"):
        measure(dict.fromkeys(corpora, xrays.originals(check)))


@claim("masking.needs-no-ground-truth", "guard")
def test_the_rule_without_the_filter_on_the_original(check, xrays):
    for model, corpus in xrays.models(check).items():
        threshold = sigma_stat(check, model)
        table = corpus.per_image(threshold)
        every_block = Confusion.from_row(corpus.row("masking/confusion", sigma_stat=threshold, domain=1))
        assert every_block.fp == (table["fp"] + table["beyond_called_masking"]).sum()
        unfiltered = np.array([[every_block.tp, every_block.fn, every_block.fp, every_block.tn]])
        show_scores(check, TITLES[model], {f"σ_gt ≤ {DOMAIN}": table.cells, "every block": unfiltered})


@claim("masking.threshold-transfers", "independent")
def test_our_own_threshold_from_half_the_images_serves_the_others(check, xrays):
    check.note(f"Our calibration: {RULE} The halves then swap, so that every image is scored.")
    for model, corpus in xrays.models(check).items():
        if (found := transfer(corpus)) is None:
            check.observed(False, f"{TITLES[model]}: no threshold beats a constant answer", units=len(corpus.pairs))
            continue
        label = f"{TITLES[model]}: held-out {GAINS['gain_pct']}"
        check.positive(label, score(found.cells, "gain_pct"))
        with check.control(ANOTHER_PATIENT):
            check.positive(label, score(found.cells_for_another_patient, "gain_pct"))

        cells = {f"held-out X-rays, at our {' and '.join(map(str, found.thresholds))}": found.cells}
        if kodak := xrays.photographs(check, model):
            for threshold in (found.thresholds[0], sigma_stat(check, model)):
                cells[f"Kodak photographs reduced 4×, at {threshold}"] = kodak.per_image(threshold).cells
        show_scores(check, TITLES[model], cells)


@claim("masking.beats-a-constant", "independent")
def test_the_rule_beats_a_constant_answer(check, xrays):
    corpora = xrays.all_four(check)
    for measure in check.readings(MEASURES):
        for model, corpus in corpora.items():
            threshold, label = sigma_stat(check, model), f"{TITLES[model]}: {GAINS[measure]}"
            check.positive(label, score(corpus.per_image(threshold).cells, measure))
            with check.control(ANOTHER_PATIENT):
                check.positive(label, score(blocks_of(corpus).cells_for_another_patient(threshold), measure))


@claim("masking.region-holds-the-masking", "independent")
def test_the_masked_blocks_lie_in_the_region(check, xrays):
    corpora, cases = xrays.all_four(check), []
    for masking in check.readings(MASKINGS):
        for model, corpus in corpora.items():
            blocks = blocks_of(corpus)
            masked = blocks.masked(masking)
            region = blocks.sigma_gt <= sigma_stat(check, model)
            region_is_the_masked_part(check, model, blocks, masked, region)
            with check.control("flagging every block"):
                region_is_the_masked_part(check, model, blocks, masked, np.ones_like(region))
            cases.append((masking.name, model, blocks, masked))
    show_narrowest(check, cases)
