"""Finds the pages and tables of a PDF that are images or outlines, and so have no text to read."""

from upscale_audit.papers.reading.pdf_captions import CAPTION_OPENING, SUBCAPTION, Caption
from upscale_audit.papers.reading.pdf_content import Content, Rectangle
from upscale_audit.papers.reading.pdf_lines import Line

MIN_WORDS = 40  # A scanned page may still carry a stamp or a page number.
FULL_SCAN_SHARE = 0.7  # of the page
MIN_SCAN_SHARE = 0.25  # A scan inside one-inch margins covers 0.63, and a logo far less.
# An outlined character has about 20 path segments, so these are some 150 and 15 characters.
MIN_PAGE_SEGMENTS, MIN_TABLE_SEGMENTS = 3000, 300
# In ems of the caption
MAX_CAPTION_GAP = 3  # to the table's first ink
MIN_TABLE_HEIGHT = 2
MIN_TABLE_WIDTH = 8

IMAGE = "is a picture"  # Ledgers quote these words in their excuses.
OUTLINES = "is drawn as outlines, not as text"


def is_full_scan(content: Content) -> bool:
    return len(content.words) < MIN_WORDS and _share_in_images(content) > FULL_SCAN_SHARE


def why_page_is_unread(content: Content, lines: list[Line]) -> str | None:
    """Say what a page with hardly any text has instead. A page with a caption holds a figure or a table."""
    if is_full_scan(content):
        return IMAGE
    if len(content.words) >= MIN_WORDS or any(CAPTION_OPENING.match(line.text) for line in lines):
        return None
    if _share_in_images(content) > MIN_SCAN_SHARE:
        return IMAGE
    if sum(shape.segments for shape in content.shapes) >= MIN_PAGE_SEGMENTS:
        return OUTLINES
    return None


def why_table_is_unread(caption: Caption, content: Content, lines: list[Line]) -> str | None:
    """Say what stands beside a caption for which no table was found, if that is an image or outlines."""
    first = caption.lines[0]
    for direction in (-1, 1):
        space = _space_beside(caption, content, lines, direction)
        if space is None:
            continue
        images = [image.turned(first.turns) for image in content.images]
        images = [image for image in images if image.width > MIN_TABLE_WIDTH * first.size and _lies_in(image, space)]
        if _reaches(caption, images):
            return IMAGE
        shapes = [shape for shape in content.shapes if _lies_in(shape.bounds.turned(first.turns), space)]
        is_enough = sum(shape.segments for shape in shapes) >= MIN_TABLE_SEGMENTS
        if is_enough and _reaches(caption, [shape.bounds.turned(first.turns) for shape in shapes]):
            return OUTLINES
    return None


def _share_in_images(content: Content) -> float:
    return sum(image.area for image in content.images) / max(content.page.area, 1)


def _space_beside(caption: Caption, content: Content, lines: list[Line], direction: int) -> Rectangle | None:
    """Return the space without text above a caption (1) or below it (−1), unless it is too low or a figure's."""
    own, first = caption.bounds, caption.lines[0]
    page = content.page.turned(first.turns)
    # A short caption may stand at the margin, while its table is centred.
    space = own._replace(right=max(own.right, own.left + 2 * MIN_TABLE_WIDTH * first.size))
    column = [line for line in lines if line.turns == first.turns and line.bounds.shared_width(space) > 0]
    if direction > 0:
        above = [line for line in column if line.baseline > own.top]
        nearest = min(above, key=lambda line: line.baseline, default=None)
        space = space._replace(bottom=own.top, top=nearest.baseline if nearest else page.top)
    else:
        below = [line for line in column if line.baseline < own.bottom]
        nearest = max(below, key=lambda line: line.baseline, default=None)
        space = space._replace(bottom=nearest.baseline if nearest else page.bottom, top=own.bottom)
        if nearest and _is_of_figure(nearest):
            return None
    return space if space.height > MIN_TABLE_HEIGHT * first.size else None


def _is_of_figure(line: Line) -> bool:
    opening = CAPTION_OPENING.match(line.text)
    return bool(SUBCAPTION.match(line.text) or (opening and not opening["table"]))


def _lies_in(box: Rectangle, space: Rectangle) -> bool:
    """Tell whether a drawing fits the space from top to bottom. It may be wider, as a table is than its caption."""
    slack = box.height / 10  # An image's blank border may run under the text.
    return box.shared_width(space) > 0 and space.bottom - slack < box.bottom and box.top < space.top + slack


def _reaches(caption: Caption, drawings: list[Rectangle]) -> bool:
    own, em = caption.bounds, caption.lines[0].size
    return any(max(own.bottom - box.top, box.bottom - own.top) < MAX_CAPTION_GAP * em for box in drawings)
