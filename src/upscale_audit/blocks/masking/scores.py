"""Scores of a confusion matrix. Nearly every block is "masking", so accuracy alone says little."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

CELLS = ("true_positive", "false_negative", "false_positive", "true_negative")
LABELS = {
    "accuracy_pct": "accuracy, %",
    "recall_masking_pct": "masking recall, %",
    "recall_non_masking_pct": "non-masking recall, %",
    "constant_accuracy_pct": "constant answer, %",
    "balanced_accuracy_pct": "balanced accuracy, %",
    "mcc": "MCC",
}


@dataclass(frozen=True)
class Confusion:
    """Counts, or arrays of counts. Positive means masking. Shares are in percent, and NaN where undefined."""

    tp: Any
    fn: Any
    fp: Any
    tn: Any

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        return cls(*(row[cell] for cell in CELLS))

    @property
    def total(self) -> Any:
        return self.tp + self.fn + self.fp + self.tn

    @property
    def accuracy_pct(self) -> Any:
        return 100 * _ratio(self.tp + self.tn, self.total)

    @property
    def recall_masking_pct(self) -> Any:
        return 100 * _ratio(self.tp, self.tp + self.fn)

    @property
    def recall_non_masking_pct(self) -> Any:
        return 100 * _ratio(self.tn, self.fp + self.tn)

    @property
    def masking_pct(self) -> Any:
        return 100 * _ratio(self.tp + self.fn, self.total)

    @property
    def constant_accuracy_pct(self) -> Any:
        """What always giving the commoner answer scores."""
        return np.maximum(self.masking_pct, 100 - self.masking_pct)

    @property
    def gain_pct(self) -> Any:
        """Points of accuracy over the constant answer."""
        return self.accuracy_pct - self.constant_accuracy_pct

    @property
    def balanced_accuracy_pct(self) -> Any:
        return (self.recall_masking_pct + self.recall_non_masking_pct) / 2

    @property
    def mcc(self) -> Any:
        """Matthews' correlation: 1 is perfect, and 0 is no better than a guess."""
        tp, fn, fp, tn = (np.asarray(cell, np.float64) for cell in (self.tp, self.fn, self.fp, self.tn))
        return _ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))

    def context(self) -> dict[str, float | None]:
        """What belongs beside the report's three figures."""
        return self._rounded("constant_accuracy_pct", "balanced_accuracy_pct", "mcc")

    def scores(self) -> dict[str, float | None]:
        return self._rounded(*LABELS)

    def _rounded(self, *names: str) -> dict[str, float | None]:
        values = {name: float(getattr(self, name)) for name in names}
        return {name: None if np.isnan(value) else round(value, 4) for name, value in values.items()}


def _ratio(part: Any, whole: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(part, np.float64) / np.asarray(whole, np.float64)
