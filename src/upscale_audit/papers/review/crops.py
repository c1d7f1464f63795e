"""Pictures of the parts of a PDF's pages that a finding is about."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pypdfium2
from PIL import ImageDraw

from upscale_audit.imaging.images.crops import data_uri
from upscale_audit.papers.finders.relations import Relation, digits
from upscale_audit.papers.reading.blocks import Box
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper

SCALE = 2.5  # pixels a point
MAX_SIDE = 3000  # pixels of a rendered page
MAX_CROPPED = 200  # findings of one paper
# In points
MARGIN = 8
TEXT_CONTEXT, TABLE_CONTEXT = 26, 170  # above and below
IN_QUESTION, AGAINST = (200, 30, 30), (20, 90, 200)


@dataclass(frozen=True)
class Crop:
    page: int
    width: int  # in CSS pixels
    address: str  # a data: URL


@dataclass(frozen=True)
class Cropper:
    path: Path
    paper: Paper

    def crops_of(self, relations: list[Relation]) -> list[list[Crop]]:
        """For each, one of every table or paragraph that it involves. Only a PDF has any."""
        if not any(self.paper.box_at(relation.numbers[0].start) for relation in relations):
            return [[] for _ in relations]
        with closing(pypdfium2.PdfDocument(self.path)) as document:
            return [self._crops(document, one) if index < MAX_CROPPED else [] for index, one in enumerate(relations)]

    def _crops(self, document: pypdfium2.PdfDocument, relation: Relation) -> list[Crop]:
        numbers = relation.numbers[:2] if relation.kind in ("best", "second") else relation.numbers
        places: dict[tuple[int, int], dict[Number, Box]] = {}
        for number in numbers:
            if box := self.paper.box_at(number.start):
                places.setdefault((self.paper.block_at(number.start), box.page), {})[number] = box
        crops = []
        for (block, page), boxes in places.items():
            with closing(document[page - 1]) as sheet:
                outlines = {
                    _narrowed(sheet, box, digits(one)): IN_QUESTION if one is numbers[0] else AGAINST
                    for one, box in reversed(boxes.items())
                }
                crops.append(_crop(sheet, self._frame(block, list(boxes.values())), outlines))
        return crops

    def _frame(self, block: int, boxes: list[Box]) -> Box:
        """The lines round a number, or as much of its table as lies near it."""
        own = _around(boxes)
        cells = [
            cell.box for row in self.paper.blocks[block].cells for cell in row if cell.box and cell.box.page == own.page
        ]
        if not cells:
            lines = [
                box
                for _, box in self.paper.blocks[block].lines
                if box.page == own.page and box.left < own.right and own.left < box.right
            ]
            return _around(lines)._replace(bottom=own.bottom - TEXT_CONTEXT, top=own.top + TEXT_CONTEXT)
        table = _around(cells)
        return table._replace(
            bottom=max(table.bottom, own.bottom - TABLE_CONTEXT), top=min(table.top, own.top + 2 * TABLE_CONTEXT)
        )


def _around(boxes: list[Box]) -> Box:
    pages, lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return Box(pages[0], min(lefts), min(bottoms), max(rights), max(tops))


def _narrowed(sheet: pypdfium2.PdfPage, box: Box, printed: str) -> Box:
    """To the number itself, if its line or cell prints it just once."""
    found = []
    with closing(sheet.get_textpage()) as text, closing(text.search(printed)) as search:
        for start, count in iter(search.get_next, None):
            own = _around([Box(box.page, *text.get_charbox(index)) for index in range(start, start + count)])
            if box.left < (own.left + own.right) / 2 < box.right and box.bottom < (own.bottom + own.top) / 2 < box.top:
                found.append(own)
    return found[0] if len(found) == 1 else box


def _crop(sheet: pypdfium2.PdfPage, frame: Box, outlines: dict[Box, tuple[int, int, int]]) -> Crop:
    scale = min(SCALE, MAX_SIDE / max(sheet.get_size()))
    bitmap = sheet.render(scale=scale)
    image, converter = bitmap.to_pil().convert("RGB"), bitmap.get_posconv(sheet)

    def pixels(box: Box, margin: float) -> tuple[int, int, int, int]:
        corners = (box.left - margin, box.bottom - margin), (box.right + margin, box.top + margin)
        xs, ys = zip(*(converter.to_bitmap(*corner) for corner in corners), strict=True)
        return max(min(xs), 0), max(min(ys), 0), min(max(xs), image.width), min(max(ys), image.height)

    for box, colour in outlines.items():
        ImageDraw.Draw(image, "RGBA").rectangle(pixels(box, 1.5), fill=(*colour, 30), outline=colour, width=2)
    cropped = image.crop(pixels(frame, MARGIN))
    address = data_uri(cropped.quantize(128))
    return Crop(frame.page, round(cropped.width * 1.8 / scale), address)
