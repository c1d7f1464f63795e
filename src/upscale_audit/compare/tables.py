"""A comparison as rows of text, JSON, CSV and LaTeX. Each states the protocol."""

import csv
import io
import math
import re
from dataclasses import asdict
from typing import Any

from upscale_audit.base.console import plain
from upscale_audit.base.output import Kind, opens_with, starts_with, text_cell
from upscale_audit.compare.differences import describe
from upscale_audit.compare.protocol import Metric
from upscale_audit.compare.result import Comparison, Difference, Scored

LATEX_OPENING = "% Written by upscale-audit compare.\n"
LATEX_TABLE = Kind("LaTeX table", starts_with(LATEX_OPENING))
CSV_TABLE = Kind("table of scores", opens_with(r"method,image,(lr_)?psnr,(lr_)?ssim,(masked_share,)?protocol\n"))

LATEX_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # After a row's end, or in a ligature, these would act.
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"×": r"$\times$", "σ": r"$\sigma$", "−": "$-$", "∞": r"$\infty$"}
)
SMALLEST_P = 0.0001


def score_rows(comparison: Comparison) -> list[list[str]]:
    metrics = comparison.protocol.metrics
    rows = [["Method", *map(_heading, metrics), "Images"]]
    for method in comparison.methods:
        scores = [_number(method.scores[metric.key], metric) for metric in metrics]
        rows.append([method.name, *scores, f"{comparison.count:,}"])
    return rows


def difference_rows(comparison: Comparison) -> list[list[str]]:
    metrics = {metric.key: metric for metric in comparison.protocol.metrics}
    rows = [["Difference", "Score", "Mean", "95% interval", "p", "Finding"]]
    for one in comparison.differences:
        metric = metrics[one.metric]
        mean, low, high = (_number(value, metric, sign="+") for value in (one.mean, one.low, one.high))
        interval = f"{low} to {high}" if low else ""
        finding = _finding(one, comparison.protocol.from_inputs)
        rows.append([f"{one.first} − {one.second}", _heading(metric), mean, interval, _p(one.p_value), finding])
    return rows


def as_json(comparison: Comparison) -> dict[str, Any]:
    methods = []
    for method in comparison.methods:
        images = [
            {"image": one.image, **_json_scores(one), "identical": one.identical}
            | {"masked_share": one.masked_share, "regions": [asdict(region) for region in one.regions]}
            for one in method.images
        ]
        ranking = [one.image for one in method.ranked]
        methods.append({"name": method.name, **_json_scores(method), "images": images, "worst_first": ranking})
    test = describe(len(methods)) if comparison.differences else None
    return {
        "protocol": asdict(comparison.protocol) | {"text": comparison.protocol.text, "test": test},
        "methods": methods,
        "differences": [asdict(one) for one in comparison.differences],
        "n_images": comparison.count,
        "n_images_colour": comparison.from_colour,
        "n_images_unusable": len(comparison.problems),
        "n_images_cropped": len(comparison.cropped),
        "n_images_mismatched": len(comparison.mismatched),
        "n_files_unpaired": len(comparison.unpaired),
        "remarks": comparison.remarks,
    }


def as_csv(comparison: Comparison) -> str:
    """CSV has no comments, so the protocol is a column, and stays with a row that is filtered or merged."""
    keys = [metric.key for metric in comparison.protocol.metrics]
    masked = comparison.methods[0].images[0].masked_share is not None
    protocol = plain(" ".join([comparison.protocol.text, *comparison.remarks]))
    text = io.StringIO()
    print(",".join(["method", "image", *keys, *(["masked_share"] if masked else []), "protocol"]), file=text)
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for method in comparison.methods:
        for one in method.images:
            numbers = [*(one.scores[key] for key in keys), *([one.masked_share] if masked else [])]
            writer.writerow([text_cell(method.name), text_cell(one.image), *numbers, protocol])
    return text.getvalue()


def as_latex(comparison: Comparison) -> str:
    """Needs no package."""
    text = LATEX_OPENING + _latex_table(score_rows(comparison), "lrrr", [comparison.protocol.text, *comparison.remarks])
    if comparison.differences:
        caption = [describe(len(comparison.methods)), comparison.protocol.text]
        text += "\n" + _latex_table(difference_rows(comparison), "llrrrp{7em}", caption)
    return text


def _heading(metric: Metric) -> str:
    return f"{metric.title} ({metric.unit})" if metric.unit else metric.title


def _number(value: float | None, metric: Metric, sign: str = "") -> str:
    if value is None:
        return ""
    return "∞" if value == math.inf else f"{value:{sign}.{metric.digits}f}".replace("-", "−")


def _p(value: float | None) -> str:
    if value is None:
        return ""
    return f"<{SMALLEST_P}" if value < SMALLEST_P else f"{value:.4f}"


def _finding(difference: Difference, from_inputs: bool) -> str:
    if difference.higher is None:
        return difference.note or "no clear difference"
    return f"{difference.higher} {'stays closer to the inputs' if from_inputs else 'scores higher'}"


def _json_scores(scored: Scored) -> dict[str, float | None]:
    """JSON has no infinity. `psnr` and `ssim` are always there, and are null where they were not measured."""
    finite = {key: None if value == math.inf else value for key, value in scored.scores.items()}
    return {"psnr": None, "ssim": None, **finite}


def _latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", plain(text).translate(LATEX_ESCAPES))


def _latex_table(rows: list[list[str]], columns: str, caption: list[str]) -> str:
    heading, *body = (" & ".join(map(_latex_text, row)) + r" \\" for row in rows)
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_latex_text(' '.join(caption))}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\hline", heading, r"\hline", *body, r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
