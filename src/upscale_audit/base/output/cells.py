"""Users' text in a CSV file."""

import re

from upscale_audit.base.console import plain

FORMULA = re.compile(r"\s*[=+\-@]")  # what a spreadsheet would run


def text_cell(text: str) -> str:
    """A leading apostrophe makes a spreadsheet show a would-be formula as text."""
    return f"'{plain(text)}" if FORMULA.match(text) else plain(text)
