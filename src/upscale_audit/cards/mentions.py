"""Finds the parameter counts, sizes and accuracies that a card states for its own model."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

from upscale_audit.cards.subjects import FIGURE, Subjects
from upscale_audit.claims.rules.units import NUMBER, unit_of
from upscale_audit.papers.reading import blocks
from upscale_audit.papers.reading.files import read_text
from upscale_audit.papers.reading.front_matter import CardResult, FrontMatter, split_front_matter
from upscale_audit.papers.reading.grids import Grid
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper
from upscale_audit.papers.reading.read import MARKDOWN

Quantity = Literal["parameters", "size", "accuracy"]

# In these patterns, # stands for the figure.
PARAMETERS = re.compile(r"#[ -]*(\w+ )?param|\bparam\D{0,25}#", re.IGNORECASE)
SIZE = re.compile(r"size|file|onnx|download|disk|weighs|param", re.IGNORECASE)
# Between "accuracy" and the figure, digits may occur only in names, such as "CIFAR-10".
ACCURACY = re.compile(r"#\W*([\w-]+ ){0,2}accura|(accuracy|\bacc\b|top.?1)(\D|(?<=[\w-])\d){0,40}#", re.IGNORECASE)
OTHER_ACCURACY = re.compile(
    r"(top.?[2-9]|top.?1\d|@ ?[2-9]|@ ?1\d|balanced|macro)[^,;]{0,30}#|#[^,;]{0,9}(top.?[2-9]|balanced)", re.IGNORECASE
)
ACCURACY_METRIC = re.compile(r"(?:.*[\W_])?acc(?:uracy)?|top.?1", re.IGNORECASE)  # a `type` in a model-index
LABEL_UNIT = re.compile(r"\(([KMGB]|[kKMG]i?B)\)[^\d(]{0,20}#")
CLASS_COLUMN = re.compile(r"class(?:es)?\b|label|categor|digit", re.IGNORECASE)
ALL_CLASSES = re.compile(r"(overall|all|total)\b", re.IGNORECASE)
MEAN_OF_CLASSES = re.compile(r"mean|average|avg|macro|weighted", re.IGNORECASE)
MIN_PARAMETERS = 100  # A smaller number with no unit counts settings, not weights.


@dataclass(frozen=True)
class Mention:
    """A figure that the card states for its own model."""

    number: Number
    quantity: Quantity
    label_unit: str = ""  # as in "Params (M): 11.7"
    test_set: str = ""  # of a result in a model-index
    table: int | None = None
    class_label: str = ""  # in a table of classes, as the card prints it
    class_name: str = ""  # the same, as a figure's name in the ledger

    def agrees(self, other: "Mention") -> bool:
        """Whether both could be the same result, such as 11.7M and 11,689,512."""
        if self.test_set and other.test_set and self.test_set != other.test_set:
            return False
        (low, high), (other_low, other_high) = self._range, other._range
        return low < other_high and other_low < high

    @property
    def _range(self) -> tuple[Fraction | float, Fraction | float]:
        """The values that round to the figure, in parameters, bytes or percent."""
        figure = self.number.figure
        unit = unit_of(figure.unit or self.label_unit)
        is_fraction = self.quantity == "accuracy" and figure.number <= 1
        smaller, larger = unit.sizes if unit else (100, 100) if is_fraction else (1, 1)
        return figure.low * smaller, figure.high * larger


def find_mentions(card: Path, paper: Paper, grids: list[Grid], model: Path) -> list[Mention]:
    front = split_front_matter(read_text(card))[0] if card.suffix.lower() in MARKDOWN else FrontMatter()
    titles = [block.text for block in paper.blocks[:1] if block.kind == "heading"]
    index_names = {result.model for result in front.results}
    sole_name = index_names if len(index_names) == 1 else ()
    subjects = Subjects(paper, [model.name, *titles, *sole_name])

    results = dict(_result_blocks(paper, front.results))
    mentions = list(_in_text(paper, subjects, skipped=set(results)))
    for grid in grids:
        mentions += _in_table(grid, subjects)
    for index, result in results.items():
        if sole_name or subjects.is_own_name(result.model):
            mentions += _in_result(result, paper.numerals_in(paper.stretches[index]))
    return sorted(mentions, key=lambda mention: mention.number.start)


def _result_blocks(paper: Paper, results: list[CardResult]) -> Iterator[tuple[int, CardResult]]:
    """Pairs each result of the model-index with the paragraph that the reader made of it, at the end of the text."""
    waiting = list(results)
    for index, block in reversed(list(enumerate(paper.blocks))):
        if waiting and block.text == blocks.paragraph(waiting[-1].sentence).text:
            yield index, waiting.pop()


def _in_result(result: CardResult, numbers: list[Number]) -> Iterator[Mention]:
    """Goes by the metric's `type`, since its name is free text. The value is the paragraph's last number."""
    is_accuracy = ACCURACY_METRIC.fullmatch(result.kind or result.metric)
    is_other = OTHER_ACCURACY.search(f"{result.kind} {FIGURE}") or OTHER_ACCURACY.search(f"{result.metric} {FIGURE}")
    has_value = numbers and result.value[0] in "0123456789." and 0 <= numbers[-1].figure.number <= 100
    if is_accuracy and not is_other and has_value:
        yield Mention(numbers[-1], "accuracy", test_set=result.sentence.rpartition(" = ")[0])


def _in_text(paper: Paper, subjects: Subjects, skipped: set[int]) -> Iterator[Mention]:
    for number in paper.numbers:
        index = paper.block_at(number.start)
        if number.naming or index in skipped or paper.blocks[index].kind in ("table", "code"):
            continue
        sentence = paper.sentence_at(number.start)
        before = paper.text[sentence.start : number.start].removesuffix(number.hedge)
        after = paper.text[(number.spread or number).end : sentence.end]
        text = _around_figure(before, after)
        quantity = _quantity(number, text)
        is_spread = before.rstrip().endswith("±")
        if quantity and not is_spread and subjects.is_own_in_sentence(number, text, is_score=quantity == "accuracy"):
            yield Mention(number, quantity, _label_unit(number, text))


def _in_table(grid: Grid, subjects: Subjects) -> Iterator[Mention]:
    has_classes = CLASS_COLUMN.search(grid.corner.text)
    row_names = Counter(row.name for row in grid.rows)
    for entry in grid.entries:
        if row_names[grid.rows[entry.row].name] > 1 and not has_classes:  # Each row is another variant or setting.
            continue
        number, row, column = entry.number, grid.rows[entry.row].text, grid.columns[entry.column].text
        if not has_classes or ALL_CLASSES.match(row):
            text = _around_figure(f"{row}, {column}: ", "")
            quantity = _quantity(number, text)
            if quantity and subjects.is_own_cell(number, [row, column]):
                yield Mention(number, quantity, _label_unit(number, text), table=grid.block)
        elif not MEAN_OF_CLASSES.match(row):
            column = column.lower().replace("recall", "accuracy")  # A class's recall is its accuracy.
            name = re.sub(r"\W+", "_", row, flags=re.ASCII).strip("_") or f"class_{entry.row}"
            is_accuracy = _quantity(number, _around_figure(f"{column}: ", "")) == "accuracy"
            if is_accuracy and subjects.is_own_cell(number, [column]):
                yield Mention(number, "accuracy", table=grid.block, class_label=row, class_name=name)


def _around_figure(before: str, after: str) -> str:
    return before.replace(FIGURE, "") + FIGURE + after.replace(FIGURE, "")


def _label_unit(number: Number, text: str) -> str:
    found = LABEL_UNIT.search(text)
    return found[1] if found and not number.figure.unit else ""


def _quantity(number: Number, text: str) -> Quantity | None:
    """Says what the figure measures, from its unit and the words around it."""
    figure = number.figure
    unit = unit_of(figure.unit or _label_unit(number, text))
    dimension = unit.dimension if unit else ""
    if not dimension and figure.places > 0:
        dimension = "%"  # A bare decimal may be a share.
    elif not dimension and figure.number >= MIN_PARAMETERS:
        dimension = NUMBER
    is_share = dimension == "%" and 0 <= figure.number <= 100
    if dimension == NUMBER and PARAMETERS.search(text):
        return "parameters"
    if dimension == "bytes" and SIZE.search(text):
        return "size"
    if is_share and ACCURACY.search(text) and not OTHER_ACCURACY.search(text):
        return "accuracy"
    return None
