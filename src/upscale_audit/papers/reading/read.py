"""Chooses the reader. Each is imported only when a paper needs it."""

from collections.abc import Iterable
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.base.output import Kind, opens_with
from upscale_audit.papers.reading.blocks import Block
from upscale_audit.papers.reading.files import FORMATS, read_text
from upscale_audit.papers.reading.paper import Paper
from upscale_audit.papers.reading.plain import read_plain

LATEX = (".tex", ".ltx", ".latex")
MARKDOWN = (".md", ".markdown", ".rmd", ".qmd")
PDF = Kind("PDF", opens_with(r"\s*%PDF-"))
OTHER_MARKUP = Kind("other markup", opens_with(r"(?i)\s*(<!doctype|<html|<\?xml|\{\\rtf|%!PS)"))


def read_paper(path: Path) -> Paper:
    try:
        paper = Paper(_blocks(path))
    except RecursionError:
        raise InputError(f"{path}: its markup is nested too deeply to read") from None
    if not any(map(str.isalnum, paper.text)):
        raise InputError(f"{path}: has no text to read")
    return paper


def _blocks(path: Path) -> Iterable[Block]:
    suffix = path.suffix.lower()
    if suffix == ".pdf" or PDF.describes(path):
        from upscale_audit.papers.reading.pdf import read_pdf

        return read_pdf(path)
    if suffix in LATEX:
        from upscale_audit.papers.reading.latex import read_latex

        return read_latex(path)
    if suffix in MARKDOWN:
        from upscale_audit.papers.reading.markdown import read_markdown

        return read_markdown(read_text(path))
    if OTHER_MARKUP.describes(path):
        raise InputError(f"{path}: is HTML, XML, RTF or PostScript; give the paper as {FORMATS}")
    return read_plain(read_text(path))
