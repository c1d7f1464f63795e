"""Cuts the parts that findings are about from a PDF's pages, with their numbers outlined."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pypdfium2
from PIL import ImageDraw

from upscale_audit.imaging.images.crops import data_uri
from upscale_audit.papers.finders.relations import digits
from upscale_audit.papers.reading.blocks import Block, Box
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper
from upscale_audit.papers.reading.pdf_content import Rectangle

SCALE = 2.5  # pixels a point, at which 6-point type is still legible
SHOWN_SCALE = 1.8  # CSS pixels a point, at which 9-point type is as large as the page's own
MAX_SIDE = 3000  # pixels of a rendered page, which bounds the memory that a poster takes
MAX_CROPPED = 200  # tables and paragraphs of one paper, which bounds the page's size. The rest are shown as text.
PALETTE = 128  # colours; enough for grey text and two outlines, in a smaller file
# In points
MARGIN, OUTLINE_MARGIN = 6, 1.5
TEXT_CONTEXT = 26  # two lines above and below
COLOURS = {"questioned": (200, 30, 30), "against": (20, 90, 200)}

Outlines = dict[Number, Literal["questioned", "against"]]


@dataclass(frozen=True)
class Crop:
    page: int
    width: int  # in CSS pixels
    address: str  # a data: URL


@dataclass(frozen=True, eq=False)
class _Region:
    """The part of one block that lies on one page."""

    block: Block
    page: int
    boxes: dict[Number, Box]
    outlines: Outlines


def crops_of(path: Path, paper: Paper, exhibits: list[Outlines]) -> list[list[Crop]]:
    """Make, for each set of numbers, a crop of every table or paragraph that has one. Only a PDF has any."""
    regions = [_regions(paper, outlines) if index < MAX_CROPPED else [] for index, outlines in enumerate(exhibits)]
    by_page: dict[int, list[_Region]] = {}
    for own in regions:
        for region in own:
            by_page.setdefault(region.page, []).append(region)
    crops: dict[_Region, Crop] = {}
    if by_page:
        with closing(pypdfium2.PdfDocument(path)) as document:
            for number, on_page in by_page.items():
                with closing(document[number - 1]) as page, closing(page.get_textpage()) as text:
                    rendered = _RenderedPage(page, text)
                    crops |= {region: rendered.crop(region) for region in on_page}
    return [[crops[region] for region in own] for own in regions]


def _regions(paper: Paper, outlines: Outlines) -> list[_Region]:
    """List the regions, with tables first, since a caption is shown above them."""
    regions: dict[tuple[bool, int, int], _Region] = {}
    for number in outlines:
        if box := paper.box_at(number.start):
            index = paper.block_at(number.start)
            block = paper.blocks[index]
            key = block.kind != "table", index, box.page
            regions.setdefault(key, _Region(block, box.page, {}, outlines)).boxes[number] = box
    return [regions[key] for key in sorted(regions)]


def _rectangle(box: Box) -> Rectangle:
    return Rectangle(box.left, box.bottom, box.right, box.top)


def _frame(region: _Region) -> Rectangle:
    """Return the whole of a table on its page, or the lines round a paragraph's numbers."""
    cells = [cell.box for row in region.block.cells for cell in row if cell.box and cell.box.page == region.page]
    if cells:
        return Rectangle.around(map(_rectangle, cells))
    own = Rectangle.around(map(_rectangle, region.boxes.values()))
    lines = [_rectangle(box) for _, box in region.block.lines if box.page == region.page]
    column = Rectangle.around(line for line in lines if line.shared_width(own) >= 0)
    return column._replace(bottom=own.bottom - TEXT_CONTEXT, top=own.top + TEXT_CONTEXT)


class _RenderedPage:
    def __init__(self, page: pypdfium2.PdfPage, text: pypdfium2.PdfTextPage) -> None:
        self._text = text
        self._scale = min(SCALE, MAX_SIDE / max(page.get_size()))
        bitmap = page.render(scale=self._scale)
        self._image = bitmap.to_pil().convert("RGB")
        self._converter = bitmap.get_posconv(page)

    def crop(self, region: _Region) -> Crop:
        image = self._image.copy()
        draw = ImageDraw.Draw(image, "RGBA")
        # The numbers in question are drawn last, since their neighbours' outlines may overlap them.
        for number in sorted(region.boxes, key=lambda number: region.outlines[number] == "questioned"):
            box = self._narrowed(_rectangle(region.boxes[number]), digits(number))
            colour = COLOURS[region.outlines[number]]
            draw.rectangle(self._pixels(box, OUTLINE_MARGIN), fill=(*colour, 30), outline=colour, width=2)
        cropped = image.crop(self._pixels(_frame(region), MARGIN))
        width = round(cropped.width * SHOWN_SCALE / self._scale)
        return Crop(region.page, width, data_uri(cropped.quantize(PALETTE)))

    def _narrowed(self, box: Rectangle, printed: str) -> Rectangle:
        """Narrow the box of a line or a cell to the number itself, if it is printed there just once."""
        found = []
        with closing(self._text.search(printed)) as search:
            for start, count in iter(search.get_next, None):
                own = Rectangle.around(self._text.get_charbox(index) for index in range(start, start + count))
                if box.holds((own.left + own.right) / 2, (own.bottom + own.top) / 2):
                    found.append(own)
        return found[0] if len(found) == 1 else box

    def _pixels(self, box: Rectangle, margin: float) -> tuple[int, int, int, int]:
        corners = (box.left - margin, box.bottom - margin), (box.right + margin, box.top + margin)
        xs, ys = zip(*(self._converter.to_bitmap(*corner) for corner in corners), strict=True)
        return max(min(xs), 0), max(min(ys), 0), min(max(xs), self._image.width), min(max(ys), self._image.height)
