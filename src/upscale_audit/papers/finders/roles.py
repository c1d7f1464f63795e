"""Decides what a table's label stands for: a total, an average, the authors' method, a reference, and so on.

Each role is one pattern, and the finders match no label themselves. The meaning that a caption gives to bold,
underlined or coloured cells is decided here too.
"""

import re
from functools import lru_cache
from typing import TypeAlias

from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper

Role: TypeAlias = re.Pattern[str]

TOTAL = re.compile(r"(?i)\b(?:(?:sub)?totals?|sum|all|overall)\b")
AVERAGE = re.compile(r"(?i)averag|\b(?:avg|ave|mean)\b|^overall$")
ORDER_STATISTIC = re.compile(r"(?i)^(?:min|max)(?:imum|\.)?$|\bmedian\b")
SPREAD = re.compile(r"(?i)\b(?:sd|std|iqr|range)\b|^(?:lower|upper|(?:95 ?% )?CI)$")
MISSING = re.compile(r"(?i)\b(?:missing|unknown|not (?:known|stated|reported))\b")
PERCENT = re.compile(r"(?i)%|percent")

OURS = re.compile(r"(?i)\b(?:ours?|proposed|this (?:paper|work))\b")
# Computed from the other lines, so never a rival.
DERIVED = re.compile(
    r"(?i)\b(?:imp(?:rov\w*|v)?|gains?|diff(?:erence)?|p-value|std)\b|^[Δ∆]|^(?:average|avg|ave|mean|total|overall)\W*$"
)
# Shown for comparison. Such a line is a rival only if the table marks it somewhere.
REFERENCE = re.compile(
    r"(?i)oracle|upper.?bound|ground.?truth|\b(?:humans?|teacher)\b"
    r"|^(?:(?:fully.)?supervised|bicubic|bilinear|nearest|input|noisy|LR|LQ)\b"
)
# What follows the name of a method in that of its variant, as in "Sharpnet+"
VARIANT = re.compile(r"(?i) *(?:[+⁺†‡*\u2217]+|\(?(?:\+ ?|w/ ?)?(?:self-)?ensemble\)?)$")
REMARK = re.compile(r"\[[\d,–\- ]+\]|\((?![^()]*ensemble)[^()]*\)|\^\w+")  # a citation, a footnote or "(ours)"

METRIC_SUFFIX = r"\.?(?: ?\(?%\)?)? ?↑?$"
PRECISION = re.compile(rf"(?i)^(?:p|pre|prec|precision){METRIC_SUFFIX}")
RECALL = re.compile(rf"(?i)^(?:r|rec|recall){METRIC_SUFFIX}")
F1 = re.compile(rf"(?i)^f(?:[-_ ]?[1₁])?(?:[- ](?:score|measure))?{METRIC_SUFFIX}")

HIGHER_IS_BETTER = re.compile(
    r"(?i:psnr|[sf]sim|accuracy|bleu|rouge|recall|precision|ndcg|musiq|maniqa|clip-?iqa"
    r"|\b(?:acc|f-?1|auc|auroc|m?iou|dice|fps|snr|vif|mrr|sro?cc|plcc)\b)|\bm?AP\b"
)
# "Error", "time" and "memory" count only as a label's first word: "Printing error" is a kind of damage.
LOWER_IS_BETTER = re.compile(
    r"(?i)lpips|dists|niqe|brisque|ergas|perplexity|param|flops|multi?-?adds|runtime|latency"
    r"|\b(?:[fk]id|n?r?mse|map?e|[wc]er|ppl|macs)\b|^(?:err|error|time|memory)\b"
)

# What a caption says of its marks
STYLE_WORDS = {"bold": r"bold|highlight", "underline": r"underlin", "italic": r"italic"}
CLAUSE_END = re.compile(r"[.;] ")
SAYS_BEST = re.compile(r"(?i)\b(?:best|highest|lowest|top|better|winn\w+|first|1st|second)\b")
BEST_THEN_SECOND = re.compile(r"(?i)(?<!second.)\bbest\b.*\bsecond\b")
SAYS_NO_RANK = re.compile(r"(?i)signific|worst")  # even beside "best"
SAYS_OTHER = re.compile(
    r"(?i)\bp ?[<≤]|default|baseline|degrad|decreas|\bdrop|third|within|loading"
    r"|our (?:own )?(?:method|model)s? (?:is|are)"
)
# "The best of the label-free methods" limits who competes, and "the best of all methods" does not.
LIMITS_RIVALS = re.compile(
    r"(?i)\b(?:exclud\w+|except|apart from|other than)\b"
    r"|\b(?:among|of|for) (?:(?:all|the|compared|competing|these|different) )*+(?:[\w-]+ ){1,2}"
    r"(?:methods|models|approaches|networks|systems|algorithms|baselines)"
)
SEVERAL_METRICS = re.compile(r" and |[,/]")

DASH = r" ?(?:[~\u223c–-]|to) ?"
SIGNED = r"[−–-]?[\d.]+%?"
BEFORE_UPPER_END = re.compile(rf"(?:[\d%]|dB){DASH}$|[(\[]{SIGNED}[,;] ?$")
AFTER_LOWER_END = re.compile(rf"{DASH}[−–-]?\.?\d|[,;] ?{SIGNED}[)\]]")


@lru_cache(maxsize=2**14)
def has_role(role: Role, *parts: str) -> bool:
    """Return whether any part of a label has the role."""
    return any(role.search(part) for part in parts)


def direction_of(*parts: str) -> int:
    """Return 1 if a label says that higher is better, −1 if it says lower, and otherwise 0."""
    text = "".join(parts)
    by_arrow = ("↑" in text) - ("↓" in text)
    by_name = has_role(HIGHER_IS_BETTER, *parts) - has_role(LOWER_IS_BETTER, *parts)
    return by_arrow or by_name


def without_remarks(label: str) -> str:
    return REMARK.sub(" ", label).strip()


def is_interval_end(paper: Paper, number: Number) -> bool:
    """Return whether the number is one end of a range, as in "2.1 to 6.3" or "(2.1, 6.3)"."""
    before = paper.text[max(number.start - 15, 0) : number.start]
    return bool(BEFORE_UPPER_END.search(before) or AFTER_LOWER_END.match(paper.text, number.end))


@lru_cache(maxsize=64)
def clauses_about(style: str, caption: str) -> tuple[str, ...]:
    words = STYLE_WORDS.get(style, rf"\b{style}\b")
    return tuple(clause for clause in CLAUSE_END.split(caption) if re.search(words, clause, re.IGNORECASE))


def style_of_best(styles: list[str], caption: str) -> str | None:
    """Return the first of the styles that a caption names, if it names them all and lists the best first."""
    named = re.findall(rf"\b({'|'.join(styles)})(?:d|faced?)?\b", caption.lower())
    return named[0] if set(named) == set(styles) and BEST_THEN_SECOND.search(caption) else None


def says_best(style: str, caption: str) -> bool:
    return any(map(SAYS_BEST.search, clauses_about(style, caption)))


def may_rank(style: str, caption: str) -> bool:
    """Return whether the style may mark a rank, and not significance or a default, for example."""
    clauses = clauses_about(style, caption)
    if any(map(SAYS_NO_RANK.search, clauses)):
        return False
    if says_best(style, caption):
        return True
    return style != "italic" and not any(map(SAYS_OTHER.search, clauses))


def limits_rivals(style: str, caption: str) -> bool:
    return any(map(LIMITS_RIVALS.search, clauses_about(style, caption)))


@lru_cache(maxsize=64)
def direction_of_table(caption: str) -> int:
    """Return the direction of the caption's metric, or 0 unless it names exactly one."""
    title = CLAUSE_END.split(caption)[0]
    return 0 if SEVERAL_METRICS.search(title) else direction_of(title)
