"""Decides from a paper's wording which sentences state results, and which numbers are counts."""

import re
from itertools import pairwise

from upscale_audit.claims.rules.arithmetic.terms import Exactness
from upscale_audit.claims.rules.units import unit_of
from upscale_audit.papers.reading.blocks import CAPTION, Block
from upscale_audit.papers.reading.naming import REFERENCES, is_reference
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper, Stretch

MODEL_INDEX = "model-index"  # the heading of the results in a model card's front matter
NEAR = 40  # characters between a whole number and the word that makes it a result
MIN_PROSE_SHARE = 0.25  # of a sentence's characters, in words of three letters or more
MAX_SHORT_SENTENCE, MAX_FOOTER = 30, 200  # characters

BACK_MATTER = re.compile(r"(?i)acknowledg|funding|competing interest|conflicts? of interest|licen[cs]e|citation|ethic")
OTHERS_WORK = re.compile(r"(?i)introduction|background|related work|prior work|previous work")
CITES = re.compile(r"\[\d|et al\b|\b(?:19|20)\d\d[a-z]?\)")
OWN = re.compile(r"(?i)\b(?:we|our|ours|this (?:paper|work|study)|proposed)\b")
OWN_TABLE = re.compile(r"\bTable [A-Z]?\d")
P_VALUE = re.compile(r"\b[pP]s? ?[<>=≤]")
FOOTER = re.compile(
    r"©|(?i:copyright|\bdoi\b|\bissn\b|\bisbn\b|\bvol\.|\bvolume \d|e-?mail|\bfax\b|\btel\b|preprint|proceedings of"
    r"|creative ?commons|\bgrants? (?:no|number)|\bpages \d|\breceived:? \d)"
)
FORMULA = re.compile(r"[∑∏∫∂∇∈∀∃⊙⊗‖√{}←]|\\[a-z]{2}|\b(?:exp|log|max|min|sign|softmax) ?[(_]|[\^_][\w(].*[\^_][\w(]")
SET_UP = re.compile(
    r"(?i)\b(?:learning rates?|batch(?:es| sizes?)?|mini-?batch\w*|momentum|decay\w*|drop-?out|hyper-?param\w*|adam\w*"
    r"|optimi[sz]er|initiali[sz]\w*|warm-?up|regulari[sz]\w*"
    r"|set (?:\S+ ){0,4}(?:to|as|at)|we (?:set|fix|choose|chose|use)"
    r"|(?:is|are|was|were) (?:set|fixed|chosen|used|defined|considered|deemed|regarded|kept|resized|sampled|drawn)"
    r"|randomly|uniformly|significance level|level of significance|assum\w*|thresholds?|version|gpus?|cpus?"
    r"|for (?:training|validation|testing))\b"
)
OUTCOME = re.compile(
    r"(?i)\b(?:achiev\w*|outperform\w*|surpass\w*|improv\w*|obtain\w*|reach\w*|attain\w*|yield\w*|found|we observed"
    r"|better|worse|faster|slower|speed-?up|gains?|beats?|reduc(?:es|ed))\b"
)
QUANTITY = re.compile(
    r"(?i)\b(?:accura\w*|errors?|scores?|psnr|ssim|bleu|perplexity|precision|recall|mean|median|average|points"
    r"|parameters|params|flops|enrolled|recruited|randomi[sz]ed|completed|responded|died|patients|participants"
    r"|respondents|subjects|of (?:which|whom)|out of|latency|throughput)\b"
)
RESULT_DIMENSIONS = ("%", "dB", "bytes", "FLOPs", "fps")
NAME = re.compile(r"\b[A-Z][a-z]+ $")  # as before the numbers of "Apache 2.0" and "Llama 13B"
SETTING = re.compile(r"[γελµμστ]\S? ?= ?$")
TWO_WORDS = re.compile(r"[^\W\d] [^\W\d]")
TAKES = re.compile(r"\b(?:takes?|took|runs? in|ran in)\b")

SAMPLE_SIZE = re.compile(r"\b[nN] ?= ?$")
OUT_OF = re.compile(r" (?:out )?of (?:the |all )?|/")
PLURAL = re.compile(
    r" (?:(?:\w+ed|test|training|other|\w+-\w+) )?(?P<noun>[a-z]{2,}[^\Wsuia]s|men|women|people|children)\b"
)
MEASURES = {"points", "times", "days", "weeks", "months", "years", "degrees", "metres", "meters", "miles", "dollars"}
COUNT_LABEL = re.compile(r"\b[nN]\b|#|\bNo\.|(?i:\bnumber\b|\bcounts?\b)")
BRACKETED = re.compile(r"[(\[]([^()\[\] ]+)[)\]]")


def states_a_result(paper: Paper, sentence: Stretch, numbers: list[Number]) -> bool:
    """Whether a sentence states a result: it is no reference, footer, formula, set-up or finding of others."""
    index = paper.block_at(sentence.start)
    block = paper.blocks[index]
    heading = paper.headings[index]
    text = paper.text[sentence.start : sentence.end]
    if block.kind in ("heading", "code", "unread"):
        return False
    if heading == MODEL_INDEX:
        return True
    if _is_back_matter(block, heading, text) or _cites_others(heading, text) or _describes_set_up(text):
        return False
    if not _is_prose(paper, text, numbers):
        return False
    numbers = [number for number in numbers if not _is_a_name(paper, sentence, number)]
    if any(map(_looks_measured, numbers)):
        return True
    if CAPTION.match(text):
        return False
    return any(_is_beside_a_result(paper, sentence, number) for number in numbers)


def _is_back_matter(block: Block, heading: str, text: str) -> bool:
    notice = block.text if len(block.text) <= MAX_FOOTER else text
    if BACK_MATTER.search(heading) or is_reference(block, heading) or FOOTER.search(notice):
        return True
    # An appendix may follow the references with no heading of its own.
    is_appendix = OWN.search(text) or OWN_TABLE.search(text)
    return bool(REFERENCES.fullmatch(heading)) and not is_appendix


def _cites_others(heading: str, text: str) -> bool:
    return bool(OTHERS_WORK.search(heading) and CITES.search(text)) and not OWN.search(text)


def _describes_set_up(text: str) -> bool:
    return bool(SET_UP.search(text)) and not OUTCOME.search(text)


def exactness_in_text(paper: Paper, number: Number, neighbours: list[Number]) -> Exactness:
    """Decide from its sentence whether a whole number with no unit is a count or rounded."""
    if number.approximate:
        return "rounded"
    if SAMPLE_SIZE.search(paper.text, max(number.start - NEAR, 0), number.start):
        return "exact"
    for part, whole in pairwise(neighbours):
        if number in (part, whole) and OUT_OF.fullmatch(paper.text, part.end, whole.start):
            return "exact" if part.figure.is_whole and not part.figure.unit else "either"
    plural = PLURAL.match(paper.text, number.end)
    if plural and not (plural["noun"] in MEASURES or unit_of(plural["noun"])):
        return "exact"
    return "rounded" if plural else "either"


def exactness_under(label: str) -> Exactness:
    """Decide from a column's label whether its whole numbers are counts or rounded. "n (%)" could be either."""
    is_counted = bool(COUNT_LABEL.search(label))
    is_measured = "%" in label or any(map(unit_of, BRACKETED.findall(label)))
    if is_counted == is_measured:
        return "either"
    return "exact" if is_counted else "rounded"


def _is_prose(paper: Paper, text: str, numbers: list[Number]) -> bool:
    gaps = [paper.text[(one.spread or one).end : other.start] for one, other in pairwise(numbers)]
    if any(first.isspace() and second.isspace() for first, second in pairwise(gaps)):
        return False
    if P_VALUE.search(text) and len(text) > MAX_SHORT_SENTENCE:
        return True
    if FORMULA.search(text):
        return bool(OUTCOME.search(text))
    if len(text) <= MAX_SHORT_SENTENCE:
        return bool(TWO_WORDS.search(text) or QUANTITY.search(text) or (P_VALUE.search(text) and len(numbers) > 1))
    return sum(map(len, re.findall(r"[^\W\d_]{3,}", text))) >= MIN_PROSE_SHARE * len(text)


def _is_a_name(paper: Paper, sentence: Stretch, number: Number) -> bool:
    """Whether a number is a setting, or names a product, a model, an equation or an item of a list."""
    before = paper.text[max(sentence.start, number.start - NEAR) : number.start]
    if SETTING.search(before):
        return True
    if (before == "(" or before.endswith(" (")) and paper.text.startswith(")", number.end) and not number.figure.unit:
        return number.figure.is_whole
    if not (name := NAME.search(before)) or QUANTITY.search(name[0]):
        return False
    opens_the_sentence = number.start - len(name[0]) == sentence.start
    return number.figure.unit == "B" or not (opens_the_sentence or number.figure.unit or number.figure.places > 1)


def _looks_measured(number: Number) -> bool:
    figure, unit = number.figure, unit_of(number.figure.unit)
    return figure.places > 0 or bool(figure.spread) or bool(unit and unit.dimension in RESULT_DIMENSIONS)


def _is_beside_a_result(paper: Paper, sentence: Stretch, number: Number) -> bool:
    nearby = paper.text[max(sentence.start, number.start - NEAR) : min(sentence.end, number.end + NEAR)]
    unit = unit_of(number.figure.unit)
    if unit and unit.dimension == "time" and TAKES.search(nearby):
        return True
    return number.figure.number not in (0, 1) and bool(QUANTITY.search(nearby) or OUTCOME.search(nearby))
