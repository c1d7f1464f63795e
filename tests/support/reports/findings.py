"""Findings that several of the reports' claims make, about a model and about its control alike."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tests.support.reports.corpus import Corpus
from tests.support.reports.masked import Blocks
from tests.support.reports.oracle import Arithmetic
from tests.support.reports.ties import ties
from tests.support.reports.xrays import on_shared_images
from upscale_audit.blocks.masking.scores import LABELS, Confusion
from upscale_audit.claims.check import Check
from upscale_audit.claims.sampling import Estimate, Share
from upscale_audit.images.models import TITLES

NARROW_SHARE = 0.99  # of the masked blocks, which the narrowest useful threshold must hold


def in_range_and_led_by(check: Check, corpora: dict[str, Corpus], arithmetic: Arithmetic, share: str, leader: str):
    """Each model's `share` of its ties lies in the printed range, and the leader's is the highest."""

    def share_of(corpus: Corpus) -> Share:
        return getattr(ties(corpus, arithmetic), share)

    lowest, highest = check.printed("lowest"), check.printed("highest")
    claimed = f"printed {lowest} to {highest}"
    for model, corpus in corpora.items():
        check.within(
            f"{TITLES[model]}, %", share_of(corpus).estimate(), float(lowest.low), float(highest.high), claimed
        )
    if leader not in corpora:
        check.finding(None, f"Its order needs {TITLES[leader]}.")
        return
    for model in corpora:
        if model != leader:
            shared = on_shared_images({name: corpora[name] for name in (leader, model)})
            lead = share_of(shared[leader]) - share_of(shared[model])
            check.positive(f"{TITLES[leader]} minus {TITLES[model]}, points", lead.estimate())


def region_is_the_masked_part(check: Check, model: str, blocks: Blocks, masked: NDArray, region: NDArray) -> None:
    caught = blocks.pct(region, of=masked).estimate()
    check.within(f"{TITLES[model]}: masked blocks inside the region, %", caught, 50, 100, "claimed most")
    really = blocks.pct(masked, of=region).estimate()
    text = f"{TITLES[model]}: it flags {100 * region.mean():.1f}% of the blocks, and {really.show(1, 90)}% of those"
    text += f" are masked, against {100 * masked.mean():.1f}% of all"
    # "At risk" names no rate, so a low one cannot contradict it.
    check.observed(really.interval(90)[0] > 50 or None, text, units=really.units)


def show_narrowest(check: Check, cases: Iterable[tuple[str, str, Blocks, NDArray]]) -> None:
    """For each definition and model: how low σ_stat could go, and what it would then flag."""
    rows = []
    for definition, model, blocks, masked in cases:
        if masked.any():
            narrow = np.quantile(blocks.sigma_gt[masked], NARROW_SHARE)
            rows.append([definition, TITLES[model], f"{narrow:.3f}", f"{100 * (blocks.sigma_gt <= narrow).mean():.1f}"])
    title = f"The lowest threshold that holds {NARROW_SHARE:.0%} of the masked blocks"
    check.table(title, ["masked means", "model", "σ", "flagged, %"], rows)


def show_scores(check: Check, title: str, cells: dict[str, NDArray]) -> None:
    rows = [[name, *Confusion(*each.sum(axis=0)).scores().values()] for name, each in cells.items()]
    check.table(title, ["", *LABELS.values()], rows)


def exactly(value: float, corpus: Corpus) -> Estimate:
    """A constant answer's own figure, which no sample moves."""
    return Estimate(value, value, value, len(corpus.pairs))
