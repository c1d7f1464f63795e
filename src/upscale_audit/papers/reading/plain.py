"""Plain text: blank lines part paragraphs, and tabs, bars or runs of spaces part a table's cells."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from upscale_audit.papers.reading.blocks import LIST_MARK, Block, code, could_be_heading, heading, paragraph, table

SENTENCE_GAP = re.compile(r"(?<=[.?!:])  (?=\S)")  # as typists leave it
MAX_RUN_IN_WORDS = 5  # of a heading with no blank line below it


def read_plain(text: str) -> Iterator[Block]:
    for chunk in re.split(r"\n\s*\n", text.replace("\f", "\n")):
        lines = [line.rstrip(" ") for line in chunk.split("\n") if line.strip()]
        ruled = [(line, _is_rule(above)) for above, line in pairwise(["text", *lines]) if not _is_rule(line)]
        for is_row, group in groupby(ruled, lambda pair: len(_cells(pair[0])) > 1):
            run, rules = zip(*group, strict=True)
            if is_row and len(run) > 1:
                yield table([_cells(line) for line in run], ruled={row for row, rule in enumerate(rules) if rule})
            else:
                yield from _prose(list(run))


def _is_rule(line: str) -> bool:
    return not line.strip("-=_+|: \t")


def _cells(line: str) -> list[str]:
    if "\t" in line.strip():
        return line.split("\t")
    if " | " in line:
        return line.strip().strip("|").split("|")
    return re.split(r"  +", SENTENCE_GAP.sub(" ", line.strip()))


def _prose(lines: list[str]) -> Iterator[Block]:
    first = lines[0].strip()
    alone = len(lines) == 1
    run_in = not alone and len(first.split()) <= MAX_RUN_IN_WORDS and not lines[1][0].islower()
    indents = {len(line) - len(line.lstrip()) for line in lines[1:]}
    if len(indents) > 1 and not LIST_MARK.match(first):
        yield code("\n".join(lines))
        return
    if (alone or run_in) and could_be_heading(first):
        yield heading(first)
        lines = lines[1:]
    items: list[list[str]] = []
    for line in lines:
        if not items or _starts_item(line, items[-1]):
            items.append([])
        items[-1].append(line)
    yield from (paragraph("\n".join(item)) for item in items)


def _starts_item(line: str, before: list[str]) -> bool:
    """Tell whether a line starts a list's item. A sentence that ends in a number may also put "12." there."""
    after_a_stop = before[-1].endswith((".", ":")) or LIST_MARK.match(before[0])
    return bool(LIST_MARK.match(line) and after_a_stop)
