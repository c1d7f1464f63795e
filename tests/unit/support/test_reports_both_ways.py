"""Every check of the two reports holds in one made-up world, and fails in another."""

import copy
import inspect
import runpy

import numpy as np
import pytest
from PIL import Image

from tests.reports import test_masking_measured as masking
from tests.support.reports.findings import CORRELATIONS, pct_of_ties, ties_pct
from tests.support.reports.measuring import RESIZES, bundled
from tests.support.reports.oracle import NUMPY, float_terms, ssim_terms
from tests.support.reports.originals import NAMED_IMAGE, Original, Originals
from tests.support.reports.printed import RATES
from tests.support.reports.reshaped import RESHAPED
from tests.support.reports.xrays import XRays
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules import intervals
from upscale_audit.claims.rules.judging import judge, judge_subjects
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.imaging.images.models import MODELS
from upscale_audit.resources import resource

LEDGER = load_ledger(resource("fixtures/claims"))
IMAGES, BLOCKS = 24, 32 * 32
# By the margins' own rule, a sample can break a floor on an extreme, and can never confirm it.
CANNOT_HOLD = {("luminance.lowest-ssim-by-model", "independent")}
# These rest on a reading or a constant of ours that nothing can show to be the authors', so at worst they stay open.
CANNOT_FAIL = {
    ("luminance.commonest-means", "original"),
    ("masking.reconstruction-sigma-is-exact", "original"),
}
GOOD, BAD, ODD, SMOOTH = range(4)
# The worlds in which a claim about the originals alone holds, and fails.
WORLDS = {"luminance.quantisation-causes-ties": (SMOOTH, ODD), "luminance.means-more-concentrated": (GOOD, ODD)}


def checks(evidence):
    found = []
    for path in sorted(resource("tests/reports").glob("test_*.py")):
        for test in runpy.run_path(path).values():
            for mark in getattr(test, "pytestmark", []) if inspect.isfunction(test) else []:
                cases = mark.args[1] if mark.name == "parametrize" else [pytest.param(None, marks=[mark])]
                for case in cases:
                    claim, kind = case.marks[0].args
                    if kind == evidence:
                        found.append(pytest.param(test, claim, case.values[0], id=claim))
    assert found
    return pytest.mark.parametrize(("test", "claim", "model"), found)


def attempt(test, claim, evidence, figures=(), margins=(), **fixtures):
    """Runs a check against the ledger with some figures and margins, named ID/NAME, changed."""
    ledger = copy.deepcopy(LEDGER)
    for field, changes in (("printed", figures), ("margins", margins)):
        for key, text in dict(changes).items():
            name, figure = key.split("/")
            getattr(ledger.claims[name], field)[figure] = text
    check = Check(ledger, CheckResult(test="", claim=claim, evidence=evidence))
    fixtures["check"] = check
    test(**{name: fixtures[name] for name in inspect.signature(test).parameters})
    check.result.findings = [finding for finding in check.result.findings if finding.role != "repair"]
    check.result.outcome = judge(check.result).outcome
    return check.result


def texts(result):
    return "\n".join([result.reason, *(f"{one.role} {one.outcome}: {one.text}" for one in result.findings)])


def assert_both_ways(claim, evidence, good, bad):
    assert good.outcome == ("inconclusive" if (claim, evidence) in CANNOT_HOLD else "holds"), texts(good)
    assert bad.outcome == ("inconclusive" if (claim, evidence) in CANNOT_FAIL else "fails"), texts(bad)


MENDED = {
    "luminance.swinir-exception-share": {"luminance.swinir-exception-share/share": "0.060"},
}
BROKEN = {
    "luminance.distinct-means": {"luminance.distinct-means/n_distinct_mu_gt_values": "68,650"},
    "luminance.black-blocks-tie": {"luminance.joint-identity-counts/n_product_eq_1": "1,000"},
    "masking.shared-prevalence": {"masking.confusion.swinir/sigma_stat": "0.1100"},
    "masking.threshold-is-untrained": {"masking.confusion.swinir/sigma_stat": "0.5800"},
    "masking.minority-recall-depends-on-model": {
        f"masking.confusion.{model}/recall_non_masking_pct": "50.0000" for model in MODELS
    },
    "masking.accuracy-floor": {"masking.accuracy-floor/floor": "98.9"},
    "masking.recall-floor": {"masking.recall-floor/floor": "99.2"},
    "masking.beats-a-constant": {"masking.confusion.swinir/accuracy_pct": "98.0000"}
    | {"masking.confusion.swinir/recall_masking_pct": "98.1000"},
    **{f"masking.confusion.{model}": {f"masking.confusion.{model}/accuracy_pct": "99.9900"} for model in MODELS},
}


@checks("figures")
def test_printed_figures(test, claim, model):
    good, bad = (attempt(test, claim, "figures", changes.get(claim, {}), model=model) for changes in (MENDED, BROKEN))
    assert_both_ways(claim, "figures", good, bad)


def printed_rows(model):
    """What each query would return on a database that is as the reports describe it."""

    def figures(claim):
        return {name: float(LEDGER.figure(claim, name)) for name in LEDGER.claims[claim].printed}

    ties = {"standard": 0.218, "swinir": 6.512}.get(model, 1)
    differ = {"swinir": 77.64, "high-fidelity": 99.97}.get(model, 90)
    exceptions = 1442 if model == "swinir" else 0
    cells = {"true_positive": 90, "false_negative": 1, "false_positive": 1, "true_negative": 8}
    return {
        "luminance/ties": {"pct_of_blocks": ties},
        "luminance/tie_content": {
            "pct_different_content_ssim_lt_1": differ,
            "min_ssim_different_content": -0.08 if model in ("standard", "swinir") else 0.21,
        },
        "luminance/worst_ties": figures("luminance.worst-block") | figures("luminance.worst-block-mean"),
        "luminance/distinct_means": figures("luminance.distinct-means") | figures("luminance.blocks-per-mean"),
        "luminance/distinct_sigmas": figures("luminance.blocks-per-mean"),
        "luminance/commonest_means": {"grey_level": 1.0},
        "luminance/joint_identity": {
            "n_product_eq_1": 4_734_946 if model == "swinir" else 0,
            "n_product_eq_1_but_not_all_three": exceptions,
            "n_all_three_but_product_not_1": 0,
        },
        "luminance/exceptions": {"n_one_step_each_way": exceptions, "max_term_above_1": 2**-52},
        "masking/block_count": figures("masking.block-count"),
        "masking/sanity": figures("masking.sanity-check-zero") | figures("masking.domain-share"),
        "masking/correlations": figures(f"masking.correlations.{model}"),
        "masking/confusion": figures(f"masking.confusion.{model}") | cells,
        "ours/means_digest": {"digest": 1},
        "ours/contrast_gap": {"max_contrast_gap": 0},
    }


def databases(change):
    class Canned(Original):
        def rows(self, query, **_):
            model = self.checksum
            row = {name: change(model, name, value) for name, value in printed_rows(model)[query].items()}
            return [row | {"image_id": NAMED_IMAGE} if "digest" in row or "row" in row else row]

    return Originals({model: Canned(resource(model), model) for model in MODELS})


def wrong(model, name, value):
    return 500 if name.startswith("false") else abs(value) ** 0.5 + 0.25 * (1 + MODELS.index(model))


@checks("original")
def test_the_authors_databases(test, claim, model):
    good = attempt(test, claim, "original", originals=databases(lambda model, name, value: value), model=model)
    bad = attempt(test, claim, "original", originals=databases(wrong), model=model)
    assert_both_ways(claim, "original", good, bad)


def noise(rng, sigma, level=128):
    return np.rint(level + sigma[:, None] * rng.standard_normal((len(sigma), 64))).clip(0, 255)


def original_blocks(rng, good):
    """Black, then uniform, smooth and busy blocks."""
    blocks = noise(rng, np.concatenate([np.zeros(200), rng.uniform(1, 2, 490), rng.uniform(22, 48, BLOCKS - 690)]))
    blocks[200:690] += rng.integers(-80, 80, (490, 1))
    blocks[-60:] = noise(rng, np.full(60, 10))  # At this deviation, copies often round below 1.
    blocks[:50] = 0
    blocks[50:200] = rng.integers(1, 11, (150, 1)) if good else np.arange(64) < rng.integers(1, 4, (150, 1))
    if good:  # Leave out the blocks that floats round badly against themselves.
        _, contrast, structure = ssim_terms(float_terms(blocks / 255, blocks / 255, RESHAPED))
        tidy = (contrast - 1 == 1 - structure) & (contrast * structure == 1)
        blocks[~tidy] = 0
    return blocks


def good_restoration(rng, blocks, model):
    """Smooth blocks get new noise, so they are masked. Busy ones keep their pattern, and a few lose contrast."""
    gain = np.where(rng.random(BLOCKS) < (0.15 if model == "digital-art" else 0.3), 0.5, 0.97)[:, None]
    restored = np.rint(130 + (blocks - 128) * gain)
    restored[50:200] = blocks[50:200] + 1
    restored[200:690] = noise(rng, np.ones(490), blocks[200:690, :1] + 9)
    restored[restored.sum(axis=1) == blocks.sum(axis=1), 0] += 1  # Floats might miss a tie by chance.
    for number in range(200, 200 + (40 if model == "swinir" else 15)):  # ties whose sum is the same in any order
        restored[number] = blocks[number].reshape(8, 8)[:, [1, 0, 2, 3, 4, 5, 6, 7]].ravel()
    restored[680 : 680 + rng.integers(5)] = np.arange(64) * 4  # smooth blocks that turn busy
    restored[250:260] = blocks[250:260] + (np.arange(64) == 0)  # near ties
    copies = 50 + (rng.random() < 0.4 if model == "high-fidelity" else 3)
    restored[50:copies] = blocks[50:copies]
    restored[~blocks.any(axis=1)] = 0
    return restored


def bad_restoration(rng, blocks, model):
    """Smooth blocks turn busy and many busy ones flat, and nearly every tie is a copy."""
    restored = np.where(blocks.std(axis=1, keepdims=True) < 20, noise(rng, np.full(BLOCKS, 60), 100), 90)
    restored[200:400] = blocks[200:400]
    restored[850:] = noise(rng, np.full(BLOCKS - 850, 60), 100)
    restored[-60:] = blocks[-60:]
    if model == "digital-art":
        restored[850:-60] = 90
    restored[700:720] = rng.permuted(blocks[700:720], axis=1)
    return restored


def odd_originals(rng, number):
    """Mostly one grey, which ties with or without rounding. Every block is uniform, so only the means vary."""
    picture = np.full((256, 256), 100, np.uint8)
    picture[: 8 * (2 + number % 3)] = rng.integers(0, 256, (2 + number % 3, 32)).repeat(8, 0).repeat(8, 1)
    return picture


def write(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, compress_level=1)


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("data") for _ in range(4)]
    for data, good, restore in zip(folders, (True, False), (good_restoration, bad_restoration), strict=False):
        rng = np.random.default_rng(0)
        for number in range(IMAGES):
            blocks, places = original_blocks(rng, good), rng.permutation(BLOCKS)
            pictures = {"nih/gt": blocks}
            for model in MODELS:
                restored = restore(rng, blocks, model)
                pictures |= {f"nih-restored/{model}.{resize}": restored for resize in RESIZES.values()}
            for folder, each in pictures.items():
                picture = np.uint8(each[places]).reshape(32, 32, 8, 8).swapaxes(1, 2).reshape(256, 256)
                write(data / folder / f"{number}.png", picture)
    for number in range(IMAGES):
        write(folders[ODD] / f"nih/gt/{number}.png", odd_originals(rng, number))
        write(folders[SMOOTH] / f"nih/gt/{number}.png", bundled("chest")[number * 11 :][:256, :256])
    return [XRays(data, LEDGER.folder) for data in folders]


def ledger_for(xrays, claim):
    """Figures and margins that describe the made-up X-rays."""
    check = Check(LEDGER, CheckResult(test="", claim=claim, evidence="independent"))
    samples = next(xrays.by_resize(check))
    figures, margins = {}, {}
    for model, sample in samples.items():
        found = {f"masking.correlations.{model}/{name}": sample.correlation(name).value for name in CORRELATIONS}
        margins |= dict.fromkeys(found, "0.1")
        rates = {f"masking.confusion.{model}/{name}": sample.rate(name).value for name in RATES}
        margins |= dict.fromkeys(rates, "5")
        figures |= found | rates
    figures["masking.accuracy-floor/floor"] = min(sample.rate("accuracy_pct").value for sample in samples.values())
    margins["masking.accuracy-floor/floor"] = "5 below"
    originals = xrays.originals(check)
    figures["masking.domain-share/n_total"] = round(81_985_536 * (1 - originals.total("beyond") / originals.total("n")))
    margins["masking.domain-share/n_total"] = "2"
    ranges = {
        "luminance.tie-share": (ties_pct(NUMPY), "0.5"),
        "luminance.ties-mostly-differ": (pct_of_ties(NUMPY, "below_one"), "5"),
        "masking.minority-recall-range": (lambda sample: sample.rate("recall_non_masking_pct"), "5"),
    }
    for name, (share, margin) in ranges.items():
        values = [share(sample).value for sample in samples.values()]
        figures |= {f"{name}/lowest": min(values), f"{name}/highest": max(values)}
        margins |= {f"{name}/lowest": margin, f"{name}/highest": margin}
    texts = {name: str(value) if isinstance(value, int) else f"{value:.4f}" for name, value in figures.items()}
    return texts, margins


@checks("independent")
def test_independent_xrays(worlds, monkeypatch, test, claim, model):
    monkeypatch.setattr(intervals, "RESAMPLES", 2000)
    monkeypatch.setattr("tests.support.reports.sample._estimates", {})
    # The bad world's restorations are so bad that the pair check takes them for other pictures.
    monkeypatch.setattr("tests.support.reports.folder.mismatch", lambda *_: None)
    holds_in, fails_in = WORLDS.get(claim, (GOOD, BAD))
    good = attempt(test, claim, "independent", *ledger_for(worlds[GOOD], claim), xrays=worlds[holds_in], model=model)
    bad = attempt(test, claim, "independent", xrays=worlds[fails_in], model=model)
    assert good.controls or good.descriptive
    assert_both_ways(claim, "independent", good, bad)


def busy_blocks(rng, places):
    """Smooth, except for the blocks at `places`, whose deviation lies inside the report's filter."""
    sigma = np.ones(BLOCKS)
    sigma[places] = 33
    return np.uint8(noise(rng, sigma)).reshape(32, 32, 8, 8).swapaxes(1, 2).reshape(256, 256)


@pytest.mark.parametrize(
    ("test", "claim"),
    [
        (masking.test_the_rule_beats_a_constant_answer, "masking.beats-a-constant"),
        (masking.test_the_published_thresholds_serve_new_xrays, "masking.threshold-transfers"),
    ],
)
def test_the_control_passes_where_all_xrays_share_their_edges(tmp_path, test, claim):
    rng = np.random.default_rng(0)
    for number in range(IMAGES):
        image = busy_blocks(rng, np.arange(20))
        restored = image.copy()
        restored[:8, : 8 * (number % 3)] = 128  # a few errors of each kind, so that every rate has an interval
        restored[8:16, : 8 * (number % 2) : 2] = 200
        write(tmp_path / f"nih/gt/{number}.png", image)
        for resize in RESIZES.values():
            write(tmp_path / f"nih-restored/standard.{resize}/{number}.png", restored)
    result = attempt(test, claim, "independent", xrays=XRays(tmp_path, LEDGER.folder))
    own = [one for one in result.findings if one.counts and one.subject == "Standard" and not one.lead_over]
    assert {one.outcome for one in own} == {"holds"}, texts(result)
    assert judge_subjects(result)["Standard"] == "inconclusive"


@pytest.mark.parametrize(
    ("floor", "outcome"), [("98.5", "holds"), ("98.8", "inconclusive"), ("99.1", "fails")], ids=str
)
def test_a_model_below_a_floor_does_not_hold_within_the_margin(tmp_path, floor, outcome):
    """Digital-Art's recorded accuracy is 98.6%, and the margin is 0.3."""
    test, claim = masking.test_accuracy_reaches_the_floor, "masking.accuracy-floor"
    result = attempt(test, claim, "independent", {f"{claim}/floor": floor}, xrays=XRays(tmp_path, LEDGER.folder))
    assert judge_subjects(result)["Digital-Art"] == outcome
    assert ("below the floor" in texts(result)) == (outcome == "inconclusive")


@checks("recomputed")
def test_the_named_xray(tmp_path, save, test, claim, model):
    picture = np.zeros((1024, 1024), np.uint8)
    save(picture, tmp_path / f"nih/gt/{NAMED_IMAGE}.png")
    xrays = XRays(tmp_path, LEDGER.folder)
    bad = attempt(test, claim, "recomputed", xrays=xrays)
    picture[904:912, 1016:] = 188 + (np.arange(64) < 40).reshape(8, 8)  # a mean of 0.73971
    save(picture, tmp_path / f"nih/gt/{NAMED_IMAGE}.png")
    assert_both_ways(claim, "recomputed", attempt(test, claim, "recomputed", xrays=xrays), bad)
