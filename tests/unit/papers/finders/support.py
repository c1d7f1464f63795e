"""Invented tables, and what the finders say of a paper in Markdown."""

from functools import cache

from upscale_audit.papers.finders import find_relations
from upscale_audit.papers.finders.relations import digits
from upscale_audit.papers.reading.grids import grids_of
from upscale_audit.papers.reading.markdown import read_markdown
from upscale_audit.papers.reading.paper import Paper

SCORES = """# Results

Table 1: PSNR/SSIM. The best is bold, and the second best is underlined.

| Method | Scale | Params | Harbour | Orchard | Meadow |
|---|---|---|---|---|---|
| Bicubic | ×2 | - | 33.61/0.9291 | 30.22/0.8683 | 26.85/0.8401 |
| Plainnet | ×2 | 57K | 36.62/0.9541 | 32.41/0.9062 | 29.48/0.8941 |
| Deepnet | ×2 | 665K | 37.51/0.9584 | 33.02/0.9121 | 30.73/0.9138 |
| Widenet | ×2 | 1.5M | 37.74/0.9591 | 33.27/0.9143 | 31.28/0.9193 |
| Sharpnet | ×2 | 715K | <u>37.96</u>/<u>0.9602</u> | <u>33.58</u>/<u>0.9174</u> | <u>32.07</u>/<u>0.9281</u> |
| Zoomer (ours) | ×2 | 694K | **38.13**/**0.9611** | **33.81**/**0.9196** | **32.52**/**0.9322** |
| Bicubic | ×3 | - | 30.37/0.8681 | 27.53/0.7741 | 24.44/0.7348 |
| Plainnet | ×3 | 57K | 32.72/0.9089 | 29.27/0.8207 | 26.21/0.7987 |
| Deepnet | ×3 | 665K | 33.64/0.9211 | 29.74/0.8312 | 27.12/0.8277 |
| Widenet | ×3 | 1.5M | 34.06/0.9247 | 29.98/0.8349 | 27.54/0.8374 |
| Sharpnet | ×3 | 715K | <u>34.34</u>/<u>0.9268</u> | <u>30.29</u>/<u>0.8414</u> | <u>28.14</u>/<u>0.8517</u> |
| Zoomer (ours) | ×3 | 694K | **34.59**/**0.9286** | **30.48**/**0.8452** | **28.61**/**0.8613** |

"""


COUNTS = """Table 1: The growers, n (%).

| | Soaked (n = 80) | Dry (n = 60) |
|---|---|---|
| Age, years | 41 (9.5) | 43 (8.1) |
| North | 35 (43.8) | 22 (36.7) |
| South | 29 (36.3) | 25 (41.7) |
| East | 16 (20.0) | 13 (21.7) |
| Owns a frame | 31 (40.8) | 19 (31.7) |
"""


SUMS = """| Crop | East | West | North | Total |
|---|---|---|---|---|
| Apples | 412 | 388 | 455 | 1255 |
| Pears | 127 | 164 | 139 | 430 |
| Plums | 236 | 219 | 271 | 726 |
| Total | 775 | 771 | 865 | 2411 |
"""


MEANS = """| Tagger | Size | Maps | Bills | Notes | Avg. | P | R | F1 |
|---|---|---|---|---|---|---|---|---|
| Rules | 3 | 61.2 | 70.4 | 55.1 | 62.2 | 80.0 | 40.0 | 53.3 |
| Trees | 40 | 66.0 | 74.9 | 59.3 | 66.7 | 75.5 | 60.1 | 66.9 |
| Net | 110 | 71.8 | 80.2 | 66.4 | 72.8 | 82.3 | 77.9 | 80.0 |
"""


@cache
def read(text):
    paper = Paper(read_markdown(text))
    return paper, grids_of(paper)


def relations(text, *kinds):
    return [one for one in find_relations(*read(text)) if not kinds or one.kind in kinds]


def findings(text, *kinds):
    return [(one.kind, digits(one.numbers[0]), one.against) for one in relations(text, *kinds) if not one.holds]


def asides(text):
    return sorted({one.aside for one in relations(text)} - {""})


def table(rows, caption="Scores."):
    """Write a table from rows that are lists of cells, or strings with bars between the cells."""
    rows = [row.split("|") if isinstance(row, str) else row for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"Table 1: {caption}", "", lines[0], "|---" * len(rows[0]) + "|", *lines[1:], "", ""])
