"""`init --model`: drafts a claim and a test for each figure that a card states for its own model."""

import json
import shlex
from itertools import combinations
from pathlib import Path

from upscale_audit.cards.checksums import printed_checksums
from upscale_audit.cards.mentions import Mention, Quantity, find_mentions
from upscale_audit.cards.onnx_file import model_files
from upscale_audit.papers.audit.drafting.claims import Drafter
from upscale_audit.papers.audit.drafting.draft import Draft
from upscale_audit.papers.audit.drafting.project import Project, relative_path
from upscale_audit.papers.finders import find_relations
from upscale_audit.papers.reading.grids import grids_of
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper
from upscale_audit.papers.reading.read import read_paper

WHOLE_CARD = "the whole card"  # the section of a claim with no figure
HEADER = '''\
"""Drafted by `upscale-audit init`. Figures that may be about another model are drafts in claims/card.toml."""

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
MEASURE = '''

def measure(item):
    """Returns the true class of one test item, and the model's answer."""
    return {"label": ..., "answer": ...}
'''
ANSWERS = """

def {function}(check, of_class=None):
    check.unwritten({advice})
    rows = check.recorded("{record}", [...], measure, inputs=cards.model_files(MODEL))
    return cards.accuracy(rows["label"], rows["answer"], of_class=of_class)
"""
PARITY = """\
check.unwritten("Give your PyTorch module, and a real input for it, in check_card.py.")
    module, examples = ..., [...]
    cards.check_parity(check, module, MODEL, examples)"""
BY_CLASS = """\
# Each figure's name, and its class as `measure` returns it
    classes = {classes}
    for name, label in classes.items():
        cards.check_accuracy(check, {function}(check, of_class=label), name)"""


def draft_card(card: Path, model: Path, folder: Path) -> Project:
    """Writes an audit of `card` into `folder`. A figure that is not surely about `model` becomes an ordinary draft."""
    model_files(model)  # so that a wrong file is refused before anything is written
    paper = read_paper(card)
    project = Project(card, paper, folder, "card")
    grids = grids_of(paper)
    mentions = find_mentions(card, paper, grids, model)
    card_file = _path_from(folder, card)

    drafter = Drafter(paper, project.name)
    tests = CardTests(paper, drafter)
    tests.add_fact("parameters", "The model has {parameters}%s parameters.", mentions)
    tests.add_fact("size", "Its file takes {size}%s.", mentions)
    tests.add_checksum(model, card_file)
    tests.add("parity", "Its export gives the outputs of the PyTorch module.", {}, PARITY)
    tests.add_accuracies([mention for mention in mentions if mention.quantity == "accuracy"])

    project.claims = tests.claims + drafter.drafts(grids, find_relations(paper, grids), besides=tests.taken)
    project.files["check_card.py"] = HEADER.format(model=_literal(_path_from(folder, model))) + tests.code
    if project.holds_paper:  # so that the tests can import the modules beside the card
        project.files["pytest.ini"] += f"pythonpath = {shlex.quote(Path(card_file).parent.as_posix())}\n"
    project.write()
    return project


class CardTests:
    """The drafted tests. Each figure gets its own claim, so that checking it says nothing about its neighbours."""

    def __init__(self, paper: Paper, drafter: Drafter) -> None:
        self._paper = paper
        self._drafter = drafter
        self.claims: list[Draft] = []
        self.taken: set[Number] = set()
        self.code = ""

    def add_fact(self, name: Quantity, statement: str, mentions: list[Mention]) -> None:
        """Tests the first count or size, unless the card gives another, which may belong to a variant."""
        mentions = [mention for mention in mentions if mention.quantity == name]
        if not mentions or not all(first.agrees(second) for first, second in combinations(mentions, 2)):
            return
        unit = mentions[0].label_unit
        arguments = f"MODEL, unit={_literal(unit)}" if unit else "MODEL"
        statement %= f" {unit}" if unit else ""
        self.add(name, statement, {name: _by_spelling(mentions)[0]}, f"cards.check_{name}(check, {arguments})")

    def add_checksum(self, model: Path, card_file: str) -> None:
        """Tests the checksum, unless the card gives all of its checksums to other files."""
        statement = "Its file has the SHA-256 that the card prints."
        subjects = {checksum.subject for checksum in printed_checksums(self._paper)}
        if subjects & {model.name, ""}:
            body = f"cards.check_checksum(check, MODEL, Path(__file__).parent / {_literal(card_file)})"
            self.add("checksum", statement, {}, body)
        elif subjects:
            self.claims.append(Draft(id="card.checksum", section=WHOLE_CARD, statement=statement))

    def add_accuracies(self, mentions: list[Mention]) -> None:
        """Tests each accuracy on a test set of its own, unless it repeats another."""
        test_sets = _by_test_set([mention for mention in mentions if not mention.class_name])
        by_class = _class_table([mention for mention in mentions if mention.class_name])
        if len(test_sets) > 1:  # The table could belong to any of them.
            by_class = {}
        if test_sets or by_class:
            self.code += MEASURE

        tested = 0
        for count, test_set in enumerate(test_sets, 1):
            function = self._add_answers(count, _describe(test_set) if len(test_sets) > 1 else "")
            for repeats in _by_spelling(test_set):
                tested += 1
                body = f"cards.check_accuracy(check, {function}(check))"
                self.add(_numbered("accuracy", tested), "Its accuracy is {accuracy}.", {"accuracy": repeats}, body)
        if by_class:
            function = "accuracy" if test_sets else self._add_answers(1, "")
            figures = ", ".join(f"{{{name}}} on {name}" for name in by_class)
            classes = {name: repeats[0].class_label for name, repeats in by_class.items()}
            body = BY_CLASS.format(classes=_literal(classes), function=function)
            self.add("accuracy-by-class", f"Its accuracy is {figures}.", by_class, body)

    def add(self, name: str, statement: str, figures: dict[str, list[Mention]], body: str) -> None:
        """Adds a claim and its test."""
        numbers = [(key, mention.number) for key, mentions in figures.items() for mention in mentions]
        self.taken |= {number for _, number in numbers}
        claim = Draft(
            id=f"card.{name}",
            section=self._paper.where(numbers[0][1].start) if numbers else WHOLE_CARD,
            statement=statement,
            at=[self._drafter.phrase(number, key) for key, number in numbers],
            printed={key: number.spelling for key, number in numbers},
            draft=False,
        )
        self.claims.append(claim)
        self.code += TEST.format(id=claim.id, name=name.replace("-", "_"), body=body)

    def _add_answers(self, count: int, description: str) -> str:
        """Adds the function that scores one test set, and returns its name."""
        function = _numbered("accuracy", count).replace("-", "_")
        advice = f"Name the test set's items, and write `measure`, in check_card.py. {description}".strip()
        self.code += ANSWERS.format(function=function, record=_numbered("answers", count), advice=_literal(advice))
        return function


def _by_test_set(mentions: list[Mention]) -> list[list[Mention]]:
    """Groups the accuracies that round to each other, unless a model-index gives them different test sets."""
    groups: list[list[Mention]] = []
    for mention in mentions:
        group = next((group for group in groups if all(map(mention.agrees, group))), None)
        if group is None:
            groups.append([mention])
        else:
            group.append(mention)
    return groups


def _by_spelling(mentions: list[Mention]) -> list[list[Mention]]:
    groups: dict[str, list[Mention]] = {}
    for mention in mentions:
        groups.setdefault(mention.number.spelling, []).append(mention)
    return list(groups.values())


def _class_table(mentions: list[Mention]) -> dict[str, list[Mention]]:
    """Gives each class's accuracy, if the card has exactly one column of them."""
    by_class = {mention.class_name: [mention] for mention in mentions}
    tables = {mention.table for mention in mentions}
    return by_class if len(tables) == 1 and len(by_class) == len(mentions) else {}


def _describe(test_set: list[Mention]) -> str:
    names = [mention.test_set for mention in test_set if mention.test_set]
    return f"This one is for {names[0] if names else test_set[0].number.spelling}."


def _numbered(name: str, count: int) -> str:
    return name if count == 1 else f"{name}-{count}"


def _path_from(folder: Path, path: Path) -> str:
    try:
        return relative_path(path, folder)
    except ValueError:  # Windows has no relative path to another drive.
        return path.resolve().as_posix()


def _literal(value: str | dict[str, str]) -> str:
    """Writes a Python literal, with the double quotes that the rest of the file uses."""
    return json.dumps(value, ensure_ascii=False)
