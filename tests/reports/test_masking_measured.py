"""DOI 1.20.1, measured again on independent X-rays."""

import math

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from upscale_audit import calibrate
from upscale_audit.blocks.queries import DOMAIN, TOLERANCE, row
from upscale_audit.claims.sampling import Share
from upscale_audit.evidence.corpus import PerImage
from upscale_audit.evidence.marks import each_model
from upscale_audit.evidence.oracle import float_blocks
from upscale_audit.evidence.printed import RATES, implied_masking_share, table_2
from upscale_audit.masking.calibration import RULE
from upscale_audit.masking.scores import LABELS, Confusion
from upscale_audit.models import MODELS, TITLES

claim = pytest.mark.claim
CORRELATIONS = ("corr_overall", "corr_masking_region", "corr_non_masking")
BESIDE = ("constant_accuracy_pct", "balanced_accuracy_pct", "mcc")


def sigma_stat(check, model):
    return float(table_2(check, model, "sigma_stat"))


def same(queried, estimate):
    """The published query and the per-image sums behind the interval must give one figure."""
    return math.isnan(estimate.value) if queried is None else queried == pytest.approx(estimate.value, abs=1e-4)


def show_scores(check, title, confusions):
    check.table(
        title, ["", *LABELS.values()], [[name, *matrix.scores().values()] for name, matrix in confusions.items()]
    )


def total(table):
    return Confusion(*table.cells.sum(axis=0))


@claim("masking.domain-share", "independent")
def test_share_of_blocks_in_the_domain(check, xrays):
    assert float(check.printed("domain")) == DOMAIN, "our queries use another bound"
    table = xrays.originals(check).per_image()
    printed = 100 * int(check.printed("n_total")) / int(check.printed("n_total_blocks_in_db", of="masking.block-count"))
    share, margin = Share.of(table["n"] - table["beyond"], table["n"]) * 100, check.margin("n_total")
    check.within(
        "Domain share, %", share.estimate(), printed - margin, printed + margin, f"printed {printed:.3f} ± {margin}"
    )


@claim("masking.sanity-check-zero", "independent")
def test_contrast_and_sigma_agree_when_computed_apart(check, xrays):
    assert float(check.printed("tolerance")) == TOLERANCE, "our query uses another tolerance"
    corpus, answers = xrays.originals(check), []
    with duckdb.connect() as connection:
        for found, x, _ in corpus.columns("comp_contrast_gt"):
            connection.register("blocks", pa.table(found | {"sigma_gt": float_blocks(x).std(axis=1)}))
            answers.append(row(connection, "masking/sanity"))
    for name in ("avg_abs_diff_rescaled", "max_abs_diff_rescaled", "n_meaningfully_different"):
        worst, printed = max(answer[name] or 0 for answer in answers), check.printed(name)
        check.observed(worst == float(printed), f"{name}: printed {printed}, at worst {worst}", units=len(answers))
    check.note("σ comes from NumPy on [0, 1], and the contrast from our integer sums, so the two share no code.")


@each_model("masking.correlations", "independent")
def test_table_1(check, xrays, model):
    corpus, threshold = xrays.model(check, model), sigma_stat(check, model)
    queried = corpus.row("masking/correlations", sigma_stat=threshold)
    for name in CORRELATIONS:
        estimate = corpus.per_image(threshold).correlation(name)
        assert same(queried[name], estimate)
        check.measured(name, estimate)


@each_model("masking.confusion", "independent")
def test_table_2(check, xrays, model):
    corpus, threshold = xrays.model(check, model), sigma_stat(check, model)
    table, queried = corpus.per_image(threshold), corpus.row("masking/confusion", sigma_stat=threshold)
    for name in RATES:
        assert same(queried[name], table.score(name))
        check.measured(name, table.score(name))
    check.table(
        "Beside the accuracy", [LABELS[name] for name in BESIDE], [[table.score(name).show() for name in BESIDE]]
    )


@claim("masking.shared-prevalence", "independent")
def test_masking_share_at_each_threshold(check, xrays):
    corpus, margin = xrays.originals(check), check.margin("n_total", of="masking.domain-share")
    for model in MODELS:
        implied = float(implied_masking_share(check, model).low) * 100
        estimate = corpus.per_image(sigma_stat(check, model)).score("masking_pct")
        label = f"Masking share at {TITLES[model]}'s σ_stat, %"
        check.within(label, estimate, implied - margin, implied + margin, f"implied {implied:.3f} ± {margin}")


@claim("masking.needs-no-ground-truth", "independent")
def test_the_rule_scores_as_well_without_the_filter_on_the_original(check, xrays):
    for model, corpus in xrays.models(check).items():
        threshold, margin = sigma_stat(check, model), check.margin("accuracy_pct", of=f"masking.confusion.{model}")
        table = corpus.per_image(threshold)
        cleared = table["beyond"] - table["beyond_called_masking"]
        everywhere = Share.of(table["tp"] + table["tn"] + cleared, table["n"]) * 100
        label = f"{TITLES[model]}: accuracy on every block minus in the domain, points"
        check.within(label, (everywhere - table.accuracy_pct).estimate(), -margin, margin, f"implied 0 ± {margin}")
        right = (Share.of(cleared, table["beyond"]) * 100).estimate()
        check.note(f"{TITLES[model]} rightly clears {right.show(1)}% of the blocks above σ_gt = {DOMAIN}.")
        every_block = Confusion.from_row(corpus.row("masking/confusion", sigma_stat=threshold, domain=1))
        show_scores(check, TITLES[model], {"in the domain": total(table), "on every block": every_block})


@claim("masking.threshold-transfers", "independent")
def test_a_threshold_from_half_the_images_serves_the_others(check, xrays):
    check.note(f"The authors' calibration is unpublished. Ours: {RULE} The halves then swap, so every image is scored.")
    for model, corpus in xrays.models(check).items():
        if len(corpus.pairs) < 2:
            check.finding(None, f"{TITLES[model]}: one image cannot be split.")
            continue
        first, second = (calibrate(corpus.database, swap=swap) for swap in (False, True))
        moved = joined(corpus, (first.sigma_stat, first.held_out_images), (second.sigma_stat, second.held_out_images))
        own = joined(corpus, (second.sigma_stat, first.held_out_images), (first.sigma_stat, second.held_out_images))
        margin = check.margin("accuracy_pct", of=f"masking.confusion.{model}")
        loss = (own.accuracy_pct - moved.accuracy_pct).estimate()
        label = f"{TITLES[model]}: accuracy lost against calibrating on the scored half, points"
        check.within(label, loss, -math.inf, margin, f"implied at most {margin}")
        constant = Share.of(moved["tp"] + moved["fn"], moved["n"] - moved["beyond"]) * 100
        check.positive(f"{TITLES[model]}: gain over always masking, points", (moved.accuracy_pct - constant).estimate())

        published = sigma_stat(check, model)
        scores = {f"held-out X-rays, our {first.sigma_stat} and {second.sigma_stat}": total(moved)}
        scores[f"X-rays, published {published}"] = total(corpus.per_image(published))
        if kodak := xrays.photographs(check, model):
            scores[f"Kodak reduced 4×, our {first.sigma_stat}"] = total(kodak.per_image(first.sigma_stat))
            scores[f"Kodak reduced 4×, published {published}"] = total(kodak.per_image(published))
        show_scores(check, TITLES[model], scores)


def joined(corpus, *halves):
    """Each half of the images at its own threshold, as one table."""
    parts = [corpus.per_image(threshold).only(images) for threshold, images in halves]
    return PerImage({name: np.concatenate([part[name] for part in parts]) for name in parts[0].columns})
