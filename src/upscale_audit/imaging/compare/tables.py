"""A comparison as rows of text, JSON and CSV. Each states the protocol."""

import csv
import io
import math
from dataclasses import asdict
from typing import Any

from upscale_audit.base.console import plain
from upscale_audit.base.output import CHECKSUM, Kind, opens_with, sealed, text_cell, unedited
from upscale_audit.imaging.compare.differences import describe, describe_within_folders
from upscale_audit.imaging.compare.metrics import Metric
from upscale_audit.imaging.compare.result import Comparison, Method, PairedDifference, Scored

CSV_TABLE = Kind("unedited table of scores", unedited(opens_with(r"method,image,[\w,]+,protocol\n")))
MIN_P = 0.0001  # that is printed


def score_rows(comparison: Comparison) -> list[list[str]]:
    """A row for each method. With folders, a row for each of them comes before that of their mean."""
    metrics = comparison.protocol.metrics

    def cells(method: Method) -> list[str]:
        return [*(number(method.scores[metric.key], metric) for metric in metrics), f"{len(method.images):,}"]

    rows = [["Method", *(["Folder"] if comparison.folders else []), *map(heading, metrics), "Images"]]
    for method in comparison.methods:
        rows += [[method.name, folder, *cells(part)] for folder, part in method.folders.items()]
        rows.append([method.name, *(["(mean of folders)"] if comparison.folders else []), *cells(method)])
    return rows


def difference_rows(comparison: Comparison, *, within_folders: bool = False) -> list[list[str]]:
    metrics = {metric.key: metric for metric in comparison.protocol.metrics}
    rows = [[*(["Folder"] if within_folders else []), "Difference", "Score", "Mean", "95% interval", "p", "Finding"]]
    for one in comparison.folder_differences if within_folders else comparison.differences:
        metric = metrics[one.metric]
        mean, low, high = (number(value, metric, sign="+") for value in (one.mean, one.low, one.high))
        interval = f"{low} to {high}" if low else ""
        finding = _finding(one, comparison.protocol.from_inputs)
        cells = [f"{one.first} − {one.second}", heading(metric), mean, interval, _p(one.p_value), finding]
        rows.append([one.folder, *cells] if one.folder else cells)
    return rows


def as_json(comparison: Comparison) -> dict[str, Any]:
    protocol = comparison.protocol
    return {
        "protocol": {
            "channel": protocol.channel,
            "grey_rgb": protocol.grey_rgb,
            "shave": protocol.shave,
            "from_inputs": protocol.from_inputs,
            "text": protocol.text,
            "test": describe(comparison) if comparison.differences else None,
            "folder_test": describe_within_folders(comparison) if comparison.folder_differences else None,
        },
        "methods": [_json_method(method) for method in comparison.methods],
        "differences": [asdict(one) for one in comparison.differences],
        "folder_differences": [asdict(one) for one in comparison.folder_differences],
        "n_images": comparison.count,
        "n_images_colour": comparison.from_colour,
        "n_images_grey_as_colour": protocol.grey_as_colour,
        "n_images_unusable": len(comparison.problems),
        "n_images_cropped": len(comparison.cropped),
        "n_images_mismatched": len(comparison.mismatched),
        "n_files_unpaired": len(comparison.unpaired),
        "n_pixels_clipped": comparison.clipped_pixels,
        "remarks": comparison.remarks,
    }


def as_csv(comparison: Comparison) -> str:
    """CSV has no comments, so the protocol is a column, and stays with a row that is filtered or merged."""
    keys = [metric.key for metric in comparison.protocol.metrics]
    masked = comparison.methods[0].images[0].masked_share is not None
    protocol = plain(" ".join([comparison.protocol.text, *comparison.remarks, f"({CHECKSUM})"]))
    text = io.StringIO()
    print(",".join(["method", "image", *keys, *(["masked_share"] if masked else []), "protocol"]), file=text)
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for method in comparison.methods:
        for one in method.images:
            numbers = [*(one.scores[key] for key in keys), *([one.masked_share] if masked else [])]
            writer.writerow([text_cell(method.name), text_cell(one.image), *numbers, protocol])
    return sealed(text.getvalue())


def heading(metric: Metric) -> str:
    return f"{metric.title} ({metric.unit})" if metric.unit else metric.title


def number(value: float | None, metric: Metric, sign: str = "") -> str:
    if value is None:
        return ""
    return "∞" if value == math.inf else f"{value:{sign}.{metric.digits}f}".replace("-", "−")


def _p(value: float | None) -> str:
    if value is None:
        return ""
    return f"<{MIN_P}" if value < MIN_P else f"{value:.4f}"


def _finding(difference: PairedDifference, from_inputs: bool) -> str:
    if difference.higher is None:
        return difference.note or "no clear difference"
    if from_inputs:
        return f"{difference.better} stays closer to the inputs"
    return f"{difference.better} scores {'higher' if difference.better == difference.higher else 'lower, so better'}"


def _json_scores(scored: Scored) -> dict[str, float | None]:
    """JSON has no infinity. `psnr` and `ssim` are always there, and are null where they were not measured."""
    finite = {key: None if value == math.inf else value for key, value in scored.scores.items()}
    return {"psnr": None, "ssim": None, **finite}


def _json_method(method: Method) -> dict[str, Any]:
    images = [
        {"image": one.image, **_json_scores(one), "identical": one.identical}
        | {"shift": one.shift and [one.shift.right, one.shift.down], "swapped": one.swapped, "y_plane": one.y_plane}
        | {"masked_share": one.masked_share, "regions": [asdict(region) for region in one.regions]}
        for one in method.images
    ]
    folders = [
        {"folder": folder, **_json_scores(part), "n_images": len(part.images)}
        for folder, part in method.folders.items()
    ]
    ranking = [one.image for one in method.ranked]
    return {"name": method.name, **_json_scores(method), "folders": folders, "images": images, "worst_first": ranking}
