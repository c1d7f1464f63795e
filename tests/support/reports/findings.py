"""The findings that the reports' claims make about a sample: a model's or a rival's."""

import io
import math
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from PIL import Image

from tests.support.reports.measuring import NARROW_SIGMA, bicubic, bundled, masked_key
from tests.support.reports.oracle import NUMPY, Arithmetic
from tests.support.reports.originals import AUTHORS_FILES
from tests.support.reports.printed import RATES
from tests.support.reports.sample import Sample, estimate, pct
from tests.support.reports.xrays import in_turn
from upscale_audit.claims.check import Check
from upscale_audit.claims.sampling import Share
from upscale_audit.imaging.blocks.masking import LABELS, MASKING
from upscale_audit.imaging.blocks.terms import SIDE, block_terms
from upscale_audit.imaging.images.models import MODELS

CORRELATIONS = {
    "corr_overall": "Correlation overall",
    "corr_masking_region": "Correlation in the masking region",
    "corr_non_masking": "Correlation outside it",
}
MISSES = {"accuracy_pct": "errors", "recall_masking_pct": "missed masking blocks"}
MISS_FACTOR = 2
BICUBIC, CONSTANT = "plain bicubic", "always answering “masking”"


def against_rivals(
    check: Check, findings: Callable[[Check, Sample], None], subject: Sample, rivals: Mapping[str, Sample]
) -> None:
    """Makes the findings about the subject, and then about each rival as a control."""
    findings(check, subject)
    for name, rival in rivals.items():
        with check.control(name):
            findings(check, rival)


def table_1(check: Check, sample: Sample) -> None:
    for name, label in CORRELATIONS.items():
        check.measured(name, sample.correlation(name), label=label)


def table_2_rates(check: Check, sample: Sample) -> None:
    for name in RATES:
        check.measured(name, estimate(sample.rate(name)), label=LABELS[name].capitalize())
    # Near 100%, a margin in points would let a rule with no misses at all pass.
    for name, misses in MISSES.items():
        printed = 100 - float(check.printed(name))
        low, high = 100 - printed * MISS_FACTOR, 100 - printed / MISS_FACTOR
        claimed = f"{low:.3f} to {high:.3f} is within a factor of {MISS_FACTOR} of the printed figure"
        check.within(f"{LABELS[name].capitalize()}, by its {misses}", estimate(sample.rate(name)), low, high, claimed)


def no_worse_than_printed(check: Check, sample: Sample, where: str = "") -> None:
    table = f"masking.confusion.{sample.model}"
    for name in RATES:
        printed, margin = check.printed(name, of=table), check.margin(name, of=table)
        label = f"{sample.title}{where}: {LABELS[name]}"
        claimed = f"printed {printed}, at most {margin:g} below or any amount above"
        check.within(label, estimate(sample.rate(name)), float(printed) - margin, math.inf, claimed)


def reaches_floor(check: Check, sample: Sample, rate: str) -> None:
    """An interval that lies wholly below the floor does not confirm it, even within our margin."""
    found, label = estimate(sample.rate(rate)), f"{sample.title}: {LABELS[rate]}"
    floor = check.printed("floor")
    check.measured("floor", found, label=label)
    if found.high < floor.low and check.admits("floor", found.value):
        below = check.finding(None, f"{sample.title} is below the floor, at {found.value:.2f}%, and within our margin")
        below.waits_for = AUTHORS_FILES


def within_printed_range(check: Check, label: str, share: Share) -> None:
    """The range's ends are two models' own figures, so each has a margin."""
    lowest, highest = check.printed("lowest"), check.printed("highest")
    low, high = float(lowest) - check.margin("lowest"), float(highest) + check.margin("highest")
    check.within(
        label, estimate(share), low, high, f"printed {lowest} to {highest}, or {low:g} to {high:g} with margins"
    )


def spans_printed_range(
    check: Check, samples: dict[str, Sample], share: Callable[[Sample], Share], *, highest: str
) -> None:
    """Each model's share lies in the range. The model `highest` leads and gives its top, and the last its bottom."""
    for sample in in_turn(check, samples):
        within_printed_range(check, f"{sample.title}, %", share(sample))
    if leader := samples.get(highest):
        with check.about(leader.title):
            check.measured("highest", estimate(share(leader)), label=f"{leader.title}, as the highest")
        for other in (sample for sample in samples.values() if sample is not leader):
            lead = share(leader.shared_with(other)) - share(other.shared_with(leader))
            check.positive(f"{leader.title} minus {other.title}, points", estimate(lead))
    if len(samples) == len(MODELS):
        last = min(map(share, samples.values()), key=lambda one: one.value)
        check.measured("lowest", estimate(last), label="The lowest of the four")


def ties_pct(arithmetic: Arithmetic) -> Callable[[Sample], Share]:
    return lambda sample: pct(sample[f"{arithmetic.key}.found"], sample.lit)


def pct_of_ties(arithmetic: Arithmetic, kind: str) -> Callable[[Sample], Share]:
    return lambda sample: pct(sample[f"{arithmetic.key}.{kind}"], sample[f"{arithmetic.key}.found"])


def search_is_exact(check: Check, sample: Sample, arithmetic: Arithmetic) -> None:
    ties, missed, false = (sample.total(key) for key in ("ties", f"{arithmetic.key}.missed", f"{arithmetic.key}.false"))
    text = f"{sample.title}: it misses {missed:,} of {ties:,} true ties, and finds {false:,} false ones"
    check.observed(missed + false == 0 if ties else None, text, units=sample.units)


def exceptions_are_one_step(check: Check, originals: Sample, arithmetic: Arithmetic) -> None:
    kinds = ("exceptions", "other_exceptions", "further_above")
    exceptions, others, above = (originals.total(f"{arithmetic.key}.{kind}") for kind in kinds)
    text = f"Exact copies give {exceptions:,} exceptions, {others:,} of another kind, and {above:,} further above 1"
    check.observed(others + above == 0 if exceptions + above else None, text, units=originals.units)


def most_ties_vanish(check: Check, originals: Sample, change: str) -> None:
    left = pct(originals[f"{change}.ties"], originals["rounded.ties"])
    check.within("Ties that are left, % of those after rounding", estimate(left), 0, 50, "claimed under half")


def _reading(sample: Sample) -> str:
    return f"{sample.title}, {sample.prefix} resize"


def show_bicubic_ties(check: Check, sample: Sample) -> None:
    shares = [ties_pct(NUMPY), pct_of_ties(NUMPY, "other_pixels")]
    tied, differing = (share(sample.bicubic).value for share in shares)
    check.note(f"After {BICUBIC}, {tied:.2f}% of blocks tie, and {differing:.0f}% of those have other pixels.")


def show_scores(check: Check, sample: Sample) -> None:
    rivals = {"the rule": sample, f"the rule after {BICUBIC}": sample.bicubic, CONSTANT: sample.constant}
    rows = [[name, *one.confusion.scores().values()] for name, one in rivals.items()]
    check.table(_reading(sample), ["", *LABELS.values()], rows)


def show_how_much_is_masked(check: Check, samples: Iterable[Sample]) -> None:
    key, rows = masked_key(MASKING), []
    for sample in samples:
        blocks, region, narrow = sample["n"], sample["tp"] + sample["fn"], sample["narrow"]
        masked = sample[f"{key}.in_region"] + sample[f"{key}.elsewhere"]
        shares = [pct(region, blocks), pct(sample[f"{key}.in_region"], region), pct(narrow, blocks)]
        shares.append(pct(sample[f"{key}.in_narrow"], masked))
        rows.append([_reading(sample), *(f"{share.value:.1f}" for share in shares)])
    header = ["", "in the region", "of those, masked", f"with σ_gt ≤ {NARROW_SIGMA}", "of the masked, among those"]
    check.table(f"Blocks, in %, where masked means {MASKING.name}", header, rows)


def show_masking(check: Check) -> None:
    whole = bundled("chest")
    window = np.s_[96:256, 160:320]
    original, restored = whole[window], bicubic(whole, 4)[window]
    terms = block_terms(original, restored)
    masked = MASKING.holds(terms.structure, terms.rho, terms.sigma_gt, terms.sigma_notta)
    low, high = original.min(), original.max()
    panels = [np.interp(one, (low, high), (0, 255)) for one in (original, restored, restored)]
    panels = [np.dstack([panel] * 3) for panel in panels]
    marked = masked.repeat(SIDE, 0).repeat(SIDE, 1)
    panels[2][marked] = (panels[2][marked] + (255, 120, 0)) / 2
    gap = np.full((len(original), 4, 3), 255)
    picture = Image.fromarray(np.hstack([panels[0], gap, panels[1], gap, panels[2]]).astype(np.uint8)).quantize(128)
    png = io.BytesIO()
    picture.resize((2 * picture.width, 2 * picture.height), Image.Resampling.NEAREST).save(png, "PNG", optimize=True)
    check.picture(
        "Part of a bundled radiograph, with its contrast stretched: the original; reduced 4× and enlarged with a "
        f"bicubic kernel; and in orange the masked blocks ({masked.mean():.0%}), where {MASKING.name}.",
        png.getvalue(),
    )
