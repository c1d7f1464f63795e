"""Decides whether a figure in a card is surely about the card's own model.

Cards also give figures for teachers, rivals, other sizes, parts, data sets and hardware, and no list of those is
complete. So a figure counts only if the words around it are all known to introduce nothing else.
"""

import re
from collections.abc import Iterable

from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper

FIGURE = "#"  # stands for the figure in its sentence
OWN_NAME = "§"  # stands for a name of the model
PLAIN_WORDS = frozenset(
    """
    a an the and of in on at with is are has have which only just about around approximately roughly we
    it its this our ours model network net classifier file onnx export exported download weights disk
    takes weighs occupies contains uses achieves achieved achieve reaches reached reach obtains obtained scores gets
    parameter parameters param params count number no total trainable learnable size
    accuracy acc top overall all final test validation val dev eval evaluation held out set split
    fact facts property attribute item key value metric metrics score result results following
    """.split()  # noqa: SIM905
)
# A heading or a lead-in may also have these.
HEADING_WORDS = PLAIN_WORDS | frozenset(
    """
    card details description summary overview introduction information info stats statistics specs specifications
    technical architecture performance files glance quick highlights features for what per by class classes
    classification report
    """.split()  # noqa: SIM905
)
WORD = re.compile(r"[^\W\d_]+")
UNIT = re.compile(r"(?:(?<=[\d(])|(?<=\d ))(?:[kmgb]|[kmg]i?b|bytes|thousand|[mb]illion|percent)\b")
NUMBERED = re.compile(r"(?<!top)(?<!top.)\d|\ba\b")  # a table's label such as "Model 2" or "A"
NUMBERED_MODEL = re.compile(r"\b(?:model|net|network) (?:a|\d+)\b(?![.,]\d)")
OPENS_WITH_SELF = re.compile(rf"\W*(?:[\w ]+: )?(?:{OWN_NAME}|(?:it|its|this|(?:our|the) (?:model|network))\b)")
OPENS_WITH_PRONOUN = re.compile(r"\W*(?:its?|this|the (?:model|network))\b")
# In "it is a tiny image classifier with", the words between "a" and "with" describe the model itself.
DESCRIPTION = re.compile(r"\bis an? (?:(?!(?:of|from|on|by|to|for|than|that|and|using)\b)[\w-]+,? ){0,5}?(?=with |#)")
# "On" introduces the data, as in "on the ImageNet validation set".
# A figure that follows directly is part of the name, as in "on Common Voice 8.0".
TEST_DATA = re.compile(r"\bon(?: (?!(?:and|with|is|it|has|for|of|by|using)\b)[\w,.-]*\w){1,5}+(?! #)")
ONE_OF_SEVERAL = re.compile(r"# ?[/,–-] ?\d|\d\w* ?[/–-] ?#")  # as in "60M / 220M"
END_OF_CLAUSE = re.compile(r"[,;](?!\d)| and | \(for comparison")
QUANTITY_AFTER = re.compile(r"[ -]*param")
TITLE_PREFIX = re.compile(r"model card(?: for|:) ", re.IGNORECASE)


class Subjects:
    def __init__(self, paper: Paper, names: Iterable[str]) -> None:
        self._paper = paper
        names = {TITLE_PREFIX.sub("", name).lower() for name in names if name}
        longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        self._name = re.compile(rf"(?<![\w-])(?:{longest_first})(?![\w-]|\.\w| v?\d)")  # "Net 2" is not "Net".

    def is_own_name(self, name: str) -> bool:
        return self._normalise(name) == OWN_NAME

    def is_own_cell(self, number: Number, labels: list[str]) -> bool:
        """Whether a table's figure is the model's, given the labels of its row and column."""
        labels = [TEST_DATA.sub("", self._normalise(label)) for label in labels]
        if not all(_is_plain(label) and not NUMBERED.search(label) for label in labels):
            return False
        return OWN_NAME in labels or self._has_plain_context(number)

    def is_own_in_sentence(self, number: Number, sentence: str, *, is_score: bool) -> bool:
        """Whether a figure in running text is the model's. FIGURE stands for it in `sentence`."""
        text = self._normalise(sentence)
        clause = _clause(text)
        if is_score:
            clause = TEST_DATA.sub("", clause)
        if not _is_plain(clause) or ONE_OF_SEVERAL.search(text):
            return False
        if OWN_NAME in clause:
            return True
        is_ambiguous = OPENS_WITH_PRONOUN.match(text) and self._follows_other(number)
        return not is_ambiguous and self._has_plain_context(number)

    def _has_plain_context(self, number: Number) -> bool:
        """Whether the headings, caption and lead-in above a figure introduce nothing but the model."""
        paper = self._paper
        index = paper.block_at(number.start)
        context = [paper.blocks[paper.captions[index]].text.partition(":")[2]] if index in paper.captions else []
        level, in_section = None, True
        for block in reversed(paper.blocks[:index]):
            if block.kind == "heading" and (level is None or block.level < level):
                context.append(block.text)
                level, in_section = block.level, False
            elif in_section and block.text.endswith(":"):
                context.append(block.text.rpartition(". ")[2])
                in_section = False
        texts = (TEST_DATA.sub("", self._normalise(text)) for text in context)
        return all(_is_plain(text, HEADING_WORDS) for text in texts)

    def _follows_other(self, number: Number) -> bool:
        """Whether "it" could mean something else: an earlier sentence of its paragraph has another subject."""
        paper = self._paper
        start = paper.stretches[paper.block_at(number.start)].start
        earlier = [one for one in paper.sentences if start <= one.start and one.end < number.start]
        texts = (self._normalise(paper.text[one.start : one.end]) for one in earlier)
        return not all(OPENS_WITH_SELF.match(text) or _is_plain(text) for text in texts)

    def _normalise(self, text: str) -> str:
        return self._name.sub(OWN_NAME, text.lower().replace(OWN_NAME, ""))


def _clause(sentence: str) -> str:
    """Keeps the words that say whose figure it is: from the start of the sentence to the end of the figure's clause."""
    before, _, after = sentence.removeprefix("model description:").partition(FIGURE)
    has_own_subject = OPENS_WITH_SELF.match(before)
    if has_own_subject and before.endswith((" is a ", " is an ")) and QUANTITY_AFTER.match(after):
        after = ""  # "It is a 7B-parameter chatbot."
    elif has_own_subject or len(WORD.findall(before.removeprefix("with a"))) > 1:
        after = END_OF_CLAUSE.split(after)[0]  # Otherwise the subject may follow: "At 5 MB, Big is small."
    clause = before + FIGURE + after
    return DESCRIPTION.sub("", clause) if has_own_subject else clause


def _is_plain(text: str, allowed: frozenset[str] = PLAIN_WORDS) -> bool:
    words = WORD.findall(UNIT.sub("", text))
    return allowed.issuperset(words) and not NUMBERED_MODEL.search(text)
