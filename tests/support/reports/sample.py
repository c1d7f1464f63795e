"""The reports' figures, from the rows of some X-rays."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.support.reports.measuring import CELLS, DARK_LEVELS, MOMENTS, RIVAL_SUMS
from upscale_audit.claims.records import Rows
from upscale_audit.claims.rules.settings import SETTINGS
from upscale_audit.claims.sampling import Estimate, Share, bootstrap
from upscale_audit.imaging.blocks.masking import Confusion
from upscale_audit.imaging.images.models import TITLES

REGIONS = {
    "corr_overall": ("inside", "outside"),
    "corr_masking_region": ("inside",),
    "corr_non_masking": ("outside",),
}
CLOSEST_RIVALS = 3

# Several claims and readings ask for the same figure, and a bootstrap is most of an offline run's time.
_estimates: dict[tuple[Any, ...], Estimate] = {}


def estimate(share: Share) -> Estimate:
    weights = tuple(term[0] for term in share.terms)
    return _once(weights, np.array([term[1:] for term in share.terms]), share.estimate)


def _once(name: object, table: NDArray[Any], compute: Callable[[], Estimate]) -> Estimate:
    key = name, table.astype(float).tobytes(), SETTINGS.get().seed
    if key not in _estimates:
        _estimates[key] = compute()
    return _estimates[key]


def pct(part: NDArray[Any], whole: NDArray[Any]) -> Share:
    return Share.of(part, whole) * 100


@dataclass(frozen=True)
class Sample:
    """One way of looking at the rows: the originals, one resize of a model's reconstructions, or a rival."""

    rows: Rows
    prefix: str = ""
    model: str = ""

    def __getitem__(self, key: str) -> NDArray[Any]:
        return self.rows[f"{self.prefix}.{key}" if self.prefix else key]

    @property
    def units(self) -> int:
        return len(self.rows.units)

    @property
    def title(self) -> str:
        return TITLES.get(self.model, self.model)

    def total(self, key: str) -> int:
        return int(self[key].sum())

    def only(self, keep: NDArray[np.bool_]) -> "Sample":
        rows = Rows({key: column[keep] for key, column in self.rows.items()})
        rows.units = np.array(self.rows.units)[keep].tolist()
        return replace(self, rows=rows)

    def among(self, names: Collection[str]) -> "Sample":
        return self.only(np.isin(self.rows.units, list(names)))

    def shared_with(self, other: "Sample") -> "Sample":
        """Samples list their X-rays in one order, so two that are cut down in this way are paired."""
        return self.among(other.rows.units)

    def joined(self, more: Rows) -> "Sample":
        """Adds the columns of `more`, and keeps the X-rays that both have."""
        shared = self.among(more.units)
        places = [more.units.index(name) for name in shared.rows.units]
        shared.rows.update({key: column[places] for key, column in more.items()})
        return shared

    @classmethod
    def pooled(cls, samples: Collection["Sample"]) -> "Sample":
        """The counts of several models, added up on the X-rays that they share."""
        shared = [reduce(Sample.shared_with, samples, sample) for sample in samples]
        first = shared[0]
        keys = [key for key in first.rows if key.startswith((first.prefix, "bicubic"))]
        rows = Rows({key: sum(sample.rows[key] for sample in shared) for key in keys})
        rows.units = first.rows.units
        return cls(rows, first.prefix, " and ".join(sample.title for sample in samples))

    @property
    def bicubic(self) -> "Sample":
        return replace(self, prefix="bicubic")

    @property
    def control(self) -> "Sample":
        """The rule, reading the next X-ray's reconstruction in place of this one's."""
        return replace(self, prefix=f"{self.prefix}.control")

    def at(self, threshold: float) -> "Sample":
        """The rule at a common threshold, in place of the model's own."""
        return replace(self, prefix=f"{self.prefix}.at_{threshold}")

    @property
    def constant(self) -> "Sample":
        """Always answering "masking"."""
        none = np.zeros(self.units)
        return self._with_cells(tp=self["tp"] + self["fn"], fn=none, fp=self["fp"] + self["tn"], tn=none)

    @property
    def unfiltered(self) -> "Sample":
        """All blocks. Those that the report filters out lie above every σ_stat, so none of them is masking."""
        wrong = self["beyond_called_masking"]
        right = self["beyond"] - wrong
        return self._with_cells(tp=self["tp"], fn=self["fn"], fp=self["fp"] + wrong, tn=self["tn"] + right)

    def _with_cells(self, **cells: NDArray[Any]) -> "Sample":
        rows = Rows(cells)
        rows.units = self.rows.units
        return replace(self, rows=rows, prefix="")

    @property
    def lit(self) -> NDArray[Any]:
        return self["n"] - self["black"]

    @property
    def cells(self) -> NDArray[Any]:
        return np.column_stack([self[cell] for cell in CELLS])

    @property
    def confusion(self) -> Confusion:
        return Confusion(*self.cells.sum(axis=0))

    def rate(self, name: str) -> Share:
        """Return one of Table 2's three rates."""
        tp, fn, fp, tn = self.cells.T
        rates = {
            "accuracy_pct": (tp + tn, tp + fn + fp + tn),
            "recall_masking_pct": (tp, tp + fn),
            "recall_non_masking_pct": (tn, fp + tn),
        }
        return pct(*rates[name])

    def correlation(self, name: str) -> Estimate:
        """Return one of Table 1's three figures."""
        blocks = {"inside": self["tp"] + self["fn"], "outside": self["fp"] + self["tn"]}
        moments = sum(
            np.column_stack([blocks[region], *(self[f"{region}.{moment}"] for moment in MOMENTS)])
            for region in REGIONS[name]
        )
        return _once("correlation", moments, lambda: bootstrap(moments, _pearson))

    def gain(self, score: str) -> Estimate:
        """The rule's score, on a scale where a constant answer gets 0."""
        cells = self.cells
        return _once(("gain", score), cells, lambda: bootstrap(cells, lambda sums: getattr(Confusion(*sums), score)))

    def lead_over(self, rival: "Sample", score: str) -> Estimate:
        """The rule's score minus a rival's, on the same X-rays."""

        def lead(totals: NDArray[Any]) -> Any:
            return getattr(Confusion(*totals[:4]), score) - getattr(Confusion(*totals[4:]), score)

        cells = np.hstack([self.cells, rival.cells])
        return _once(("lead", score), cells, lambda: bootstrap(cells, lead))

    def commonest_levels(self, arithmetic: str, top: int) -> list[int]:
        return sorted(DARK_LEVELS, key=lambda level: -self.total(f"{arithmetic}.level.{level}"))[:top]

    def lead_of_levels(self, arithmetic: str, levels: list[int]) -> Estimate:
        """Blocks an image by which the rarest of these means outnumbers the commonest rival."""
        rivals = sorted((f"{arithmetic}.rival.{total}" for total in RIVAL_SUMS), key=self.total)[-CLOSEST_RIVALS:]
        keys = [*(f"{arithmetic}.level.{level}" for level in levels), *rivals]
        counts = np.column_stack([self[key] for key in keys])

        def lead(totals: NDArray[Any]) -> Any:
            return (totals[: len(levels)].min(axis=0) - totals[len(levels) :].max(axis=0)) / self.units

        return _once("levels", counts, lambda: bootstrap(counts, lead))

    def uniform_pct(self, arithmetic: str, levels: list[int]) -> Share:
        uniform = sum(self[f"uniform.{level}"] for level in levels)
        return pct(uniform, sum(self[f"{arithmetic}.level.{level}"] for level in levels))


def _pearson(total: NDArray[Any]) -> Any:
    n, x, y, xx, yy, xy = total
    var_x, var_y = n * xx - x * x, n * yy - y * y
    varies = (var_x > 1e-5 * n * xx) & (var_y > 1e-5 * n * yy)  # A constant leaves only the moments' rounding.
    return np.where(varies, (n * xy - x * y) / np.sqrt(var_x * var_y), np.nan)
