"""`init --model`: finds a card's figures that its model can settle, and drafts a claim and a test for each."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from upscale_audit.cards.onnx_file import model_files
from upscale_audit.claims.rules.units import NUMBER, unit_of
from upscale_audit.papers.audit.drafting.claims import Drafter, draft_claims
from upscale_audit.papers.audit.drafting.draft import Draft
from upscale_audit.papers.audit.drafting.project import Project, relative_path
from upscale_audit.papers.reading.grids import Grid, grids_of
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper
from upscale_audit.papers.reading.read import read_paper

# In a mention's text, # stands for its number.
PARAMETERS = re.compile(r"#[ -]*(\w+ )?param|\bparam\D{0,25}#", re.IGNORECASE)
ACCURACY = re.compile(r"#\W*([\w-]+ ){0,2}accura|(accuracy|\bacc\b|top.?1)\D{0,40}#", re.IGNORECASE)
OTHER_ACCURACY = re.compile(r"(top.?[2-9]|balanced|macro)[^,;]{0,30}#|#[^,;]{0,9}(top.?[2-9]|balanced)", re.IGNORECASE)
OTHER_SIZE = re.compile(r"memory|\bV?RAM\b|GPU|data ?set|corpus", re.IGNORECASE)
CHECKSUM = re.compile(r"sha-?256\b.{0,80}?\b[0-9a-f]{8,64}\b", re.IGNORECASE | re.DOTALL)
CLASS_COLUMN = re.compile(r"class|label|categor|digit", re.IGNORECASE)
ALL_CLASSES = re.compile(r"(overall|all|total)\b", re.IGNORECASE)
MEAN_OF_CLASSES = re.compile(r"mean|average|avg|macro|weighted", re.IGNORECASE)
LABEL_UNIT = re.compile(r"\(([KMGB]|[kKMG]i?B)\)[^\d(]{0,20}#")

HEADER = '''\
"""Drafted by `upscale-audit init`. Delete a test, and its claim, if that figure is about another model."""

from pathlib import Path

import pytest

from upscale_audit import cards

MODEL = Path(__file__).parent / {model}
'''
TEST = """

@pytest.mark.claim("{id}", "original")
def test_{name}(check):
    {body}
"""
ANSWERS = '''

def measure(item):
    """One item of the test set: its class's number, and the model's."""
    return {"label": ..., "answer": ...}


def accuracy(check, of_class=None):
    check.unwritten("Name the test set's items, and write `measure`, in check_card.py.")
    rows = check.recorded("answers", [...], measure, inputs=cards.model_files(MODEL))
    return cards.accuracy(rows["label"], rows["answer"], of_class=of_class)
'''
PARITY = """\
check.unwritten("Give your PyTorch module, and a real input for it, in check_card.py.")
    module, examples = ..., [...]
    cards.check_parity(check, module, MODEL, examples)"""
BY_CLASS = """\
for number, name in enumerate({names}):  # in the order of the classes' numbers
        cards.check_accuracy(check, accuracy(check, of_class=number), name)"""


@dataclass(frozen=True)
class Mention:
    number: Number
    text: str  # its sentence, or its row's and column's labels
    table: int | None = None
    row: str = ""  # its class, in a table of classes

    @property
    def label_unit(self) -> str:
        """As in "Params (M): 11.7"."""
        found = LABEL_UNIT.search(self.text)
        return found[1] if found and not self.number.figure.unit else ""

    @property
    def dimension(self) -> str:
        unit = unit_of(self.number.figure.unit or self.label_unit)
        return unit.dimension if unit else ""


def draft_card(card: Path, model: Path, folder: Path) -> Project:
    model_files(model)  # so that a wrong file is refused before anything is written
    project = Project(card, read_paper(card), folder, "card")
    card_file = relative_path(card, folder)
    drafter = CardDrafter(project.paper)
    drafter.draft(card_file)
    project.claims = drafter.claims + draft_claims(project.paper, project.name, besides=drafter.taken)
    project.files["check_card.py"] = HEADER.format(model=_literal(relative_path(model, folder))) + drafter.tests
    if project.holds_paper:  # so that the tests can import the modules beside the card
        project.files["pytest.ini"] += f"pythonpath = {shlex.quote(Path(card_file).parent.as_posix())}\n"
    project.write()
    return project


class CardDrafter:
    """Each figure gets a claim of its own, so that one that is checked never vouches for its sentence's others."""

    def __init__(self, paper: Paper) -> None:
        self._paper, self._phrases = paper, Drafter(paper, "card")
        self._mentions = list(_mentions(paper))
        self.claims: list[Draft] = []
        self.taken: set[Number] = set()
        self.tests = ""

    def draft(self, card_file: str) -> None:
        self._fact("parameters", "The model has {parameters}%s parameters.", list(filter(_is_count, self._mentions)))
        self._fact("size", "Its file takes {size}%s.", list(filter(_is_size, self._mentions)))
        if CHECKSUM.search(self._paper.text):
            body = f"cards.check_checksum(check, MODEL, Path(__file__).parent / {_literal(card_file)})"
            self._add("checksum", "Its file has the SHA-256 that the card prints.", {}, body)
        self._add("parity", "Its export gives the outputs of the PyTorch module.", {}, PARITY)
        self._accuracies([mention for mention in self._mentions if _is_accuracy(mention)])

    def _fact(self, name: str, statement: str, mentions: list[Mention]) -> None:
        """The first mention, and its repeats. A table with several compares models."""
        mentions = _outside_comparisons(mentions)
        if not mentions:
            return
        unit = mentions[0].label_unit
        body = f"cards.check_{name}(check, MODEL{unit and f', unit={_literal(unit)}'})"
        self._add(name, statement % (unit and f" {unit}"), {name: _by_spelling(mentions)[0]}, body)

    def _accuracies(self, mentions: list[Mention]) -> None:
        overall = _by_spelling(_outside_comparisons([mention for mention in mentions if not mention.row]))
        in_classes = [mention for mention in mentions if mention.row]
        in_classes = [mention for mention in in_classes if mention.table == in_classes[0].table]
        by_class = {mention.row: [mention] for mention in in_classes}
        if len(by_class) < len(in_classes):  # It has several columns of them, and stays an ordinary draft.
            by_class = {}
        if overall or by_class:
            self.tests += ANSWERS
        for count, repeats in enumerate(overall, 1):
            name = "accuracy" if count == 1 else f"accuracy-{count}"
            body = "cards.check_accuracy(check, accuracy(check))"
            self._add(name, "Its accuracy is {accuracy}.", {"accuracy": repeats}, body)
        if by_class:
            statement = f"Its accuracy is {', '.join(f'{{{name}}} on {name}' for name in by_class)}."
            self._add("accuracy-by-class", statement, by_class, BY_CLASS.format(names=_literal(list(by_class))))

    def _add(self, name: str, statement: str, figures: dict[str, list[Mention]], body: str) -> None:
        numbers = [(key, mention.number) for key, mentions in figures.items() for mention in mentions]
        self.taken |= {number for _, number in numbers}
        claim = Draft(
            id=f"card.{name}",
            section=self._paper.where(numbers[0][1].start) if numbers else "the whole card",
            statement=statement,
            at=[self._phrases.phrase(number, key) for key, number in numbers],
            printed={key: number.spelling for key, number in numbers},
            draft=False,
        )
        self.claims.append(claim)
        self.tests += TEST.format(id=claim.id, name=name.replace("-", "_"), body=body)


def _literal(value: str | list[str]) -> str:
    """As Python, with the double quotes of the rest of the file."""
    return json.dumps(value, ensure_ascii=False)


def _mentions(paper: Paper) -> Iterator[Mention]:
    in_tables = {mention.number: mention for grid in grids_of(paper) for mention in _cells(grid)}
    for number in paper.numbers:
        if number in in_tables:
            yield in_tables[number]
        elif not number.naming:
            sentence = paper.sentence_at(number.start)
            before, after = paper.text[sentence.start : number.start], paper.text[number.end : sentence.end]
            yield Mention(number, f"{before.replace('#', '')}#{after.replace('#', '')}")


def _cells(grid: Grid) -> Iterator[Mention]:
    for entry in grid.entries:
        row, column = (label.text.replace("#", "") for label in (grid.rows[entry.row], grid.columns[entry.column]))
        if not CLASS_COLUMN.search(grid.corner.text) or ALL_CLASSES.match(row):
            yield Mention(entry.number, f"{row}, {column}: #", grid.block)
        elif MEAN_OF_CLASSES.match(row):
            yield Mention(entry.number, "#", grid.block)
        else:  # A class's recall is its accuracy.
            name = re.sub(r"\W+", "_", row, flags=re.ASCII).strip("_") or f"class_{entry.row}"
            yield Mention(entry.number, f"{column.lower().replace('recall', 'accuracy')}: #", grid.block, name)


def _is_count(mention: Mention) -> bool:
    figure = mention.number.figure
    is_large = mention.dimension == NUMBER or (not mention.dimension and figure.places <= 0 and figure.number >= 100)
    return is_large and bool(PARAMETERS.search(mention.text))


def _is_size(mention: Mention) -> bool:
    return mention.dimension == "bytes" and not OTHER_SIZE.search(mention.text)


def _is_accuracy(mention: Mention) -> bool:
    figure = mention.number.figure
    is_share = mention.dimension == "%" or (not mention.dimension and figure.places > 0)
    is_named = ACCURACY.search(mention.text) and not OTHER_ACCURACY.search(mention.text)
    return is_share and 0 <= figure.number <= 100 and bool(is_named)


def _outside_comparisons(mentions: list[Mention]) -> list[Mention]:
    in_table = Counter(mention.table for mention in mentions)
    return [mention for mention in mentions if mention.table is None or in_table[mention.table] == 1]


def _by_spelling(mentions: list[Mention]) -> list[list[Mention]]:
    groups: dict[str, list[Mention]] = {}
    for mention in mentions:
        groups.setdefault(mention.number.spelling, []).append(mention)
    return list(groups.values())
