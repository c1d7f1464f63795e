"""The regions of a method's worst images, as rows of text."""

from upscale_audit.compare.regions import NOTABLE
from upscale_audit.compare.result import Method

LISTED = 10  # images; the JSON has them all
SCALE = (
    f"A score says how far a change stands out from those around it: about 1 is usual, and {NOTABLE} or more is "
    "notable. A region is called changed unless one picture clearly holds what the other lacks. This is no diagnosis."
)


def count_notable(method: Method) -> int:
    return sum(image.worst_score >= NOTABLE for image in method.images)


def heading(method: Method) -> str:
    counts = f"{count_notable(method):,} of {len(method.images):,}"
    listed = f"The {LISTED} worst (--json has all)" if len(method.images) > LISTED else "Worst first"
    return f"{method.name}: a notable region in {counts} images. {listed}:"


def region_rows(method: Method) -> list[list[object]]:
    rows: list[list[object]] = [["Image", "Masked blocks", "Kind", "Became", "Score", "x", "y", "Size"]]
    for image in method.ranked[:LISTED]:
        start = [image.image, "–" if image.masked_share is None else f"{image.masked_share:.1%}"]
        if not image.regions:
            rows.append([*start, "none"])
        for box in image.regions:
            rows.append(
                [*start, box.kind, box.brightness, f"{box.score:.2f}", box.x, box.y, f"{box.width}×{box.height}"]
            )
            start = ["", ""]
    return rows
