"""What a report has to say of a stored image."""

from enum import StrEnum


class Note(StrEnum):
    """The values are stored."""

    CROPPED = "cropped"  # compared on the top left part that its partner covers
    MISMATCHED = "mismatched"  # admitted, though its partner failed the picture check
    OUTDATED = "outdated"  # still has its old blocks, in a file where others were replaced
