"""The paired differences, laid out for the page to draw. Positions are percentages of a plot's width."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from upscale_audit.compare.protocol import Metric
from upscale_audit.compare.result import Comparison, Difference

GOLDEN = (math.sqrt(5) - 1) / 2  # Its multiples spread the dots evenly, and alike in every run.


@dataclass(frozen=True)
class Strip:
    difference: Difference
    values: list[float]  # one an image, without those whose PSNR is infinite


@dataclass(frozen=True)
class Plot:
    """One metric's pairs of methods, on one axis that includes 0."""

    metric: Metric
    strips: list[Strip]
    ticks: list[float]

    def at(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)

    def dots(self, strip: Strip) -> str:
        """An SVG path."""
        heights = 15 + 70 * (np.arange(len(strip.values)) * GOLDEN % 1)
        return "".join(f"M{self.at(value)} {y:.0f}h.01" for value, y in zip(strip.values, heights, strict=True))


def plots(comparison: Comparison) -> list[Plot]:
    found = []
    for metric in comparison.protocol.metrics:
        strips = [_strip(comparison, one) for one in comparison.differences if one.metric == metric.key]
        if strips:
            found.append(Plot(metric, strips, _ticks(strips, metric)))
    return found


def _strip(comparison: Comparison, difference: Difference) -> Strip:
    images = {method.name: method.images for method in comparison.methods}
    pairs = zip(images[difference.first], images[difference.second], strict=True)
    values = (first.scores[difference.metric] - second.scores[difference.metric] for first, second in pairs)
    return Strip(difference, list(filter(math.isfinite, values)))


def _ticks(strips: list[Strip], metric: Metric) -> list[float]:
    least = 10.0**-metric.digits
    reached = [-least, least]
    for strip in strips:
        reached += strip.values
        reached += [end for end in (strip.difference.low, strip.difference.high) if end is not None]
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(min(reached), max(reached))
    return [round(float(tick), 10) for tick in ticks]
