"""Finds the SHA-256 checksums that a card prints, and compares them with a model's files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from upscale_audit.base.files import sha256

if TYPE_CHECKING:
    from upscale_audit.papers.reading.paper import Paper

FULL_LENGTH = 64
HEX = re.compile(r"\b[0-9a-f]{8,64}\b", re.IGNORECASE)  # A card may shorten a checksum.
LABEL = re.compile(r"sha[- ]?256|(?<!md5 )(?<!sha1 )(?<!sha-1 )checksum", re.IGNORECASE)
FILE_NAME = re.compile(r"\w[\w.-]*\.[A-Za-z]\w+")
OTHER_SUBJECT = re.compile(r"data ?set|(?:test|training) (?:set|data)|corpus|archive|tokeni[sz]er", re.IGNORECASE)


@dataclass(frozen=True)
class PrintedChecksum:
    digits: str
    subject: str  # the name of a file, or words such as "dataset"; empty if the card does not say

    def matches(self, digest: str) -> bool:
        return digest.startswith(self.digits)


def printed_checksums(paper: "Paper") -> list[PrintedChecksum]:
    """Finds each labelled checksum, and each full one beside a file's name, as `sha256sum` prints it."""
    printed: list[PrintedChecksum] = []
    for line, context in _lines(paper):
        candidates = HEX.findall(line)
        longest = max(map(len, candidates), default=0)  # A shorter one is a date or a commit.
        checksums = [digits.lower() for digits in candidates if len(digits) == longest]
        is_listing = longest == FULL_LENGTH and FILE_NAME.search(line)
        if checksums and (is_listing or LABEL.search(f"{context} {line}")):
            printed += map(PrintedChecksum, checksums, _subjects(line, context, checksums))
    return printed


def compare_checksums(files: list[Path], printed: list[PrintedChecksum]) -> Iterator[tuple[bool | None, str]]:
    """Yields a finding for the ONNX file, which comes first, and one for each of its external data files."""
    digests = {file: sha256(file) for file in files}
    unnamed = [one for one in printed if not one.subject]
    unexplained = [one for one in unnamed if not any(map(one.matches, digests.values()))]
    for file, found in digests.items():
        holds, remark = _judge(file.name, found, printed, unexplained, is_weights=file != files[0])
        yield holds, f"{file.name} has the SHA-256 {found}{remark}"


def _judge(
    name: str, found: str, printed: list[PrintedChecksum], unexplained: list[PrintedChecksum], *, is_weights: bool
) -> tuple[bool | None, str]:
    """Judges one file. The `unexplained` checksums name no file, and match none of the model's."""
    named = [one for one in printed if one.subject == name]
    wrong = [one.digits for one in named + unexplained if not one.matches(found)]
    # If the card never names the file, it may know it by another name.
    is_printed = any(one.matches(found) for one in named or printed)
    if is_printed and not wrong:
        return True, ", which the card prints"
    if is_printed:
        return None, f". The card prints that, but also {wrong[0]}. Name the file beside each checksum"
    if is_weights and not named:
        return None, ". It holds the model's weights, so add that checksum to the card, beside the file's name"
    if wrong:
        return False, f", but the card prints {wrong[0]}"
    return None, ". The card prints no checksum for it"


def _lines(paper: "Paper") -> Iterator[tuple[str, str]]:
    """Yields each sentence, table row or line of code, with the header, heading or lead-in that introduces it."""
    previous = ""
    for sentence in paper.sentences:
        index = paper.block_at(sentence.start)
        block = paper.blocks[index]
        text = paper.text[sentence.start : sentence.end]
        context = previous
        if block.kind == "table":
            context = block.text.partition("\n")[0]
        for line in text.splitlines():
            yield line, context
        previous = text if block.kind == "heading" or text.endswith(":") else ""


def _subjects(line: str, context: str, checksums: list[str]) -> list[str]:
    """Says what each checksum in a line belongs to."""
    for text in (line, context):
        names = FILE_NAME.findall(text) or OTHER_SUBJECT.findall(text)
        if len(names) == len(checksums):
            return names
        if names:  # as in "model.onnx was exported from model.pt, whose SHA-256 is ..."
            before = [FILE_NAME.findall(text.partition(digits)[0]) or names for digits in checksums]
            return [found[-1] for found in before]
    return [""] * len(checksums)
